"""Traces, as a receiver of OTLP over HTTP gets them from a real server's processes."""

import json
import os
import subprocess
import sys
import threading
import uuid
from dataclasses import dataclass
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import psutil
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from tests.conftest import ROOT
from tests.postgres import free_port
from tests.service.api import Api, eventually, ok

CALLER = "00f067aa0ba902b7"
SECRET = "only-in-the-data"


@dataclass
class Received:
    name: str
    id: str
    parent: str
    kind: int
    has_failed: bool
    attributes: dict
    """Its own and its resource's."""


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.bodies, self.traces = [], {}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def spans(self, trace, *names):
        """The first span of each name in the trace, once all have come."""

        def found():
            by_name = {span.name: span for span in reversed(self.traces.get(trace, []))}
            return by_name.keys() >= set(names) and [by_name[name] for name in names]

        return eventually(found)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        assert (self.path, self.headers["x-tenant"]) == ("/v1/traces", "ml")
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.bodies.append(body)
        for batch in ExportTraceServiceRequest.FromString(body).resource_spans:
            for span in (span for scope in batch.scope_spans for span in scope.spans):
                attributes = {
                    pair.key: getattr(pair.value, pair.value.WhichOneof("value"))
                    for pair in (*batch.resource.attributes, *span.attributes)
                }
                ids = span.span_id.hex(), span.parent_span_id.hex()
                has_failed = span.status.code == Status.STATUS_CODE_ERROR
                received = Received(span.name, *ids, span.kind, has_failed, attributes)
                self.server.traces.setdefault(span.trace_id.hex(), []).append(received)
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as started:
        yield started
        started.shutdown()


@pytest.fixture(scope="module")
def traced(receiver, start_module_server):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{receiver.server_port}")
        patch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-tenant=ml")
        patch.setenv("OTEL_RESOURCE_ATTRIBUTES", "deployment.environment.name=test")
        patch.setenv("OTEL_BSP_SCHEDULE_DELAY", "20")
        patch.setenv("NO_PROXY", "127.0.0.1")
        return start_module_server(workers=2, search_share_seconds=0.2, job_max_attempts=2)


@pytest.fixture
def api(traced):
    with Api(traced.url) as client:
        yield client


def new_trace(api, *, sampled=True):
    trace = uuid.uuid4().hex
    api.headers["traceparent"] = f"00-{trace}-{CALLER}-{sampled:02x}"
    return trace


def small_table(api):
    return api.table(x=[0, 1, 8, 9], y=["low", "low", SECRET, SECRET])


def test_one_trace_runs_from_the_request_through_three_processes(api, traced, receiver):
    dataset, trace = small_table(api), new_trace(api)
    reply = api.submit(dataset, wait=100)
    job = ok(reply)
    spans = receiver.spans(trace, "POST /jobs", "job train", "run", "publish")
    request, attempt, *_ = spans
    assert [span.parent for span in spans] == [CALLER, *(span.id for span in spans[:-1])]
    assert len(receiver.traces[trace]) == 4 and not any(span.has_failed for span in spans)
    assert len({span.attributes["process.pid"] for span in spans}) == 3
    assert (request.kind, attempt.kind) == (Span.SPAN_KIND_SERVER, Span.SPAN_KIND_CONSUMER)
    assert request.attributes.items() >= {
        ("service.name", "svmd"),
        ("deployment.environment.name", "test"),
        ("http.route", "/jobs"),
        ("http.response.status_code", 200),
        ("svmd.request.id", reply.headers["x-request-id"]),
    }
    assert attempt.attributes.items() >= {
        ("svmd.job.id", job["id"]),
        ("svmd.model", job["result"]["model"]),
        ("svmd.job.outcome", "succeeded"),
    }
    logged = [json.loads(line) for line in traced.log.splitlines() if trace in line]
    assert {"Job queued", "Request answered"} <= {line["message"] for line in logged}


def test_spans_hold_no_data_and_follow_the_callers_sampling(api, receiver):
    unsampled = new_trace(api, sampled=False)
    version = api.train(small_table(api))
    trace = new_trace(api)
    ok(api.get("/health/ready"))
    assert api.predict(version, [{"x": 9}])["predictions"] == [SECRET]
    assert api.get(f"/models/{SECRET}?{SECRET}").status_code == 404
    api.train(small_table(api))
    _, absent, _ = receiver.spans(trace, "POST /predict", "GET /models/{name}", "job train")
    assert not absent.has_failed and unsampled not in receiver.traces
    assert not any("health" in span.name for span in receiver.traces[trace])
    assert not any(SECRET.encode() in body for body in receiver.bodies)


@pytest.mark.slow
def test_a_search_keeps_its_trace_across_workers_and_kills(api, traced, receiver):
    rng = np.random.default_rng(0)
    dataset = api.matrix(rng.normal(size=(3000, 4)), rng.integers(2, size=3000))
    trace = new_trace(api)
    cv = {"folds": 500, "grid": {"C": [1, 8], "gamma": [0.3, 1]}}
    job_id = ok(api.post("/crossval", json={"dataset": dataset, "target": "y", "cv": cv}), 202)[
        "id"
    ]
    del api.headers["traceparent"]

    # Each death uses one of the job's two attempts.
    for attempt in (1, 2):
        eventually(partial(is_shared, traced, job_id, attempt))
        for process in psutil.Process(traced.process.pid).children(recursive=True):
            if "solver_main" in " ".join(process.cmdline()):
                process.kill()
    job = api.job(job_id, wait=100)

    def attempts():
        return [span for span in receiver.traces[trace] if span.name == "job crossval"]

    eventually(lambda: len(attempts()) == 2)
    request, assistant = receiver.spans(trace, "POST /crossval", "assist crossval")
    assert {span.parent for span in (*attempts(), assistant)} == {request.id}
    assert assistant.attributes["svmd.job.id"] == job_id
    outcomes = [(span.attributes["svmd.job.outcome"], span.has_failed) for span in attempts()]
    assert outcomes == [("requeued", False), ("failed", True)]
    assert attempts()[-1].attributes["error.type"] == job["error"]["code"]


def is_shared(server, job_id, attempt):
    """Whether the attempt is under way in a warm process, the first beside an assistant."""
    running = server.sql("SELECT id, attempts, progress_message FROM jobs WHERE status = 'running'")
    has_begun = any(row[:2] == (job_id, attempt) and row[2] != "Starting" for row in running)
    return has_begun and (attempt > 1 or len(running) == 2)


CHECK = """
import logging, sys
from service.runtime.request_spans import traced
from service.telemetry import tracing
logging.basicConfig(format="%(message)s")
{}
tracing.configure_tracing()
with tracing.span("nothing"):
    print(traced(print) is print, any(name.startswith("opentelemetry") for name in sys.modules))
"""


@pytest.mark.parametrize(
    ("variables", "warning"),
    [
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": ""}, ""),
        ({"OTEL_SDK_DISABLED": "TRUE"}, ""),
        ({"OTEL_TRACES_EXPORTER": "none"}, ""),
        ({"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, "http/protobuf"),
    ],
)
def test_off_it_imports_nothing_and_wraps_nothing(variables, warning):
    done = check(variables)
    assert done.stdout == "True False\n"
    assert warning in done.stderr and bool(warning) == bool(done.stderr)


def test_without_the_extra_it_says_what_to_install():
    done = check({}, "sys.modules['opentelemetry.sdk'] = None")
    assert done.stdout.startswith("True") and "install svmd's extra `otel`" in done.stderr


def check(variables, code=""):
    endpoint = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    command = [sys.executable, "-c", CHECK.format(code)]
    environment = os.environ | endpoint | variables
    return subprocess.run(command, cwd=ROOT, env=environment, text=True, capture_output=True)
