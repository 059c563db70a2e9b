"""A body is refused as soon as it is known to be too large, by every way of reading it."""

import asyncio
import gzip
import tracemalloc

import pytest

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


@pytest.mark.parametrize("read", [streamed, BoundedRequest.body])
def test_reading_stops_at_the_chunk_that_passes_the_limit(read):
    assert asyncio.run(read(request_of([b"12"] * 2, 4))) == b"1212"
    chunks = [b"12"] * 5
    assert_too_large(read(request_of(chunks, 4)))
    assert len(chunks) == 2


@pytest.mark.parametrize("read", [streamed, BoundedRequest.body])
def test_an_announced_excess_is_not_read(read):
    chunks = [b"12345"]
    assert_too_large(read(request_of(chunks, 4, [(b"content-length", b"5")])))
    assert chunks


def test_a_body_without_rows_has_a_lower_limit():
    announced = [(b"content-length", b"%d" % (16 * MIB + 1))]
    assert_too_large(request_of([b""], 256 * MIB, announced).read_json(32))


def test_inflating_stops_at_the_limit():
    coded = [(b"content-encoding", b"gzip")]
    assert asyncio.run(request_of([gzip.compress(bytes(99))], 99, coded).body()) == bytes(99)
    request = request_of([gzip.compress(bytes(4 * MIB))], 10_000, coded)
    tracemalloc.start()
    try:
        assert_too_large(request.body())
        assert tracemalloc.get_traced_memory()[1] < MIB
    finally:
        tracemalloc.stop()
