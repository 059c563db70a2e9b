"""Scoring a learner on held-out folds."""

from typing import Any

from service.datasets.store import read_table
from service.jobs.kinds.interface import JobKind, Report, Route, Work
from service.jobs.kinds.searching import EXAMPLE_DATA, Spec, shared_runner
from service.settings import Settings
from service.storage.database import Database
from svmd_core.notices import Notice
from svmd_core.selection.plan import CrossValidationPlan
from svmd_core.selection.request import CvSpec
from svmd_core.selection.results import CvResult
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

    def check(self, database: Database, settings: Settings, spec: Spec) -> list[Notice]:
        return _checked(database, settings, spec).warnings

    def run(self, work: Work, spec: Spec) -> Report:
        checked = _checked(work.database, work.settings, spec)
        return Report(*validate(checked, work.budget, shared_runner(work, checked)))

    def search_of(self, work: Work, spec: Spec) -> CrossValidationPlan | None:
        return _checked(work.database, work.settings, spec).cv_plan


def _checked(database: Database, settings: Settings, spec: Spec) -> CheckedRequest:
    with_folds = spec.model_copy(update={"cv": spec.cv or CvSpec()})
    return check_request(with_folds, read_table(database, spec.dataset), settings)
