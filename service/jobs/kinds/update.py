"""Letting a stored network go on learning from new rows."""

from service.datasets.contents import sha256_of
from service.jobs.kinds.interface import Accepted, JobKind, JobSpec, Route, Work
from service.models.store import read_version
from service.schemas import EXAMPLE_DATASET_ID, Name, VersionNumber
from service.settings import Settings
from service.storage.database import Database
from svmd_core.learners.options import UpdateOptions
from svmd_core.pipeline.storage_format import load_pipeline
from svmd_core.tables.table import Table
from svmd_core.versions.description import NewVersion, Version
from svmd_core.versions.updating import CheckedUpdate, check_update, update


class UpdateRequest(UpdateOptions, JobSpec):
    """New rows for a network."""


class UpdateSpec(UpdateRequest):
    model: Name
    version: VersionNumber


class UpdateNetwork(JobKind[UpdateSpec]):
    name = "update"
    route = Route(
        "/models/{name}/versions/{version}/update",
        "update_version",
        "Go on training an `rbf_network` on these rows alone, and store it as a new version.",
        UpdateRequest,
        {"fruit": {"dataset": EXAMPLE_DATASET_ID}},
        example_model="fruit-network",
    )
    spec = UpdateSpec
    result = Version

    def model_of(self, spec: UpdateSpec) -> str:
        return spec.model

    def check(
        self, database: Database, settings: Settings, spec: UpdateSpec, table: Table
    ) -> Accepted[UpdateSpec]:
        return Accepted(spec, _checked(database, settings, spec, table).plan.warnings)

    def run(self, work: Work, spec: UpdateSpec) -> NewVersion:
        sha256 = sha256_of(work.database, spec.dataset)
        checked = _checked(work.database, work.settings, spec, work.open_table(spec.dataset))
        return update(checked, work.budget).noting(updated_from=spec.version, sha256=sha256)


def _checked(
    database: Database, settings: Settings, spec: UpdateSpec, table: Table
) -> CheckedUpdate:
    earlier, stored = read_version(database, spec.model, spec.version)
    return check_update(earlier, load_pipeline(stored), spec, table, settings)
