"""Stopping work whose result nobody is waiting for."""

from contextvars import ContextVar
from threading import Event

cancellation: ContextVar[Event | None] = ContextVar("cancellation", default=None)
"""Whoever starts work may put an event here, and set it once the work is no longer wanted."""


class CancelledWorkError(Exception):
    """The work was stopped before its end."""


def is_cancellable() -> bool:
    return cancellation.get() is not None


def is_cancelled() -> bool:
    event = cancellation.get()
    return event is not None and event.is_set()


def stop_if_cancelled() -> None:
    if is_cancelled():
        raise CancelledWorkError
