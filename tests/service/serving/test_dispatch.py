"""Where a prediction's work runs, and who waits for whom."""

import asyncio
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from service.serving.cache import ModelCache
from service.serving.dispatch import predicted
from service.serving.mirror import Mirror
from service.storage.database import Database, DatabaseUnavailableError


@pytest.mark.parametrize(
    ("n_rows", "n_bytes", "inline"), [(1, 100, True), (1000, 100, False), (1, 10**6, False)]
)
def test_only_few_small_rows_run_on_the_event_loop(n_rows, n_bytes, inline):
    loaded = SimpleNamespace(bytes_per_row=10**5, bytes_per_character=0)
    thread = asyncio.run(predicted(loaded, n_rows, n_bytes, threading.current_thread))
    assert (thread is threading.current_thread()) == inline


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
