"""Platt scaling: a sigmoid from decision values to probabilities, fitted on inner folds."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit

from solver.arrays import Floats
from solver.duplicates import Distinct
from solver.formulations import Problem, Solution, c_svc
from solver.model import Calibration, worst_stop
from solver.progress import Progress
from solver.threads import Team

N_FOLDS = 5


def held_out_weights(data: Distinct, seed: int) -> Floats:
    """The weight that each stratified fold holds out of each distinct row: (folds, rows).

    The original rows are assigned to folds, not the distinct ones. If all copies of a row were
    held out while its copies with another label stayed in, the fold would predict the opposite.
    """
    row_of = np.repeat(np.arange(len(data.weights)), np.diff(data.starts))
    dealt = np.lexsort((np.random.default_rng(seed).random(len(row_of)), data.targets[row_of]))
    held = np.zeros((N_FOLDS, len(data.weights)))
    np.add.at(held, (np.arange(len(dealt)) % N_FOLDS, row_of[dealt]), data.member_weights[dealt])
    return held


def calibrated(problem: Problem, solution: Solution, held: Floats, team: Team) -> Solution:
    """`solution` with its sigmoid. It counts as converged only if its inner fits did too.

    Class weights shape the machine but not the sigmoid, so probabilities keep the true priors.
    """
    decision = solution.point.k_beta + solution.b
    if not all(held[:, problem.y == sign].any(axis=1).all() for sign in (1, -1)):
        # A class is too small to be in every fold, so fit the sigmoid on the training rows.
        return replace(solution, calibration=fit_sigmoid(decision, problem.y, problem.weights))

    progress = Progress(problem.watch.progress, N_FOLDS)

    def refit(fold: int) -> Solution:
        weights = np.delete(held, fold, axis=0).sum(axis=0)
        watch = replace(problem.watch, progress=partial(progress.update, fold))
        # With C raised to make up for the missing rows, decision values keep their scale.
        scale = problem.weights.sum() / weights.sum()
        guess = solution.point.scaled(scale)
        solved = c_svc(replace(problem, weights=weights, watch=watch), solution.C * scale, guess)
        watch.progress(1.0)
        return solved

    refits = team.map(refit, range(N_FOLDS))
    # At a small C, one extra row on either side moves b from −1 to 1, which is far more than w·x
    # varies. So each fold keeps its w, and takes the b that gives the machine's mean decision.
    fold_decisions = np.array([refit.point.k_beta for refit in refits])
    fold_decisions += np.average(decision - fold_decisions, axis=1, weights=problem.weights)[
        :, None
    ]
    folds, rows = np.nonzero(held)
    sigmoid = fit_sigmoid(fold_decisions[folds, rows], problem.y[rows], held[folds, rows])
    stop = worst_stop(each.stop for each in (solution, *refits))
    return replace(solution, calibration=sigmoid, stop=stop)


def fit_sigmoid(decision: Floats, y: Floats, weights: Floats) -> Calibration:
    """Weighted maximum likelihood by damped Newton steps, with a slope that is never negative.

    The targets are Platt's, (n₊ + 1)/(n₊ + 2) and 1/(n₋ + 2), which keep the slope finite.
    """
    n_positive, n_negative = (max(weights[side].sum(), side.sum()) for side in (y > 0, y < 0))
    targets = np.where(y > 0, (n_positive + 1) / (n_positive + 2), 1 / (n_negative + 2))
    share = weights / weights.sum()
    prior = (share * targets).sum()
    flat = Calibration(0.0, float(np.log(prior / (1 - prior))))
    centre, spread = decision.mean(), decision.std()
    if spread <= 1e-10 * max(1.0, abs(centre)):
        return flat
    design = np.array([(decision - centre) / spread, np.ones(len(y))])

    def loss(line: Floats) -> float:
        z = line[0] * design[0] + line[1]
        return float((share * (np.logaddexp(0, z) - targets * z)).sum())

    line = np.array([0.0, flat.intercept])
    for _ in range(100):
        p = expit(line[0] * design[0] + line[1])
        gradient = np.einsum("in,n->i", design, share * (p - targets))
        hessian = np.einsum("in,jn->ij", design * (share * p * (1 - p)), design)
        step = np.linalg.solve(hessian + 1e-12 * np.eye(2), gradient)
        if gradient @ step < 1e-14:
            break
        current = loss(line)
        while loss(line - step) > current:
            step /= 2
        line -= step
    if line[0] <= 0:
        return flat
    return Calibration(float(line[0] / spread), float(line[1] - line[0] * centre / spread))
