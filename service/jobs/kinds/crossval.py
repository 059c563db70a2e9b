"""Scoring a learner on held-out folds."""

from typing import Any

from service.datasets.store import read_table
from service.jobs.kinds.interface import Accepted, JobKind, Report, Route, Work
from service.jobs.kinds.searching import EXAMPLE_DATA, Spec, shared_runner
from service.settings import Settings
from service.storage.database import Database
from svmd_core.choices.given import check_given
from svmd_core.selection.plan import CrossValidationPlan
from svmd_core.selection.request import CvSpec
from svmd_core.selection.results import CvResult
from svmd_core.versions.automatic import prepare
from svmd_core.versions.training import CheckedRequest, check_request, validate

_EXAMPLES: dict[str, Any] = {
    "fruit": EXAMPLE_DATA | {"cv": {"folds": 4, "metric": "f1"}, "positive": "plum"},
    "grid": EXAMPLE_DATA | {"cv": {"folds": 4, "grid": {"kernel": ["linear", "rbf"]}}},
}


class CrossValidate(JobKind[Spec]):
    name = "crossval"
    route = Route(
        "/crossval",
        "crossval",
        "Score a learner on held-out folds. No model is stored.",
        Spec,
        _EXAMPLES,
    )
    spec = Spec
    result = CvResult

    def check(self, database: Database, settings: Settings, spec: Spec) -> Accepted[Spec]:
        if spec.auto:
            check_given(spec, read_table(database, spec.dataset), settings)
            return Accepted(spec, [])
        checked = _checked(database, settings, spec)
        return Accepted(checked.settled(spec), checked.warnings)

    def run(self, work: Work, spec: Spec) -> Report:
        table = read_table(work.database, spec.dataset)
        checked, budget = prepare(_with_folds(spec), table, work.settings, work.budget)
        return Report(*validate(checked, budget, shared_runner(work, checked)))

    def search_of(self, work: Work, spec: Spec) -> CrossValidationPlan | None:
        return _checked(work.database, work.settings, spec).cv_plan


def _checked(database: Database, settings: Settings, spec: Spec) -> CheckedRequest:
    return check_request(_with_folds(spec), read_table(database, spec.dataset), settings)


def _with_folds(spec: Spec) -> Spec:
    return spec.model_copy(update={"cv": spec.cv or CvSpec()})
