"""A body is refused as soon as it is known to be too large, by every way of reading it."""

import asyncio
import gzip
import pickle
import random
import tracemalloc
import zlib

import pytest
from fastapi.routing import iter_route_contexts

from service.runtime.app import create_app
from service.web.bodies import LargeBody
from service.web.requests import BoundedRequest
from svmd_core.errors import ProblemError
from svmd_core.limits import MIB


async def streamed(request):
    return b"".join([chunk async for chunk in request.stream()])


def request_of(chunks, limit, headers=()):
    async def receive():
        return {"type": "http.request", "body": chunks.pop(0), "more_body": bool(chunks)}

    return BoundedRequest({"type": "http", "headers": list(headers)}, receive, limit)


def assert_too_large(reading):
    with pytest.raises(ProblemError) as caught:
        asyncio.run(reading)
    assert caught.value.code == "body_too_large"


@pytest.mark.parametrize("read", [streamed, BoundedRequest.content])
def test_reading_stops_at_the_chunk_that_passes_the_limit(read):
    assert asyncio.run(read(request_of([b"12"] * 2, 4))) == b"1212"
    chunks = [b"12"] * 5
    assert_too_large(read(request_of(chunks, 4)))
    assert len(chunks) == 2


@pytest.mark.parametrize("read", [streamed, BoundedRequest.content])
def test_an_announced_excess_is_not_read(read):
    chunks = [b"12345"]
    assert_too_large(read(request_of(chunks, 4, [(b"content-length", b"5")])))
    assert chunks


def test_a_body_without_rows_has_a_lower_limit():
    announced = [(b"content-length", b"%d" % (16 * MIB + 1))]
    assert_too_large(request_of([b""], 256 * MIB, announced).read_json(32, dict))


def test_inflating_stops_at_the_limit():
    coded = [(b"content-encoding", b"gzip")]
    assert asyncio.run(request_of([gzip.compress(bytes(99))], 99, coded).content()) == bytes(99)
    request = request_of([gzip.compress(bytes(4 * MIB))], 10_000, coded)
    tracemalloc.start()
    try:
        assert_too_large(request.content())
        assert tracemalloc.get_traced_memory()[1] < MIB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("pack", [gzip.compress, zlib.compress])
@pytest.mark.parametrize("n_bytes", [0, 1, MIB, 3 * MIB + 1])
def test_a_large_body_inflates_to_what_was_packed_and_no_further(pack, n_bytes, tmp_path):
    data = random.Random(0).randbytes(n_bytes // 8).ljust(n_bytes)
    (path := tmp_path / "sent").write_bytes(pack(data))
    for sent in (path, path.read_bytes()):
        assert LargeBody(sent, "gzip", n_bytes).read() == data
        if n_bytes:
            with pytest.raises(ProblemError, match=f"limit of {n_bytes - 1} bytes"):
                LargeBody(sent, "gzip", n_bytes - 1).read()


def test_a_reader_process_can_be_told_the_shape_of_every_body():
    routes = (context.original_route for context in iter_route_contexts(create_app([]).routes))
    fields = [field for route in routes if (field := getattr(route, "body_field", None))]
    shapes = [field.field_info.annotation for field in fields]
    assert len(shapes) > 5 and pickle.loads(pickle.dumps(shapes)) == shapes
