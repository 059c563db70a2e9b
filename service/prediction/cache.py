"""Versions held in memory. They never change and numbers are never reused, so none goes stale."""

from collections import OrderedDict
from dataclasses import dataclass
from threading import Lock

import sqlalchemy as sa
from starlette.concurrency import run_in_threadpool

from service.models.pipeline import Pipeline
from service.models.storage_format import load_pipeline
from service.models.store import read_pipeline_bytes, resolve
from service.storage.database import Database


@dataclass(frozen=True, eq=False)
class LoadedVersion:
    model: str
    version: int
    pipeline: Pipeline
    stored_bytes: int


class ModelCache:
    """Keeps the most recently used versions, up to `capacity` bytes of their stored size."""

    def __init__(self, database: Database, capacity: int) -> None:
        self._database = database
        self._capacity = capacity
        self._entries: OrderedDict[tuple[str, int], LoadedVersion] = OrderedDict()
        self._entries_lock = Lock()
        self._loading_lock = Lock()

    async def fetch(self, name: str, reference: str | int | None) -> LoadedVersion:
        """`get`, for the event loop."""
        return await run_in_threadpool(self.get, name, reference)

    def get(self, name: str, reference: str | int | None) -> LoadedVersion:
        # One snapshot, so that a version deleted just after its alias moved on still loads.
        with self._database.read() as connection:
            number = resolve(connection, name, reference)
            if loaded := self._find(name, number):
                return loaded
            with self._loading_lock:
                return self._find(name, number) or self._load(connection, name, number)

    def _find(self, name: str, number: int) -> LoadedVersion | None:
        with self._entries_lock:
            if loaded := self._entries.get((name, number)):
                self._entries.move_to_end((name, number))
            return loaded

    def _load(self, connection: sa.Connection, name: str, number: int) -> LoadedVersion:
        data = read_pipeline_bytes(connection, name, number)
        loaded = LoadedVersion(name, number, load_pipeline(data), len(data))
        with self._entries_lock:
            held = sum(entry.stored_bytes for entry in self._entries.values())
            while self._entries and held + loaded.stored_bytes > self._capacity:
                held -= self._entries.popitem(last=False)[1].stored_bytes
            self._entries[name, number] = loaded
        return loaded
