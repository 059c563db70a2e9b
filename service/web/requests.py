"""Reading requests: the size limit and strict JSON, for every route."""

from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Annotated, Any, TypeAlias

from fastapi import APIRouter, Header, Request, Response
from fastapi.routing import APIRoute

from service.errors import Code, ServiceError, body_too_large
from service.received import parse_json
from service.web.problems import PROBLEM_RESPONSES
from service.web.resources import resources_of

IdempotencyHeader: TypeAlias = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="A retry with the same key and body answers with what the first call made.",
    ),
]

_MULTIPART_FRAMING_BYTES = 16 * 1024


def is_multipart(request: Request) -> bool:
    return _media_type(request) == "multipart/form-data"


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


class _BoundedRequest(Request):
    def __init__(self, request: Request, limit: int) -> None:
        super().__init__(request.scope, request.receive)
        self._limit = limit
        self._document: Any = None

    async def stream(self) -> AsyncGenerator[bytes, None]:
        allowed = self._limit + (_MULTIPART_FRAMING_BYTES if is_multipart(self) else 0)
        if int(self.headers.get("content-length", 0)) > allowed:
            raise body_too_large(self._limit)
        received = 0
        async for chunk in super().stream():
            received += len(chunk)
            if received > allowed:
                raise body_too_large(self._limit)
            yield chunk

    async def read_json(self, max_depth: int) -> None:
        body = await self.body()
        if body and _media_type(self) != "application/json":
            raise ServiceError(
                Code.UNSUPPORTED_FORMAT,
                "This route takes JSON; send it with Content-Type: application/json.",
            )
        self._document = parse_json(body, max_depth) if body else None

    async def json(self) -> Any:
        return self._document


class _BoundedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_bounded(request: Request) -> Response:
            resources = await resources_of(request)
            bounded = _BoundedRequest(request, resources.settings.max_body_bytes)
            # Read here, because FastAPI turns any error in its own reading into a bare 400.
            if self.body_field is not None:
                await bounded.read_json(resources.settings.max_json_depth)
            return await handle(bounded)

        return handle_bounded


def new_router(tag: str) -> APIRouter:
    return APIRouter(
        tags=[tag],
        route_class=_BoundedRoute,
        responses=PROBLEM_RESPONSES,
        generate_unique_id_function=lambda route: route.name,
    )
