"""Predicting a dataset of any size into a new one."""

from functools import partial
from typing import cast

from pydantic import Field

from service.datasets.schemas import Dataset, PredictedBy, Written
from service.datasets.store import add_dataset, describe
from service.jobs.batch_sharing import SharedBatch
from service.jobs.kinds.interface import Accepted, JobKind, JobSpec, Report, Route, Work
from service.jobs.outages import outlast_outages
from service.models.store import read_version, resolve_served
from service.schemas import EXAMPLE_DATASET_ID, Name, VersionNumber
from service.settings import Settings
from service.storage.database import Database
from svmd_core.pipeline.batch import BatchPrediction
from svmd_core.pipeline.outputs import OutputName, OutputOptions
from svmd_core.pipeline.prediction import Question
from svmd_core.pipeline.storage_format import load_pipeline
from svmd_core.schemas import Threshold
from svmd_core.tables.stored_table import StoredTable
from svmd_core.tables.table import Table


class PredictionSpec(OutputOptions, JobSpec):
    model: Name
    version: VersionNumber | Name | None = Field(
        default=None, description="By default the one that `/predict` would use at submission."
    )
    keep: list[str] | None = Field(default=None, description="Columns to copy, such as ids.")
    outputs: list[OutputName] = Field(default_factory=list)
    threshold: Threshold | None = None
    offset: int = Field(default=0, ge=0, description="The first row to predict.")
    limit: int | None = Field(default=None, ge=1, description="How many rows.")
    name: str | None = Field(default=None, max_length=255, description="Of the new dataset.")


class PredictDataset(JobKind[PredictionSpec]):
    name = "prediction"
    route = Route(
        "/predictions",
        "predict_dataset",
        "Predict for a dataset of any size. The result is a new dataset, which can be exported.",
        PredictionSpec,
        {"fruit": {"dataset": EXAMPLE_DATASET_ID, "model": "fruit", "keep": ["grams"]}},
    )
    spec = PredictionSpec
    result = Dataset

    def model_of(self, spec: PredictionSpec) -> str:
        return spec.model

    def check(
        self, database: Database, settings: Settings, spec: PredictionSpec, table: Table
    ) -> Accepted[PredictionSpec]:
        with database.read() as connection:
            number = resolve_served(connection, settings, spec.model, spec.version)
        spec = spec.model_copy(update={"version": number})
        _planned(database, settings, spec, table).try_first_row()
        return Accepted(spec, [])

    def run(self, work: Work, spec: PredictionSpec) -> Report:
        batch = _planned(work.database, work.settings, spec, work.open_table(spec.dataset))
        shared = SharedBatch(work.database, work.lease, work.lease.job_id, batch)
        findings = shared.predict(work.budget.stretch(0.0, 0.95, "Predicting"))
        work.budget.report(0.95, "Storing")
        sha256 = outlast_outages(partial(batch.finish, shared.fetch, shared.put), work.budget)
        origin = PredictedBy(
            job=work.lease.job_id, dataset=spec.dataset, model=spec.model, version=_number(spec)
        )
        dataset = describe(
            StoredTable.open(shared.fetch),
            name=spec.name or f"{spec.model}-{spec.version}-predictions",
            sha256=sha256,
            predicted=origin,
            read_as=Written(),
            warnings=batch.warnings(findings),
        )
        return Report(
            dataset,
            dataset.warnings,
            publish=lambda connection: add_dataset(connection, dataset, shared.release(connection)),
        )

    def assist(self, work: Work, spec: PredictionSpec, job_id: str) -> None:
        batch = _planned(work.database, work.settings, spec, work.open_table(spec.dataset))
        SharedBatch(work.database, work.lease, job_id, batch).assist(work.budget)


def _number(spec: PredictionSpec) -> int:
    """`check` has resolved the version."""
    return cast(int, spec.version)


def _planned(
    database: Database, settings: Settings, spec: PredictionSpec, table: Table
) -> BatchPrediction:
    assert isinstance(table, StoredTable)
    _, stored = read_version(database, spec.model, _number(spec))
    question = Question(spec.keep, spec.outputs, spec.threshold, spec.options_for(spec.outputs))
    pipeline = load_pipeline(stored)
    return BatchPrediction(pipeline, table, question, settings, spec.offset, spec.limit)
