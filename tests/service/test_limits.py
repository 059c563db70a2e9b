import gzip

from tests.service.api import ok, refused

LIMIT = 2000


def csv_of(n_bytes):
    return b"x\n" + b"1" * (n_bytes - 3) + b"\n"


def test_limits_hold_to_the_unit_and_say_what_they_are(start_server, connect):
    limits = {"max_columns": 5, "max_dense_cells": 100, "max_classes": 3, "max_predict_rows": 2}
    api = connect(start_server(workers=1, max_body_bytes=LIMIT, model_cache_bytes=1, **limits))

    for send in (
        lambda data: api.post("/datasets", content=data),
        lambda data: api.post("/datasets", content=iter([data[:LIMIT], data[LIMIT:]])),
        lambda data: api.post("/datasets", content=gzip.compress(data)),
        lambda data: api.post("/datasets", files={"file": data}),
    ):
        ok(send(csv_of(LIMIT)), 201)
        refused(send(csv_of(LIMIT + 1)), 413, "body_too_large", LIMIT)
    refused(api.post("/datasets", files={"file": csv_of(10**6)}), 413, "body_too_large", LIMIT)
    refused(api.post("/predict", json={"model": "m" * LIMIT}), 413, "body_too_large", LIMIT)

    refused(api.post("/datasets", content="1,2,3,4,5,6\n"), 422, "limit_exceeded", "limit is 5")
    refused(api.post("/datasets", content="1\n" * 101), 422, "limit_exceeded", "limit is 100")
    refused(api.submit(api.table(x=range(4), y="abcd")), 422, "limit_exceeded", "limit is 3")

    sparse = api.upload("\n".join(f"{i % 2} {i}:1" for i in range(11)))["id"]
    densified = api.submit(sparse, target=None, preprocess={"scale": "minmax"})
    refused(densified, 422, "limit_exceeded", "11 × 11", "maxabs")

    # The cache holds only one of these at a time.
    versions = [api.train(sparse, target=None), api.train(api.table(x=[0, 1], y="ab"))]
    for _ in range(2):
        assert api.predict(versions[0], dataset=sparse, offset=9)["predictions"] == [1, 0]
        assert api.predict(versions[1], [[0], [1]])["predictions"] == ["a", "b"]
    refused(api.ask(versions[0], dataset=sparse), 422, "limit_exceeded", "`offset`")
    refused(api.ask(versions[1], [[0]] * 3), 422, "limit_exceeded", "limit is 2")
