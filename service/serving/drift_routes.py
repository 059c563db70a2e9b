"""Drift of a dataset and of recent traffic, and the reference that both are held against."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import Body as InBody
from fastapi import Query
from pydantic import Field

from service.access.routing import needs, new_router
from service.datasets.contents import open_table
from service.models.store import get_version, replace_pipeline
from service.schemas import EXAMPLE_DATASET_ID, DatasetId
from service.serving.dependencies import AppCache
from service.serving.traffic import TRAFFIC
from service.serving.traffic_store import (
    KEPT_HOURS,
    RECENT_HOURS,
    announce,
    forget_traffic,
    report_traffic,
    start_of_period,
)
from service.web.dependencies import AppDatabase
from service.web.parameters import ModelName, Reference
from svmd_core.drift.report import DriftReference, DriftReport
from svmd_core.inspection.drift import measure_drift, require_summary, with_reference
from svmd_core.notices import Notice
from svmd_core.pipeline.storage_format import dump_pipeline
from svmd_core.schemas import Body, Omitted, QueryOptions, Reply

router = new_router("monitoring")

_PATH = "/models/{name}/versions/{version}/drift"
_EXAMPLES: dict[str, Any] = {"fruit": {"value": {"dataset": EXAMPLE_DATASET_ID}}}


class DriftRequest(Body):
    dataset: DatasetId


class ReferenceRequest(Body):
    dataset: DatasetId
    held_out: bool = Field(
        default=False,
        description="Training saw none of these rows, so their predictions are as for new rows.",
    )


class TrafficQuery(QueryOptions):
    hours: int = Field(
        default=RECENT_HOURS, ge=0, le=KEPT_HOURS, description="Whole hours before the current one."
    )


class _Watched(Reply):
    model: str
    version: int
    since: Omitted[datetime] = Field(default=None, description="For traffic: the period's start.")


class Drift(DriftReport, _Watched):
    pass


class NewReference(DriftReference):
    warnings: list[Notice]


@router.post(_PATH)
@needs("train")
def measure_drift_of_dataset(
    cache: AppCache,
    database: AppDatabase,
    name: ModelName,
    version: Reference,
    request: Annotated[DriftRequest, InBody(openapi_examples=_EXAMPLES)],
) -> Drift:
    """Whether the dataset's features and predictions differ from the version's reference."""
    loaded = cache.get(name, version)
    report = measure_drift(loaded.pipeline, open_table(database, request.dataset))
    if report.drifted:
        with database.write() as connection:
            announce(connection, name, loaded.version, request.dataset, report)
    return Drift(model=name, version=loaded.version, **dict(report))


@router.get(_PATH)
@needs("train")
def get_drift_of_traffic(
    cache: AppCache,
    database: AppDatabase,
    name: ModelName,
    version: Reference,
    query: Annotated[TrafficQuery, Query()],
) -> Drift:
    """The same for the rows that the version has lately predicted, on all servers."""
    loaded, since = cache.get(name, version), start_of_period(query.hours)
    summary = require_summary(loaded.pipeline)
    TRAFFIC.store_now(database, loaded.stored_as)
    with database.read() as connection:
        report = report_traffic(connection, loaded.stored_as, summary, since)
    return Drift(model=name, version=loaded.version, since=since, **dict(report))


@router.put(f"{_PATH}/reference")
@needs("train")
def set_drift_reference(
    cache: AppCache,
    database: AppDatabase,
    name: ModelName,
    version: Reference,
    request: Annotated[ReferenceRequest, InBody(openapi_examples=_EXAMPLES)],
) -> NewReference:
    """Measure drift against this dataset from now on, and forget the traffic counted so far."""
    loaded = cache.get(name, version)
    with database.read() as connection:
        n_trained_on = get_version(connection, name, loaded.version).n_rows
    pipeline, warnings = with_reference(
        loaded.pipeline,
        open_table(database, request.dataset),
        request.dataset,
        held_out=request.held_out,
        n_trained_on=n_trained_on,
    )
    stored = dump_pipeline(pipeline)
    with database.write() as connection:
        replace_pipeline(connection, name, loaded.version, stored)
        forget_traffic(connection, loaded.stored_as)
    return NewReference(**dict(DriftReference.of(require_summary(pipeline))), warnings=warnings)
