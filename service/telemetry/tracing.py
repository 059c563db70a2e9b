"""Traces, if OpenTelemetry's variables ask for them. Like logs, they hold ids and never data.

Only `otlp` knows OpenTelemetry, and it is imported only then.
"""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:
    from service.telemetry.otlp import Span, Tracer

logger = logging.getLogger(__name__)

Carrier: TypeAlias = dict[str, str]
"""A span's identity as W3C headers, for another process."""
Attributes: TypeAlias = Mapping[str, str | int]
Kind: TypeAlias = Literal["SERVER", "CONSUMER", "INTERNAL"]

_tracer: "Tracer | None" = None


def configure_tracing() -> None:
    """Platforms set these variables for every program, so one that we cannot serve only warns."""
    global _tracer
    exporters = _variable("OTEL_TRACES_EXPORTER")
    is_asked_for = exporters or _otlp_variable("ENDPOINT")
    if not is_asked_for or exporters == "none" or _variable("OTEL_SDK_DISABLED") == "true":
        return
    if exporters not in ("", "otlp") or _otlp_variable("PROTOCOL") not in ("", "http/protobuf"):
        logger.warning(
            "Tracing is off: svmd needs OTEL_TRACES_EXPORTER=otlp and "
            "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf."
        )
        return
    try:
        from service.telemetry.otlp import Tracer
    except ModuleNotFoundError as error:
        logger.warning("Tracing is off: %s is missing; install svmd's extra `otel`.", error.name)
    else:
        _tracer = Tracer()


def is_on() -> bool:
    return _tracer is not None


def begin(name: str, kind: Kind, parent: Carrier | None, attributes: Attributes) -> "Span":
    """A span that the caller ends. Tracing must be on. Without `parent`, the current span is it."""
    assert _tracer is not None
    return _tracer.begin(name, kind, parent, attributes)


@contextmanager
def span(name: str, parent: Carrier | None = None) -> Iterator[None]:
    """Time the block as the current span. Of an exception, only its type is recorded."""
    if not is_on():
        yield
        return
    begun, error_type = begin(name, "INTERNAL", parent, {}), None
    try:
        with begun.as_current():
            yield
    except BaseException as error:
        error_type = type(error).__qualname__
        raise
    finally:
        begun.end({}, error_type)


def current_carrier() -> Carrier | None:
    return _tracer.current_carrier() if _tracer else None


def current_trace_id() -> str | None:
    return _tracer.current_trace_id() if _tracer else None


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip().lower()


def _otlp_variable(name: str) -> str:
    return _variable(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or _variable(f"OTEL_EXPORTER_OTLP_{name}")
