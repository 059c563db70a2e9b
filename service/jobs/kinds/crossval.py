"""Scoring a learner on held-out folds."""

from typing import Any

from service.jobs.kinds.interface import Accepted, JobKind, Report, Route, Work
from service.jobs.kinds.memory import require_memory
from service.jobs.kinds.searching import EXAMPLE_DATA, Spec, shared_runner
from service.settings import Settings
from service.storage.database import Database
from svmd_core.choices.given import check_given
from svmd_core.selection.plan import CrossValidationPlan
from svmd_core.selection.request import CvSpec
from svmd_core.selection.results import CvResult
from svmd_core.tables.table import Table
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

    def check(
        self, database: Database, settings: Settings, spec: Spec, table: Table
    ) -> Accepted[Spec]:
        if spec.auto:
            check_given(spec, table, settings)
            return Accepted(spec, [])
        checked = _checked(spec, table, settings)
        require_memory(checked, settings, fits_all_rows=False)
        return Accepted(checked.settled(spec), checked.warnings)

    def run(self, work: Work, spec: Spec) -> Report:
        table = work.open_table(spec.dataset)
        checked, budget = prepare(_with_folds(spec), table, work.settings, work.budget)
        if spec.auto:
            require_memory(checked, work.settings, fits_all_rows=False)
        return Report(*validate(checked, budget, shared_runner(work, checked)))

    def search_of(self, work: Work, spec: Spec) -> CrossValidationPlan | None:
        return _checked(spec, work.open_table(spec.dataset), work.settings).cv_plan


def _checked(spec: Spec, table: Table, settings: Settings) -> CheckedRequest:
    return check_request(_with_folds(spec), table, settings)


def _with_folds(spec: Spec) -> Spec:
    return spec.model_copy(update={"cv": spec.cv or CvSpec()})
