"""Notices a PostgreSQL server that is frozen while its host still acknowledges packets.

No time-out of TCP or of the server fires then. A statement may rightly wait long for a lock, so
its silence alone proves nothing: the server is frozen if it also ignores a new connection.
"""

import math
import time
from collections.abc import Callable
from threading import Event, Lock, Thread
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen

T = TypeVar("T")

_SILENCE_SECONDS = 2.0
_PROBE_SECONDS = 3
_FROZEN = "it does not answer"


class Watchdog:
    """While the server is frozen, every statement and connection of one engine fails at once."""

    def __init__(self, statement_seconds: float) -> None:
        self._statement_seconds = statement_seconds
        self._params: dict[str, Any] = {}
        self._is_frozen = False
        self._answered_at = -math.inf
        self._probing = Lock()
        self._stopped = Event()

    def connect(self, params: dict[str, Any]) -> "_WatchedConnection":
        self._params = params
        self._refuse_if_frozen()
        try:
            connection = _WatchedConnection.connect(**params)
        except psycopg.errors.ConnectionTimeout:
            self._is_frozen = True
            self._start_probing()
            raise
        connection.check_silence = self._check_silence
        return connection

    def stop(self) -> None:
        self._stopped.set()

    def _check_silence(self, seconds: float) -> None:
        self._refuse_if_frozen()
        if seconds > self._statement_seconds:
            raise psycopg.OperationalError(f"a statement took over {self._statement_seconds:g} s")
        if min(seconds, time.monotonic() - self._answered_at) > _SILENCE_SECONDS:
            self._start_probing()

    def _refuse_if_frozen(self) -> None:
        if self._is_frozen:
            self._start_probing()
            raise psycopg.OperationalError(_FROZEN)

    def _start_probing(self) -> None:
        if self._probing.acquire(blocking=False):
            Thread(target=self._probe_until_answered, daemon=True).start()

    def _probe_until_answered(self) -> None:
        try:
            while not self._stopped.is_set() and not self._answers():
                self._is_frozen = True
        finally:
            self._is_frozen, self._answered_at = False, time.monotonic()
            self._probing.release()

    def _answers(self) -> bool:
        """A refusal, such as of too many connections, is an answer too."""
        own: dict[str, Any] = {"connect_timeout": _PROBE_SECONDS, "autocommit": True}
        try:
            with _WatchedConnection.connect(**self._params | own) as connection:
                # A pooler accepts the connection by itself, so only a query reaches the server.
                connection.check_silence = _limit_probe
                connection.execute("SELECT 1")
        except psycopg.Error as error:
            return not isinstance(error, psycopg.errors.ConnectionTimeout)
        return True


def _limit_probe(seconds: float) -> None:
    if seconds > _PROBE_SECONDS:
        raise psycopg.errors.ConnectionTimeout(_FROZEN)


class _WatchedConnection(psycopg.Connection[Any]):
    check_silence: Callable[[float], None]
    """Is told for how long the server has been silent, and raises to end the wait."""

    def wait(self, gen: PQGen[T], *args: Any, **kwargs: Any) -> T:
        return super().wait(self._watched(gen), *args, **kwargs)

    def _watched(self, gen: PQGen[T]) -> PQGen[T]:
        """psycopg resumes `gen` ten times a second, with 0 if the socket is not ready."""
        heard_at = time.monotonic()
        try:
            awaited = next(gen)
            while True:
                if ready := (yield awaited):
                    heard_at = time.monotonic()
                else:
                    self._check(time.monotonic() - heard_at)
                awaited = gen.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result

    def _check(self, seconds: float) -> None:
        try:
            self.check_silence(seconds)
        except psycopg.OperationalError:
            self.pgconn.finish()
            raise
