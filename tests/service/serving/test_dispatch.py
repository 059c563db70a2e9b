"""Where a prediction's work runs, and who waits for whom."""

import asyncio
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from service.serving.cache import ModelCache
from service.serving.convoy import Convoy
from service.serving.dispatch import Dispatcher
from service.serving.mirror import Mirror
from service.settings import Settings
from service.storage.database import Database, DatabaseUnavailableError
from service.web.lanes import Lane
from svmd_core.cancellation import CancelledWorkError, cancellation, stop_if_cancelled
from svmd_core.errors import ProblemError


@pytest.mark.parametrize(
    ("n_rows", "n_bytes", "thread"),
    [(1, 100, "Main"), (1000, 100, "predictions"), (1, 10**6, "predictions"), (10**5, 100, None)],
)
def test_only_few_small_rows_run_on_the_event_loop(n_rows, n_bytes, thread):
    loaded = SimpleNamespace(bytes_per_row=10**5, bytes_per_character=0)
    dispatcher = Dispatcher(None, None, SimpleNamespace(settings=Settings()))

    def work(_):
        yield
        return threading.current_thread().name

    name = asyncio.run(dispatcher.if_brief(loaded, n_rows, n_bytes, work))
    assert name.startswith(thread) if thread else name is None


def test_a_convoy_takes_a_bounded_number_of_calls_through_each_step_together(monkeypatch):
    monkeypatch.setattr("service.serving.convoy._MOST_UNDER_WAY", 3)
    convoy, taken = Convoy(), []

    def spell(word):
        for letter in word:
            taken.append(letter)
            yield
        return word

    async def crowd(*words):
        assert await asyncio.gather(*(convoy.run(spell(word)) for word in words)) == list(words)

    asyncio.run(crowd("abc", "1", "XY", "de", "23"))
    assert "".join(taken) == "a1XbYc" + "d2e3"

    # After a lone call, the first of the next turn does not wait to see whether others follow.
    taken.clear()
    for words in (["ab"], ["cd", "12", "XY"], ["ef", "34"]):
        asyncio.run(crowd(*words))
    assert "".join(taken) == "ab" + "cd1X2Y" + "e3f4"


def test_in_a_convoy_an_error_a_hang_up_and_a_cancellation_stay_with_their_own_calls():
    convoy = Convoy()

    def read(text):
        yield
        stop_if_cancelled()
        return int(text)

    async def call(text):
        cancellation.set(hung_up := threading.Event())
        if text == "hangs up":
            hung_up.set()
        return await convoy.run(read(text))

    async def crowd():
        tasks = [asyncio.create_task(call(text)) for text in ("hangs up", "x", "1", "2")]
        await asyncio.sleep(0)
        tasks[2].cancel()
        return await asyncio.wait_for(asyncio.gather(*tasks, return_exceptions=True), 60)

    *errors, answer = asyncio.run(crowd())
    assert list(map(type, errors)) == [CancelledWorkError, ValueError, asyncio.CancelledError]
    assert answer == 2


def test_bulk_calls_overlap_only_as_far_as_memory_allows_on_a_host_of_many_cpus(monkeypatch):
    monkeypatch.setattr("service.serving.dispatch.available_cpus", lambda: 64)
    offloader = SimpleNamespace(settings=Settings(max_in_flight_bytes=2**28), database=None)
    dispatcher, threads = Dispatcher(SimpleNamespace(get=None), None, offloader), set()
    three_at_once = threading.Barrier(3, timeout=60)

    def work(*_):
        threads.add(threading.current_thread())
        three_at_once.wait()
        return SimpleNamespace(body=b"", headers={}, model="m", n_rows=0)

    async def crowd():
        await asyncio.gather(*(dispatcher.in_bulk(None, 2**23, work) for _ in range(30)))

    asyncio.run(crowd())
    assert len(threads) == 3


def test_a_bulk_call_that_stays_goes_on_from_its_parsed_body():
    dispatcher = Dispatcher(None, None, SimpleNamespace(settings=Settings()))

    def whole(*_):
        pytest.fail("The body was parsed again.")

    def rest(_):
        yield
        return SimpleNamespace(body=b"answer", headers={}, model="m", n_rows=0)

    assert asyncio.run(dispatcher.in_bulk(None, 2**20, whole, rest=rest)).body == b"answer"


def test_a_full_lane_refuses_and_a_caller_that_hangs_up_makes_room():
    lane, may_end, hung_up, done = Lane("calls", 1, 1), threading.Event(), threading.Event(), []

    async def impatient():
        cancellation.set(hung_up)
        await lane.run(done.append, "impatient")

    async def crowd():
        first = asyncio.create_task(lane.run(may_end.wait))
        second = asyncio.create_task(impatient())
        await asyncio.sleep(0)
        with pytest.raises(ProblemError, match="already has 2 calls"):
            await lane.run(done.append, "refused")
        hung_up.set()
        with pytest.raises(CancelledWorkError):
            await second
        third = asyncio.create_task(lane.run(done.append, "patient"))
        await asyncio.sleep(0)
        may_end.set()
        await asyncio.gather(first, third)

    try:
        asyncio.run(crowd())
    finally:
        may_end.set()
    assert done == ["patient"]


@pytest.fixture
def unreachable(tmp_path):
    """A database that cannot be opened, and counts the attempts."""
    with closing(Database(f"sqlite:///{tmp_path}/absent/svmd.db")) as database:
        database.attempts = []
        sa.event.listen(database.engine, "do_connect", lambda *_: database.attempts.append(1))
        yield database


async def all_fail(call):
    errors = await asyncio.gather(*(call() for _ in range(200)), return_exceptions=True)
    assert {type(error) for error in errors} == {DatabaseUnavailableError}


def test_callers_that_wait_for_one_version_share_a_failure(unreachable):
    cache = ModelCache(unreachable, Mirror(unreachable, 0), 1)
    for bursts in (1, 2):
        asyncio.run(all_fail(lambda: cache.fetch("m", None)))
        assert len(unreachable.attempts) == bursts


def test_callers_that_wait_for_a_thread_share_a_failure(unreachable):
    asyncio.run(all_fail(Mirror(unreachable, 0).catch_up))
    assert 1 <= len(unreachable.attempts) <= 40  # AnyIO's threads.
