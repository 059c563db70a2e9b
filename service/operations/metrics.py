"""`/metrics`: this server's own counts, and the figures that all servers share."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from fastapi import Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector

from service.access.routing import needs, new_router
from service.jobs.store import count_by_status
from service.serving.traffic_store import Check, latest_checks
from service.settings import Settings
from service.storage.database import Database, DatabaseUnavailableError
from service.storage.events import count_events
from service.storage.presence import count_live
from service.telemetry.metrics import REGISTRY
from service.web.dependencies import AppDatabase, AppSettings

router = new_router("monitoring", shows_state=False)


@dataclass(eq=False)
class _SharedFigures:
    """Read from the database at each scrape, so they are right whichever process did the work."""

    database: Database
    settings: Settings

    def collect(self) -> Iterator[Metric]:
        stale_seconds = self.settings.job_stale_seconds
        up = GaugeMetricFamily("svmd_database_up", "Whether this server can read the database.")
        try:
            with self.database.read() as connection:
                jobs, n_events = count_by_status(connection), count_events(connection)
                workers = count_live(connection, "worker", stale_seconds)
                apis = count_live(connection, "api", stale_seconds)
                checks = list(latest_checks(connection))
        except DatabaseUnavailableError:
            up.add_metric([], 0)
            yield up
            return
        up.add_metric([], 1)
        yield up
        yield GaugeMetricFamily("svmd_jobs_queued", "Jobs waiting for a worker.", jobs["queued"])
        yield GaugeMetricFamily("svmd_jobs_running", "Jobs that a worker has.", jobs["running"])
        yield GaugeMetricFamily("svmd_workers_live", "Workers heard from lately.", workers)
        yield GaugeMetricFamily("svmd_api_processes_live", "API processes heard from lately.", apis)
        yield GaugeMetricFamily("svmd_events_waiting", "Events not yet delivered.", n_events)
        ended = CounterMetricFamily("svmd_jobs_ended", "Jobs by outcome.", labels=["status"])
        for status in ("succeeded", "failed", "cancelled"):
            ended.add_metric([status], jobs[status])
        yield ended
        yield from _drift(checks)


def _drift(checks: list[Check]) -> list[Metric]:
    def gauge(name: str, meaning: str, *more: str) -> GaugeMetricFamily:
        return GaugeMetricFamily(f"svmd_drift_{name}", meaning, labels=["model", "version", *more])

    rows = gauge("rows", "Rows predicted in the last day, at the latest check for drift.")
    n_drifted = gauge("features", "Features that have drifted in those rows.")
    of_feature = (
        gauge("feature_score", "The score of each of the ten that changed most.", "feature"),
        gauge("feature_drifted", "Whether that feature has drifted.", "feature"),
    )
    of_predictions = (
        gauge("predictions_score", "The score of the predictions."),
        gauge("predictions_drifted", "Whether the predictions have drifted."),
    )
    for check in checks:
        labels = [check.model, str(check.version)]
        rows.add_metric(labels, check.n_rows)
        n_drifted.add_metric(labels, check.n_drifted)
        for family, value in zip(of_predictions, check.predictions, strict=True):
            family.add_metric(labels, value)
        for name, values in check.features.items():
            for family, value in zip(of_feature, values, strict=True):
                family.add_metric([*labels, name], value)
    return [rows, n_drifted, *of_feature, *of_predictions]


@router.get("/metrics", response_class=PlainTextResponse)
@needs("predict")
def metrics(database: AppDatabase, settings: AppSettings) -> Response:
    """In Prometheus's text format."""
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(REGISTRY)
    registry.register(_SharedFigures(database, settings))
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)
