"""The counts of each version's traffic by the hour, and what the latest check found in them."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import sqlalchemy as sa

from service.models.references import StoredAs
from service.storage.events import record_event
from service.storage.tables import drift_checks, now, traffic_counts, versions
from solver.arrays import Ints
from svmd_core.drift.report import DriftReport, report_drift
from svmd_core.drift.summary import Summary
from svmd_core.drift.tally import effective_counts, no_totals

RECENT_HOURS, KEPT_HOURS = 24, 168

_MOST_VERSIONS, _MOST_FEATURES, _LONGEST_NAME = 100, 10, 100
"""These bound the labels in `/metrics`."""
_MOST_ANNOUNCED = 100
_PREDICTIONS = ""
"""Stands for the predictions among the names of features, none of which is empty."""


@dataclass(frozen=True)
class Check:
    model: str
    version: int
    n_rows: int
    n_drifted: int
    features: dict[str, tuple[float, bool]]
    """The score and the verdict of those that changed most."""
    predictions: tuple[float, bool]


def hold_version(connection: sa.Connection, stored: StoredAs) -> bool:
    """Wait for other writers of its counts. False if it was deleted, or has another reference."""
    query = sa.select(versions.c.blob_id).filter_by(**stored.key).with_for_update(key_share=True)
    return bool(connection.scalar(query) == stored.blob_id)


def add_counts(connection: sa.Connection, stored: StoredAs, n_rows: int, counts: Ints) -> None:
    """The caller holds the version."""
    key = stored.key | {"hour": start_of_period(0)}
    if (row := connection.execute(traffic_counts.select().filter_by(**key)).first()) is not None:
        total = {"n_rows": row.n_rows + n_rows, "counts": _packed(_unpacked(row.counts) + counts)}
        connection.execute(traffic_counts.update().filter_by(**key).values(total))
        return
    old = traffic_counts.c.hour < start_of_period(KEPT_HOURS)
    connection.execute(traffic_counts.delete().filter_by(**stored.key).where(old))
    connection.execute(traffic_counts.insert().values(**key, n_rows=n_rows, counts=_packed(counts)))


def start_of_period(hours: int) -> datetime:
    """Counts are kept by the hour, so a period is so many whole hours and the current one."""
    return now().replace(minute=0, second=0, microsecond=0) - timedelta(hours=hours)


def report_traffic(
    connection: sa.Connection, stored: StoredAs, summary: Summary, since: datetime
) -> DriftReport:
    query = traffic_counts.select().filter_by(**stored.key).where(traffic_counts.c.hour >= since)
    is_current = sa.exists().where(versions.c.blob_id == stored.blob_id)
    is_current = is_current.where(versions.c.model == stored.model)
    n_rows, counts = 0, no_totals(summary)
    for row in connection.execute(query.where(is_current)):
        n_rows += row.n_rows
        counts += _unpacked(row.counts)
    return report_drift(summary, effective_counts(summary, counts), n_rows)


def check_traffic(connection: sa.Connection, stored: StoredAs, summary: Summary) -> None:
    """Store the findings for `/metrics`, and announce new drift. The caller holds the version."""
    report = report_traffic(connection, stored, summary, start_of_period(RECENT_HOURS))
    earlier = drift_checks.delete().filter_by(**stored.key).returning(drift_checks.c.announced)
    # A score that hovers at the limit is one episode, which ends after a whole period without it.
    moment, period = now(), timedelta(hours=RECENT_HOURS).total_seconds()
    announced = {
        name: seen
        for name, seen in (connection.scalar(earlier) or {}).items()
        if seen > moment.timestamp() - period
    }
    drifted = [each.name for each in report.features if each.drifted]
    names = drifted + [_PREDICTIONS] * report.predictions.drifted
    if not announced.keys() >= set(names):
        announce(connection, stored.model, stored.version, None, report)
    ranked = sorted(report.features, key=lambda each: (each.drifted, each.score), reverse=True)
    findings = {
        "n_rows": report.n_rows,
        "n_drifted": len(drifted),
        "features": {f.name[:_LONGEST_NAME]: (f.score, f.drifted) for f in ranked[:_MOST_FEATURES]},
        "predictions": (report.predictions.score, report.predictions.drifted),
    }
    announced |= dict.fromkeys(names, moment.timestamp())
    row = {"checked_at": moment, "findings": findings, "announced": announced}
    connection.execute(drift_checks.insert().values(**stored.key, **row))


def announce(
    connection: sa.Connection, model: str, version: int, dataset: str | None, report: DriftReport
) -> None:
    drifted = sorted((f for f in report.features if f.drifted), key=lambda each: -each.score)
    record_event(
        connection,
        "drift.detected",
        model=model,
        version=version,
        dataset=dataset,
        n_rows=report.n_rows,
        features=[each.name for each in drifted[:_MOST_ANNOUNCED]],
        predictions=report.predictions.drifted,
    )


def forget_traffic(connection: sa.Connection, stored: StoredAs) -> None:
    for table in (traffic_counts, drift_checks):
        connection.execute(table.delete().filter_by(**stored.key))


def latest_checks(connection: sa.Connection) -> Iterator[Check]:
    """Of the versions that had traffic most recently."""
    columns = drift_checks.c
    query = sa.select(columns.model, columns.version, columns.findings)
    query = query.where(columns.checked_at >= start_of_period(RECENT_HOURS))
    for row in connection.execute(query.order_by(columns.checked_at.desc()).limit(_MOST_VERSIONS)):
        yield Check(row.model, row.version, **row.findings)


def _packed(counts: Ints) -> bytes:
    return zlib.compress(counts.astype("<i8").tobytes(), 1)


def _unpacked(data: bytes) -> Ints:
    return np.frombuffer(zlib.decompress(data), "<i8")
