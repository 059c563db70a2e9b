"""Training a new version of a model."""

from typing import Any, Self

from pydantic import Field, model_validator

from service.datasets.contents import sha256_of
from service.errors import ServiceCode
from service.jobs.kinds.interface import Accepted, JobKind, Route, Work
from service.jobs.kinds.memory import require_memory
from service.jobs.kinds.searching import EXAMPLE_DATA, Spec, shared_runner
from service.models.store import read_version
from service.schemas import Name, VersionNumber
from service.settings import Settings
from service.storage.database import Database
from svmd_core.choices.given import check_given
from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.plan import TrainingPlan
from svmd_core.pipeline.storage_format import load_pipeline
from svmd_core.pipeline.warm_start import WarmStart, require_warm_start, warm_start
from svmd_core.selection.plan import CrossValidationPlan
from svmd_core.tables.table import Table
from svmd_core.versions.automatic import prepare
from svmd_core.versions.description import NewVersion, Version
from svmd_core.versions.training import check_request, train

_LEARNER = {"type": "c_svc", "C": 10, "kernel": {"type": "rbf", "gamma": 0.5}, "probability": True}
_EXAMPLES: dict[str, Any] = {
    "defaults": EXAMPLE_DATA | {"model": "fruit"},
    "auto": EXAMPLE_DATA | {"model": "fruit", "auto": True},
    "explicit": EXAMPLE_DATA | {"model": "fruit", "learner": _LEARNER, "cv": {"folds": 4}},
    "network": EXAMPLE_DATA | {"model": "fruit-network", "learner": {"type": "rbf_network"}},
    "tuned": EXAMPLE_DATA | {"model": "fruit", "cv": {"folds": 4, "grid": "auto"}},
}


class TrainSpec(Spec):
    model: Name
    warm_start: VersionNumber | None = Field(
        default=None, description="Start from the alphas of this version of `model`."
    )

    @model_validator(mode="after")
    def _only_an_svm_starts_warm(self) -> Self:
        if self.warm_start is not None and not self.learner.starts_warm:
            raise ValueError("`warm_start` is for SVMs; a network goes on learning by `…/update`")
        return self


class Train(JobKind[TrainSpec]):
    name = "train"
    route = Route(
        "/jobs", "train", "Train and store a new version of `model`.", TrainSpec, _EXAMPLES
    )
    spec = TrainSpec
    result = Version

    def model_of(self, spec: TrainSpec) -> str:
        return spec.model

    def check(
        self, database: Database, settings: Settings, spec: TrainSpec, table: Table
    ) -> Accepted[TrainSpec]:
        if spec.auto:
            check_given(spec, table, settings)
            _earlier_pipeline(database, spec, None)
            return Accepted(spec, [])
        checked = check_request(spec, table, settings)
        _earlier_pipeline(database, spec, checked.plan)
        require_memory(checked, settings, fits_all_rows=True)
        return Accepted(checked.settled(spec), checked.warnings)

    def run(self, work: Work, spec: TrainSpec) -> NewVersion:
        sha256 = sha256_of(work.database, spec.dataset)
        table = work.open_table(spec.dataset)
        checked, budget = prepare(spec, table, work.settings, work.budget)
        if spec.auto:
            require_memory(checked, work.settings, fits_all_rows=True)
        try:
            earlier = _earlier_pipeline(work.database, spec, checked.plan)
            start = warm_start(earlier, table, checked.plan) if earlier else None
        except ProblemError as error:
            # The version was deleted after the job was accepted, or its columns have other types.
            start = WarmStart.cold(error)
        version = train(checked, budget, shared_runner(work, checked), start)
        return version.noting(warm_start=spec.warm_start, sha256=sha256)

    def search_of(self, work: Work, spec: TrainSpec) -> CrossValidationPlan | None:
        return check_request(spec, work.open_table(spec.dataset), work.settings).cv_plan


def _earlier_pipeline(
    database: Database, spec: TrainSpec, plan: TrainingPlan | None
) -> Pipeline | None:
    """The version that `warm_start` names. Raises if it cannot start this plan."""
    if spec.warm_start is None:
        return None
    subject = f"`warm_start` names version {spec.warm_start} of {quoted(spec.model)}"
    try:
        _, stored = read_version(database, spec.model, spec.warm_start)
    except ProblemError as error:
        if error.code != ServiceCode.VERSION_NOT_FOUND:
            raise
        raise ProblemError(
            Code.INVALID_REQUEST, f"{subject}, which does not exist; name another, or remove it."
        ) from error
    earlier = load_pipeline(stored)
    if plan is not None:
        require_warm_start(earlier, plan, subject)
    return earlier
