"""Where a prediction's work runs, and who waits for whom."""

import asyncio
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from service.mirror import Mirror
from service.prediction.cache import ModelCache
from service.prediction.dispatch import predicted
from service.storage.database import Database, DatabaseUnavailableError


@pytest.mark.parametrize(
    ("n_rows", "n_bytes", "inline"), [(1, 100, True), (1000, 100, False), (1, 10**6, False)]
)
def test_only_few_small_rows_run_on_the_event_loop(n_rows, n_bytes, inline):
    loaded = SimpleNamespace(n_bytes=10**5)
    thread = asyncio.run(predicted(loaded, n_rows, n_bytes, threading.current_thread))
    assert (thread is threading.current_thread()) == inline


def test_callers_that_wait_for_one_version_share_a_failure(tmp_path):
    async def ask_together(cache):
        calls = [cache.fetch("m", None) for _ in range(20)]
        return await asyncio.gather(*calls, return_exceptions=True)

    attempts = []
    with closing(Database(f"sqlite:///{tmp_path}/absent/svmd.db")) as database:
        sa.event.listen(database.engine, "do_connect", lambda *_: attempts.append(1))
        cache = ModelCache(database, Mirror(database, 0), 1)
        for bursts in (1, 2):
            errors = asyncio.run(ask_together(cache))
            assert {type(error) for error in errors} == {DatabaseUnavailableError}
            assert len(attempts) == bursts
