"""Spans made by OpenTelemetry's SDK and sent by OTLP over HTTP. Both read their own variables."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager
from importlib.metadata import version

from opentelemetry import propagate, trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

_W3C = TraceContextTextMapPropagator()


class Span:
    def __init__(self, span: trace.Span) -> None:
        self._span = span

    @property
    def carrier(self) -> dict[str, str]:
        carrier: dict[str, str] = {}
        _W3C.inject(carrier, trace.set_span_in_context(self._span, Context()))
        return carrier

    def as_current(self) -> AbstractContextManager[object]:
        # An exception's text often quotes a user's value.
        return trace.use_span(self._span, record_exception=False, set_status_on_exception=False)

    def rename(self, name: str) -> None:
        self._span.update_name(name)

    def end(self, attributes: Mapping[str, str | int], error_type: str | None) -> None:
        self._span.set_attributes(attributes)
        if error_type is not None:
            self._span.set_attribute("error.type", error_type)
            self._span.set_status(trace.StatusCode.ERROR)
        self._span.end()


class Tracer:
    """Its provider is not the global one, or FastAPI would add spans with paths and queries."""

    def __init__(self) -> None:
        resource = Resource.create({"process.pid": os.getpid()})
        if str(resource.attributes[SERVICE_NAME]).startswith("unknown_service"):
            resource = resource.merge(Resource({SERVICE_NAME: "svmd"}))
        # Solver processes end by being killed, and would lose up to the usual 5 s of spans.
        os.environ.setdefault("OTEL_BSP_SCHEDULE_DELAY", "500")
        provider = TracerProvider(resource=resource)
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = provider.get_tracer("svmd", version("svmd"))

    def begin(
        self,
        name: str,
        kind: str,
        parent: Mapping[str, str] | None,
        attributes: Mapping[str, str | int],
    ) -> Span:
        # Callers' headers follow OTEL_PROPAGATORS. Between svmd's processes they are always W3C's.
        extract = propagate.extract if kind == "SERVER" else _W3C.extract
        context = None if parent is None else extract(parent, Context())
        return Span(self._tracer.start_span(name, context, trace.SpanKind[kind], attributes))

    def current_carrier(self) -> dict[str, str] | None:
        return Span(trace.get_current_span()).carrier or None

    def current_trace_id(self) -> str | None:
        context = trace.get_current_span().get_span_context()
        return trace.format_trace_id(context.trace_id) if context.is_valid else None
