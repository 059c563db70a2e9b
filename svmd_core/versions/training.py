"""From a request and a table to scores, or to a described model."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from svmd_core.budget import Budget
from svmd_core.learners.options import Params
from svmd_core.limits import Limits
from svmd_core.notices import Notice, WarningCode
from svmd_core.pipeline.fitting import TrainedPipeline, fit_pipeline
from svmd_core.pipeline.intervals import residuals_of
from svmd_core.pipeline.plan import TrainingPlan, plan_training
from svmd_core.pipeline.warm_start import WarmStart
from svmd_core.selection.checks.leaks import warn_of_telling_feature
from svmd_core.selection.checks.review import review
from svmd_core.selection.cross_validation import CrossValidation, cross_validate
from svmd_core.selection.parts import run_in_turn
from svmd_core.selection.plan import CrossValidationPlan, plan_cross_validation
from svmd_core.selection.predictions import HeldOutPredictions
from svmd_core.selection.request import CvSpec, TrainingRequest
from svmd_core.selection.results import CvResult
from svmd_core.selection.search import Runner, Trials
from svmd_core.selection.settlement import Settlement
from svmd_core.selection.threshold_goal import ThresholdGoal
from svmd_core.selection.thresholding import apply_threshold, check_threshold, warn_of_final_model
from svmd_core.selection.thresholds import require_two_classes, threshold_warnings
from svmd_core.tables.table import Table
from svmd_core.versions.description import NewVersion, Preprocess
from svmd_core.versions.summarising import with_training_summary

R = TypeVar("R", bound=TrainingRequest)

_FINAL_FIT_IN_FOLDS = 1.5
_WELL_FOUND = 0.75
"""The out-of-fold recall from which a rare class is no cause for a warning."""


@dataclass(frozen=True, eq=False)
class CheckedRequest:
    """A request that has passed every check that needs no training."""

    request: TrainingRequest
    table: Table
    plan: TrainingPlan
    cv_plan: CrossValidationPlan | None
    trials: Trials | None = None
    settlement: Settlement = field(default_factory=Settlement)

    @property
    def warnings(self) -> list[Notice]:
        return self.plan.warnings + (self.cv_plan.warnings if self.cv_plan else [])

    def settled(self, request: R) -> R:
        """The request as it must be stored, since a stored one spells out every default."""
        learner = request.learner.for_text() if self.plan.encoder.has_text else request.learner
        return request.model_copy(update={"learner": learner})


def check_request(request: TrainingRequest, table: Table, limits: Limits) -> CheckedRequest:
    if request.threshold is not None:
        return _check_with_threshold(request, request.threshold, table, limits)
    if request.cv is None:
        return CheckedRequest(request, table, plan_training(request, table, limits), None)
    plan = plan_training(request, table, limits, request.cv.grouping_columns().values())
    cv_plan = plan_cross_validation(request.cv, plan, table, limits)
    return CheckedRequest(request, table, plan, cv_plan)


def _check_with_threshold(
    request: TrainingRequest, goal: ThresholdGoal, table: Table, limits: Limits
) -> CheckedRequest:
    cv = request.cv or CvSpec()
    plan = plan_training(request, table, limits, cv.grouping_columns().values())
    require_two_classes(plan.target)
    # The threshold is the remedy for a rare class.
    kept = [each for each in plan.warnings if each.code != WarningCode.IMBALANCED_CLASSES]
    plan = replace(plan, warnings=kept)
    check_threshold(cv_plan := plan_cross_validation(cv, plan, table, limits, goal.metric))
    return CheckedRequest(request, table, plan, cv_plan)


def score(
    checked: CheckedRequest, budget: Budget, runner: Runner | None = None
) -> tuple[CvResult, list[Notice]]:
    """`validate`, for a caller that does not need each row's answer."""
    result, warnings, _ = validate(checked, budget, runner)
    return result, warnings


def validate(
    checked: CheckedRequest, budget: Budget, runner: Runner | None = None
) -> tuple[CvResult, list[Notice], HeldOutPredictions]:
    """Cross-validate a request that has `cv`. By default every part runs in this process."""
    assert checked.cv_plan is not None
    runner = runner or partial(run_in_turn, checked.cv_plan)
    budget = budget.limited_to(checked.request.time_limit)
    validation = cross_validate(checked.cv_plan, runner, budget, checked.trials)
    result, warnings = _report(validation, checked.request)
    winner = checked.plan.with_params(result.best.params)
    warnings += review(winner, checked.table, validation, None)
    warnings += warn_of_telling_feature(winner, checked.table)
    result = result.model_copy(update=dict(checked.settlement))
    return result, _unrefuted(checked.plan, result) + warnings, HeldOutPredictions.of(validation)


def train(
    checked: CheckedRequest,
    budget: Budget,
    runner: Runner | None = None,
    start: WarmStart | None = None,
) -> NewVersion:
    """Fit on all rows: the given learner, or with `cv` the best candidate."""
    plan, cv_plan, start = checked.plan, checked.cv_plan, start or WarmStart()
    budget = budget.limited_to(checked.request.time_limit)
    # The final fit gets the time of one fold, and all that the search leaves.
    n_folds = max(2, len(cv_plan.folds)) if cv_plan else 0
    # Of the progress bar it gets less, since each fold fits every candidate.
    n_fits = n_folds * len(cv_plan.grid or [{}]) * (1 + len(cv_plan.inner)) if cv_plan else 0
    split = budget.stretch(0, n_fits / (n_fits + _FINAL_FIT_IN_FOLDS)).stop
    validation = None
    if cv_plan:
        runner = runner or partial(run_in_turn, cv_plan)
        own = replace(budget.share(0, n_folds, n_folds + 1), stop=split)
        validation = cross_validate(cv_plan, runner, own, checked.trials)
    final = replace(budget, start=split, message="Training")
    telling = warn_of_telling_feature(plan, checked.table)
    # Once the examples are read, the table's own copy of them would only raise the peak of memory.
    plan.examples.read_now()
    checked.table.release()
    final.begin_stage(True)

    def fit(params: Params) -> tuple[TrainingPlan, TrainedPipeline]:
        candidate = plan.with_params(params)
        return candidate, fit_pipeline(candidate, final, start.machines)

    winner, trained = validation.search.refit(fit) if validation else fit({})
    pipeline, cv, of_cv = trained.pipeline, None, list[Notice]()
    if validation:
        cv, of_cv = _report(validation, checked.request)
        if cv.threshold is not None:
            pipeline = replace(pipeline, threshold=cv.threshold.value)
            of_cv += warn_of_final_model(cv.threshold, plan, pipeline)
        if plan.target.task == "regression":
            outcome = validation.out_of_fold().outcome
            pipeline = replace(pipeline, residuals=residuals_of(outcome.truth, outcome.predicted))
    of_cv += review(winner, checked.table, validation, pipeline) + telling
    out_of_fold = validation.out_of_fold() if validation else None
    version = NewVersion.of(
        with_training_summary(pipeline, winner.examples, out_of_fold),
        threshold=cv.threshold if cv else None,
        weight=checked.request.weight,
        learner=trained.learner,
        preprocess=_describe_preprocessing(winner),
        seed=plan.seed,
        n_rows=len(plan.examples.rows),
        training=trained.training,
        cv=cv,
        warnings=[*_unrefuted(plan, cv), *of_cv, *start.warnings, *trained.warnings],
        **dict(checked.settlement),
    )
    return replace(version, held_out=HeldOutPredictions.of(validation) if validation else None)


def _unrefuted(plan: TrainingPlan, cv: CvResult | None) -> list[Notice]:
    """The warnings from before training, less a fear that the held-out rows have disproved."""
    if cv is None or not cv.per_class or min(c.recall for c in cv.per_class) < _WELL_FOUND:
        return plan.warnings
    return [each for each in plan.warnings if each.code != WarningCode.IMBALANCED_CLASSES]


def _report(validation: CrossValidation, request: TrainingRequest) -> tuple[CvResult, list[Notice]]:
    if request.threshold is None:
        return validation.report()
    chosen = apply_threshold(validation.search, request.threshold)
    result, warnings = validation.report()
    warnings += threshold_warnings(chosen, validation.search.cv_plan.plan)
    return result.model_copy(update={"threshold": chosen}), warnings


def _describe_preprocessing(plan: TrainingPlan) -> Preprocess:
    steps = plan.preprocessing
    return Preprocess(
        encode=plan.encode,
        scale=steps.scale,
        scale_target=plan.scale_target,
        select=steps.select if steps.select.k else None,
        pca=steps.pca if steps.pca.components else None,
    )
