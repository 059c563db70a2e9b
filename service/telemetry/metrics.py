"""What a server counts itself. Labels come from small sets, never from a caller's text."""

from functools import cache, lru_cache

from prometheus_client import CollectorRegistry, Counter, Histogram

REGISTRY = CollectorRegistry()

_SECONDS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)
_REQUESTS = Counter(
    "svmd_http_requests", "Requests answered.", ["method", "route", "status"], registry=REGISTRY
)
_LATENCY = Histogram(
    "svmd_http_request_duration_seconds",
    "From a request's headers to the end of its reply.",
    ["method", "route"],
    buckets=_SECONDS,
    registry=REGISTRY,
)
_ROWS = Counter("svmd_predicted_rows", "Rows predicted.", ["model"], registry=REGISTRY)
MODEL_LOADS = Counter("svmd_model_loads", "Versions read into the cache.", registry=REGISTRY)

# Looking a series up by its labels costs more than counting does.
_requests = cache(_REQUESTS.labels)
_latency = cache(_LATENCY.labels)
_rows = lru_cache(maxsize=1024)(_ROWS.labels)


def count_request(method: str, route: str, status: int, seconds: float) -> None:
    _requests(method, route, status).inc()
    _latency(method, route).observe(seconds)


def count_predicted(model: str, n_rows: int) -> None:
    _rows(model).inc(n_rows)
