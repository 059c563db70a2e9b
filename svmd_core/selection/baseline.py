"""Guessing: the answers of a model that ignores the features."""

import numpy as np

from solver.arrays import Floats
from svmd_core.pipeline.plan import TrainingPlan
from svmd_core.pipeline.target import Target
from svmd_core.selection.folds import Fold
from svmd_core.selection.metrics.outcome import Forecast, Outcome


def guess(plan: TrainingPlan, fold: Fold) -> Outcome:
    """Answer every held-out row with the training rows' majority class, or their mean."""
    y, weights = plan.examples.y[fold.train], plan.examples.weights[fold.train]
    truth = None if fold.test is None else plan.examples.y[fold.test]
    return guess_from(plan.target, y, weights, truth)


def guess_from(target: Target, y: Floats, weights: Floats | None, truth: Floats | None) -> Outcome:
    """With `truth` None, each of `y` is guessed from the others."""
    shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    scored, own = (y, shares) if truth is None else (truth, np.zeros(len(truth)))
    rest, decision = np.maximum(1 - own, 1e-16), np.zeros(len(scored))
    if target.task == "regression":
        return Outcome(scored, ((shares * y).sum() - own * scored) / rest, decision)

    codes = scored.astype(np.int64)
    sizes = np.bincount(y.astype(np.int64), weights, minlength=max(2, codes.max() + 1))
    first, second = np.argsort(-sizes, kind="stable")[:2]
    answers = np.full(len(scored), float(first))
    if truth is None:
        # Without the row itself, its class may no longer be the largest.
        left = sizes[first] - (1 if weights is None else weights) * (y == first)
        answers[(left < sizes[second]) | ((left == sizes[second]) & (second < first))] = second
    priors = sizes / sizes.sum()
    of_truth = (priors[codes] - own) / rest
    of_others = ((priors**2).sum() - priors[codes] ** 2) / rest**2
    return Outcome(scored, answers, decision, Forecast(of_truth, (1 - of_truth) ** 2 + of_others))
