"""Versions held in memory. Their answers never change, and numbers are never reused."""

import asyncio
import math
import time
from collections import OrderedDict
from dataclasses import dataclass
from functools import cache, cached_property
from threading import Lock
from weakref import WeakValueDictionary

import sqlalchemy as sa
from anyio.to_thread import run_sync

from service.errors import ServiceCode
from service.models.references import StoredAs, no_model
from service.models.store import blob_of
from service.serving.mirror import Mirror
from service.storage.blobs import read_blob
from service.storage.database import Database, DatabaseUnavailableError
from service.telemetry.metrics import MODEL_LOADS
from solver import warm_up_prediction
from svmd_core.errors import ProblemError
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.storage_format import load_pipeline

_Reference = str | int | None
_BYTES_PER_WEIGHT = 12
_BYTES_AS_SLOW_AS_SPLITTING = 2**14


@dataclass(frozen=True, eq=False)
class LoadedVersion:
    model: str
    version: int
    pipeline: Pipeline
    n_bytes: int
    """About what it takes in memory, which for a sparse model is many times its stored size."""
    blob_id: str = ""

    @cached_property
    def stored_as(self) -> StoredAs:
        return StoredAs(self.model, self.version, self.blob_id)

    @cached_property
    def bytes_per_row(self) -> int:
        """What predicting a row reads: all the model, or only the weights of its own terms."""
        pipeline = self.pipeline
        if not (pipeline.encoder.has_text and pipeline.model.is_linear):
            return self.n_bytes
        return _BYTES_PER_WEIGHT * pipeline.model.n_outputs * pipeline.encoder.dense_width

    @cached_property
    def bytes_per_character(self) -> int:
        """What each character of a request adds to that, if it may be split into terms."""
        if not self.pipeline.encoder.has_text:
            return 0
        return _BYTES_AS_SLOW_AS_SPLITTING + _BYTES_PER_WEIGHT * self.pipeline.model.n_outputs


def load_version(connection: sa.Connection, name: str, number: int) -> LoadedVersion:
    data = read_blob(connection, blob_id := blob_of(connection, name, number))
    # Unpacking may take longer than PostgreSQL lets a transaction idle.
    connection.rollback()
    pipeline = load_pipeline(data)
    return LoadedVersion(name, number, pipeline, pipeline.lay_out(), blob_id)


@cache
def _load_compiled_loops() -> None:
    """With the first version and on its thread, or a prediction would do it on the event loop."""
    warm_up_prediction()


class ModelCache:
    """Keeps the most recently used versions, up to `capacity` bytes."""

    def __init__(
        self, database: Database, mirror: Mirror, capacity: int, *, require_promotion: bool = False
    ) -> None:
        self._require_promotion = require_promotion
        self._database, self._mirror, self._capacity = database, mirror, capacity
        self._entries: OrderedDict[tuple[str, int], LoadedVersion] = OrderedDict()
        self._lock = Lock()
        self._loading: WeakValueDictionary[tuple[str, int], Lock] = WeakValueDictionary()
        self._queues: WeakValueDictionary[tuple[str, _Reference], asyncio.Lock]
        self._queues = WeakValueDictionary()
        self._failed_at = -math.inf
        mirror.on_change = self._drop_deleted

    async def fetch(self, name: str, reference: _Reference) -> LoadedVersion:
        """`get`, for the event loop. Callers of one cold version share one thread."""
        if loaded := self._peek(name, reference):
            return loaded
        asked_at = time.monotonic()
        async with self._queues.setdefault((name, reference), asyncio.Lock()):
            if loaded := self._peek(name, reference):
                return loaded
            # Otherwise each caller in the queue would wait out a silent database in its turn.
            if self._failed_at > asked_at:
                raise DatabaseUnavailableError("it failed while this request waited")
            try:
                return await run_sync(self.get, name, reference)
            except DatabaseUnavailableError:
                self._failed_at = time.monotonic()
                raise

    def get(self, name: str, reference: _Reference) -> LoadedVersion:
        if loaded := self._peek(name, reference):
            return loaded
        gone = None
        while (number := self._resolve(name, reference)) != gone:
            try:
                return self._load_once(name, number)
            except ProblemError as error:
                if error.code is not ServiceCode.VERSION_NOT_FOUND:
                    raise
                # Deleted since it was resolved, so an alias has moved on to another.
                gone, refusal = number, error
        raise refusal

    def _peek(self, name: str, reference: _Reference) -> LoadedVersion | None:
        references = self._mirror.models.get(name)
        if references is None or self._mirror.expired:
            return None
        number = references.find_served(reference, self._require_promotion)
        return None if number is None else self._find(name, number)

    def _resolve(self, name: str, reference: _Reference) -> int:
        self._mirror.refresh(name)
        if (references := self._mirror.models.get(name)) is None:
            raise no_model(name)
        return references.served(reference, self._require_promotion)

    def _find(self, name: str, number: int) -> LoadedVersion | None:
        references = self._mirror.models.get(name)
        with self._lock:
            if (loaded := self._entries.get((name, number))) is None:
                return None
            if references is None or references.versions.get(number) != loaded.blob_id:
                del self._entries[name, number]
                return None
            self._entries.move_to_end((name, number))
            return loaded

    def _load_once(self, name: str, number: int) -> LoadedVersion:
        with self._lock:
            loading = self._loading.setdefault((name, number), Lock())
        with loading:
            if loaded := self._find(name, number):
                return loaded
            with self._database.read() as connection:
                loaded = load_version(connection, name, number)
            MODEL_LOADS.inc()
            _load_compiled_loops()
            with self._lock:
                held = sum(entry.n_bytes for entry in self._entries.values())
                while self._entries and held + loaded.n_bytes > self._capacity:
                    held -= self._entries.popitem(last=False)[1].n_bytes
                self._entries[name, number] = loaded
            return loaded

    def _drop_deleted(self) -> None:
        models = self._mirror.models
        with self._lock:
            for name, number in list(self._entries):
                if name not in models or number not in models[name].versions:
                    del self._entries[name, number]
