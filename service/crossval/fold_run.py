"""One fold: fit on its training rows, predict its test rows."""

from dataclasses import dataclass

import numpy as np

from service.crossval.folds import Fold
from service.crossval.metrics import Outcome
from service.notices import Notice
from service.training.budget import Budget
from service.training.fitting import train
from service.training.plan import Plan


@dataclass(frozen=True, eq=False)
class FoldRun:
    outcome: Outcome
    converged: bool
    warnings: list[Notice]


def run_fold(plan: Plan, fold: Fold, budget: Budget) -> FoldRun:
    classifies = plan.target.task == "classification"
    present = np.unique(plan.examples.y[fold.train])
    if classifies and len(present) == 1:
        return FoldRun(guess(plan, fold), converged=True, warnings=[])
    trained = train(plan, plan.examples.take(fold.train), budget)
    test = plan.examples.take(fold.test)
    decision = trained.pipeline.decision(test.x)
    predicted = trained.pipeline.predict(decision)
    if classifies:
        # The fold's model numbers only the classes that it saw.
        predicted = present[predicted.astype(np.int64)]
    outcome = Outcome(test.y, predicted, decision[:, 0])
    return FoldRun(outcome, trained.report.converged, trained.warnings)


def guess(plan: Plan, fold: Fold) -> Outcome:
    """Answer every test row with the training rows' majority class, or their mean."""
    y, weights = plan.examples.y[fold.train], plan.examples.weights[fold.train]
    if plan.target.task == "regression":
        answer = float(weights / weights.sum() @ y)
    else:
        answer = float(np.bincount(y.astype(np.int64), weights).argmax())
    n_rows = len(fold.test)
    return Outcome(plan.examples.y[fold.test], np.full(n_rows, answer), np.zeros(n_rows))
