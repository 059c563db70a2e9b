"""Models whose answers hardly vary: a class that is never given, or one answer for all rows."""

import numpy as np

from solver.arrays import Floats
from svmd_core.errors import ProblemError, listed, quoted
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.plan import TrainingPlan
from svmd_core.selection.checks.samples import across_targets
from svmd_core.selection.cross_validation import OutOfFold

_FIRST_ROWS, _MOST_ROWS = 128, 4096
_SIZEABLE_FOLD = 20
_FLAT_SPREAD, _FLAT_RANGE = 0.05, 0.5
"""Of the predictions, as shares of the target's spread."""


def warn_of_held_out_answers(plan: TrainingPlan, held_out: OutOfFold) -> list[Notice]:
    outcome, first = held_out.outcome, np.flatnonzero(held_out.fold == 0)
    if plan.target.task == "regression" and len(first) >= _SIZEABLE_FOLD:
        # Each fold's constant is another one, so together they would seem to vary.
        return _warnings(plan, outcome.truth[first], outcome.predicted[first], "one held-out fold")
    return _warnings(plan, outcome.truth, outcome.predicted, "the held-out rows")


def warn_of_training_answers(plan: TrainingPlan, pipeline: Pipeline) -> list[Notice]:
    """A few rows clear nearly every model. Only a suspect is tried on more."""
    examples, warnings = plan.examples, []
    # Many classes mean very many machines, each with a value for every row.
    room = max(_FIRST_ROWS, 2**23 // pipeline.model.n_outputs)
    for size in (_FIRST_ROWS, min(_MOST_ROWS, room)):
        which = across_targets(plan.target, examples.y, size, at_random=0.5)
        rows = "the training rows"
        if len(which) < len(examples.y):
            rows = f"a sample of {len(which)} training rows"
        try:
            predicted = pipeline.predict(pipeline.decision(examples.inputs.take(which)))
        except ProblemError:  # An answer that overflows is refused when it is asked for.
            return []
        warnings = _warnings(plan, examples.y[which], predicted, rows)
        if not warnings or len(which) == len(examples.y):
            break
    return warnings


def _warnings(plan: TrainingPlan, truth: Floats, predicted: Floats, rows: str) -> list[Notice]:
    target = plan.target
    if target.task == "regression":
        return _warn_of_flat_values(plan, truth, predicted, rows)
    given, warnings = np.unique(predicted), []
    # A one-class model that flags none of its own rows may be just what was wanted.
    expected = [0, 1] if 0 in truth else [1]
    never = np.setdiff1d(expected if target.task == "one_class" else truth, given)
    if not len(never):
        return []
    if target.task == "one_class":
        remedy = "lower `nu` or gamma" if 1 in never else "raise `nu`"
    else:
        remedy = f"try {plan.learner.imbalance_remedy or 'a search'}, or more such rows"
    labels = [target.scored_classes[int(code)] for code in never]
    subject = f"Classes {listed(labels)} are" if len(labels) > 1 else f"Class {listed(labels)} is"
    message = f"{subject} never predicted for {rows}; {remedy}."
    warnings.append(notice(WarningCode.CLASS_NEVER_PREDICTED, message))
    if len(given) == 1:
        only = quoted(target.scored_classes[int(given[0])])
        remedy = remedy if target.task == "one_class" else _remedy(plan)
        message = f"For {rows}, the model always answers {only}; {remedy}."
        warnings.append(notice(WarningCode.CONSTANT_MODEL, message))
    return warnings


def _warn_of_flat_values(
    plan: TrainingPlan, truth: Floats, predicted: Floats, rows: str
) -> list[Notice]:
    # The quartiles ignore a few huge targets, which an SVM rightly does not follow.
    between_quartiles = float(np.ptp(np.quantile(truth, [0.25, 0.75]))) / 1.35
    spread = min(float(truth.std()), between_quartiles or np.inf)
    if np.ptp(predicted) >= _FLAT_RANGE * spread or predicted.std() >= _FLAT_SPREAD * spread:
        return []
    message = (
        f"For {rows}, the model answers all but the same: from {predicted.min():.6g} to "
        f"{predicted.max():.6g}, while the target goes from {truth.min():.6g} to "
        f"{truth.max():.6g}; {_remedy(plan)}."
    )
    return [notice(WarningCode.CONSTANT_MODEL, message)]


def _remedy(plan: TrainingPlan) -> str:
    if plan.preprocessing.scale == "none":
        return "set `preprocess.scale` to standard"
    if plan.target.task == "regression" and not plan.scale_target:
        return "set `preprocess.scale_target` to true"
    return 'search with `cv.grid` "auto", or add columns that tell more'
