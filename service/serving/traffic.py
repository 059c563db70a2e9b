"""Counting what this process predicts, and adding the counts to those of all other processes."""

import logging
import math
import time
from contextlib import suppress
from dataclasses import dataclass
from threading import Lock

from service.models.references import StoredAs
from service.serving.cache import LoadedVersion
from service.serving.traffic_store import add_counts, check_traffic, hold_version
from service.storage.database import Database, DatabaseUnavailableError
from solver.arrays import Floats
from svmd_core.drift.summary import sample_size
from svmd_core.drift.tally import Tally
from svmd_core.encoding.table_encoder import Inputs

logger = logging.getLogger(__name__)

STORE_SECONDS = 1.0

# Each of these keeps its work under 1% of a core, however many rows and versions there are.
_CELLS_PER_SECOND = 2**17
_SECONDS_PER_STORE = 0.5
_SECONDS_PER_CHECK, _COUNTS_CHECKED_PER_SECOND = 3.0, 2500


@dataclass(eq=False)
class _Watch:
    tally: Tally
    checked_at: float = -math.inf
    is_checked: bool = True


class Traffic:
    def __init__(self) -> None:
        self._watches: dict[StoredAs, _Watch] = {}
        self._stored_at = time.monotonic()
        self._storing = Lock()

    def count(self, loaded: LoadedVersion, inputs: Inputs, predicted: Floats | None) -> None:
        """`predicted` is None if a request's own `threshold` has changed the predictions."""
        pipeline = loaded.pipeline
        if pipeline.summary is None:
            return
        if (watch := self._watches.get(loaded.stored_as)) is None:
            watch = _Watch(Tally(pipeline.summary, sample_size(pipeline.encoder)))
            watch = self._watches.setdefault(loaded.stored_as, watch)
        watch.tally.add(inputs, predicted)

    def store_when_due(self, database: Database) -> None:
        """For a thread to call every STORE_SECONDS."""
        if time.monotonic() - self._stored_at >= _SECONDS_PER_STORE * len(self._watches):
            self.store(database)

    def keep_storing(self, database: Database) -> None:
        """For a daemon thread, in a process that has no other chores."""
        while True:
            time.sleep(STORE_SECONDS)
            try:
                self.store_when_due(database)
            except Exception:
                logger.exception("Storing the counts of traffic failed")

    def store_now(self, database: Database, stored: StoredAs) -> None:
        """So that a report from this process has all that the process has predicted."""
        if watch := self._watches.get(stored):
            with self._storing, suppress(DatabaseUnavailableError):
                _store(database, stored, watch, may_check=True)

    def store(self, database: Database, *, check_all: bool = False) -> None:
        """In an outage the counts stay here until a later call."""
        with self._storing, suppress(DatabaseUnavailableError):
            watches, moment = dict(self._watches), time.monotonic()
            elapsed, self._stored_at = moment - self._stored_at, moment
            for watch in watches.values():
                watch.tally.allow(int(elapsed * _CELLS_PER_SECOND / len(watches)))
            for stored, watch in watches.items():
                of_size = watch.tally.summary.counts.size / _COUNTS_CHECKED_PER_SECOND
                pause = max(_SECONDS_PER_CHECK, of_size) * len(watches)
                may_check = check_all or moment - watch.checked_at >= pause
                if may_check and watch.is_checked and watch.tally.is_at_rest:
                    del self._watches[stored]
                _store(database, stored, watch, may_check=may_check)


def _store(database: Database, stored: StoredAs, watch: _Watch, *, may_check: bool) -> None:
    if drained := watch.tally.drain():
        watch.is_checked = False
    elif watch.is_checked or not may_check:
        return
    try:
        with database.write() as connection:
            if hold_version(connection, stored):
                if drained:
                    add_counts(connection, stored, *drained)
                if may_check:
                    check_traffic(connection, stored, watch.tally.summary)
    except DatabaseUnavailableError:
        if drained:
            watch.tally.restore(*drained)
        raise
    if may_check:
        watch.checked_at, watch.is_checked = time.monotonic(), True


TRAFFIC = Traffic()
"""One for the process, like its metrics, since every way of predicting adds to it."""
