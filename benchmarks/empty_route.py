"""The ceiling of the serving benchmark: a FastAPI route that only parses the body."""

import orjson
from fastapi import FastAPI, Request, Response

app = FastAPI()


@app.post("/predict")
async def parse(request: Request) -> Response:
    orjson.loads(await request.body())
    return Response(b"{}", media_type="application/json")
