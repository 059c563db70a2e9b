"""Log lines on standard error: JSON, or text for a terminal. They hold ids, never data or keys."""

import logging
import sys
import time
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

from service.settings import Settings
from service.telemetry.tracing import current_trace_id

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
job_id: ContextVar[str | None] = ContextVar("job_id", default=None)

_QUIET_SECONDS = 10.0


def configure_logging(settings: Settings) -> None:
    as_json = settings.log_format == "json" or not (settings.log_format or sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter() if as_json else _TextFormatter())
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("service").setLevel(settings.log_level.upper())
    # Given a handler, DBOS adds none of its own.
    queue_logger = logging.getLogger("dbos")
    queue_logger.handlers, queue_logger.propagate = [handler], False
    queue_logger.filters = [is_not_withdrawal, is_not_about_schedules, NoRepeats()]


def fields(**values: object) -> dict[str, Any]:
    """For a log call's `extra`."""
    return {"fields": values}


def is_not_withdrawal(record: logging.LogRecord) -> bool:
    """DBOS logs an error if a stale lease is withdrawn just as a worker takes it. It is none."""
    error = record.exc_info[1] if record.exc_info else None
    return type(error).__name__ != "DBOSAwaitedWorkflowCancelledError"


def is_not_about_schedules(record: logging.LogRecord) -> bool:
    """In an outage DBOS logs a traceback each time it looks for schedules. svmd has none."""
    return not str(record.msg).startswith("Exception polling schedules")


class NoRepeats(logging.Filter):
    """Limits how often each line of code logs, since in an outage pollers fail all the time."""

    def __init__(self) -> None:
        super().__init__()
        self._quiet_until: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        place = record.pathname, record.lineno
        if time.monotonic() < self._quiet_until.get(place, 0):
            return False
        self._quiet_until[place] = time.monotonic() + _QUIET_SECONDS
        return True


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
            **_details(record),
        }
        if trace := _trace(record):
            line["exception"] = trace
        return orjson.dumps(line, default=str, option=orjson.OPT_UTC_Z).decode()


class _TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        details = "".join(f" {name}={value}" for name, value in _details(record).items())
        line = f"{self.formatTime(record)} {record.levelname} {record.getMessage()}{details}"
        return f"{line}\n{_trace(record)}".rstrip()


def _details(record: logging.LogRecord) -> dict[str, Any]:
    details = {
        "request_id": request_id.get(),
        "job_id": job_id.get(),
        "trace_id": current_trace_id(),
    }
    details |= getattr(record, "fields", {})
    return {name: value for name, value in details.items() if value is not None}


def _trace(record: logging.LogRecord) -> str:
    """Where it failed and how, without the exception's text, which often quotes a user's value."""
    error = record.exc_info[1] if record.exc_info else None
    traces = []
    while error is not None:
        frames = "".join(traceback.format_tb(error.__traceback__))
        traces.append(f"Traceback (most recent call last):\n{frames}{type(error).__qualname__}")
        error = error.__cause__
    return "\nCaused by:\n".join(traces)
