"""Measuring how much a stored version's score depends on each feature."""

from service.jobs.kinds.interface import Accepted, JobKind, JobSpec, Report, Route, Work
from service.models.store import read_version
from service.schemas import EXAMPLE_DATASET_ID, Name, VersionNumber
from service.settings import Settings
from service.storage.database import Database
from svmd_core.inspection.importance import (
    Importance,
    ImportanceOptions,
    ImportancePlan,
    measure_importance,
    plan_importance,
)
from svmd_core.pipeline.storage_format import load_pipeline
from svmd_core.tables.table import Table


class ImportanceRequest(ImportanceOptions, JobSpec):
    """Labelled rows, best ones that the version was not trained on."""


class ImportanceSpec(ImportanceRequest):
    model: Name
    version: VersionNumber


class VersionImportance(Importance):
    model: str
    version: int


class MeasureImportance(JobKind[ImportanceSpec]):
    name = "importance"
    route = Route(
        "/models/{name}/versions/{version}/importance",
        "measure_importance",
        "Measure how much worse the version scores when each feature in turn is shuffled.",
        ImportanceRequest,
        {"fruit": {"dataset": EXAMPLE_DATASET_ID}},
    )
    spec = ImportanceSpec
    result = VersionImportance

    def model_of(self, spec: ImportanceSpec) -> str:
        return spec.model

    def check(
        self, database: Database, settings: Settings, spec: ImportanceSpec, table: Table
    ) -> Accepted[ImportanceSpec]:
        return Accepted(spec, _planned(database, settings, spec, table).warnings)

    def run(self, work: Work, spec: ImportanceSpec) -> Report:
        plan = _planned(work.database, work.settings, spec, work.open_table(spec.dataset))
        found = dict(measure_importance(plan, work.budget))
        return Report(
            VersionImportance(model=spec.model, version=spec.version, **found), plan.warnings
        )


def _planned(
    database: Database, settings: Settings, spec: ImportanceSpec, table: Table
) -> ImportancePlan:
    _, stored = read_version(database, spec.model, spec.version)
    return plan_importance(load_pipeline(stored), table, spec, settings)
