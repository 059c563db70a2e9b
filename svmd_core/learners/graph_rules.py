"""From decision values to probabilities and classes, as a graph.

Each function follows its namesake in the solver's `prediction`, `multiclass` or `libsvm_rules`.
"""

from collections.abc import Sequence

import numpy as np

import solver
from solver.arrays import Floats, Ints
from svmd_core.graph import Tensor

_LEAST_PAIRWISE, _LEAST_PAIRWISE_OF_LIBSVM = 1e-12, 1e-7


def class_codes(model: solver.Model, decision: Tensor, probability: Tensor | None) -> Tensor:
    """Positions in the target's classes: (rows,)."""
    rules = model.libsvm
    if model.scheme == "one_class":
        return (decision > 0 if rules else decision >= 0).cast(np.int64).op("Squeeze", [1])
    if rules and probability is not None:
        return _first_largest(probability, rules.order)
    if rules:
        return _first_largest(_votes(decision, np.argsort(rules.order)), rules.order)
    if probability is not None:
        return (probability * np.array(model.class_weight or 1, np.float64)).argmax()
    return decision.argmax() if model.scheme == "ovr" else vote(decision, model.n_classes)


def vote(decision: Tensor, n_classes: int) -> Tensor:
    """The class with the most votes; among those, the one with the largest summed decision."""
    votes = _votes(decision, -np.arange(n_classes))
    sums = _in_favour(decision, n_classes).sum(axis=2).op("Squeeze", [2])
    return (votes >= votes.max()).choose(sums, -np.inf).argmax()


def _votes(decision: Tensor, ranks: Ints) -> Tensor:
    """Each class's votes. A decision value of 0 is for the class of the higher rank."""
    favour = _in_favour(decision, len(ranks))
    wins = (favour > 0).op("Or", (favour >= 0).op("And", ranks[:, np.newaxis] > ranks))
    return wins.cast().sum(axis=2).op("Squeeze", [2])


def _in_favour(decision: Tensor, n_classes: int) -> Tensor:
    """The decision value for class i against class j: (rows, i, j)."""
    return _by_pair(decision, decision * -1, np.arange(n_classes))


def _by_pair(for_later: Tensor, for_earlier: Tensor, places: Ints) -> Tensor:
    """Each machine's two values as a square with 0 on its diagonal, and class c at `places[c]`."""
    earlier, later = (places[codes] for codes in np.triu_indices(len(places), 1))
    positions = np.full((len(places), len(places)), 2 * len(later))
    positions[later, earlier], positions[earlier, later] = np.arange(2 * len(later)).reshape(2, -1)
    return for_later.graph.join([for_later, for_earlier]).op("Pad", [0, 0, 0, 1]).take(positions)


def _first_largest(scores: Tensor, order: Sequence[int]) -> Tensor:
    return scores.graph.tensor(order).take(scores.take(order).argmax(), axis=0)


def log_odds(machines: Sequence[solver.Machine], decision: Tensor) -> Tensor:
    sigmoids = [machine.calibration for machine in machines if machine.calibration]
    slopes = np.array([each.slope for each in sigmoids], np.float64)
    return decision * slopes + np.array([each.intercept for each in sigmoids], np.float64)


def probabilities(model: solver.Model, odds: Tensor) -> Tensor:
    """From each machine's `log_odds`: (rows, classes)."""
    positive = odds.op("Sigmoid")
    if model.libsvm and model.n_classes > 2:
        return iterate_coupling(positive, model.libsvm.order)
    if model.n_classes == 2:
        positive = _clipped(positive, _LEAST_PAIRWISE_OF_LIBSVM) if model.libsvm else positive
        return odds.graph.join([1 - positive, positive])
    positive = _clipped(positive, _LEAST_PAIRWISE)
    shares = positive if model.scheme == "ovr" else _couple(positive, model.n_classes)
    return shares / shares.sum()


def inlier_probability(rules: solver.LibsvmRules, decision: Tensor) -> Tensor:
    marks = np.array(rules.density_marks, np.float64)
    steps = rules.inlier_probability(np.append(-np.inf, marks)[:, np.newaxis])
    n_passed = (decision >= marks).cast(np.int64).op("ReduceSum", [1], keepdims=0)
    return decision.graph.tensor(steps).take(n_passed, axis=0)


def _clipped(probability: Tensor, least: float) -> Tensor:
    return probability.op("Max", least).op("Min", 1 - least)


def _quadratic_form(pairwise: Tensor, places: Ints) -> Tensor:
    """Wu, Lin and Weng's Q: (rows, classes, classes)."""
    r = _by_pair(pairwise, 1 - pairwise, places)
    return (r * r).sum() * np.eye(len(places)) - r * r.op("Transpose", perm=[0, 2, 1])


def _couple(pairwise: Tensor, n_classes: int) -> Tensor:
    """Solves (Q + 1)p = 1 by Gauss and Jordan. A positive definite matrix needs no pivoting."""
    graph = pairwise.graph
    identity = graph.tensor(np.eye(n_classes))

    def eliminate(at: Tensor, system: Tensor) -> list[Tensor]:
        line = system.take(at)
        line = line / line.take(at, axis=2)
        return [system - (system.take(at, axis=2) - identity.take(at)) * line]

    q = _quadratic_form(pairwise, np.arange(n_classes))
    [solved] = graph.repeat(n_classes, eliminate, q.op("Pad", [0, 0, 0, 0, 0, 1]) + 1)
    return solved.take(np.array(n_classes), axis=2).op("Max", 0)


def iterate_coupling(pairwise: Tensor, order: Sequence[int]) -> Tensor:
    """LIBSVM's coordinate steps. Each row stops where LIBSVM stops, short of the optimum."""
    graph, n_classes, places = pairwise.graph, len(order), np.argsort(order)
    identity, tolerance = graph.tensor(np.eye(n_classes)), 0.005 / n_classes
    q = _quadratic_form(_clipped(pairwise, _LEAST_PAIRWISE_OF_LIBSVM), places)

    def is_unsettled(p: Tensor) -> Tensor:
        qp = p @ q
        return (qp - (p * qp).sum(axis=2)).op("Abs").max(axis=2) >= tolerance

    def step_along(at: Tensor, p: Tensor, qp: Tensor) -> list[Tensor]:
        line = q.take(at)
        step = ((p * qp).sum(axis=2) - qp.take(at, axis=2)) / line.take(at, axis=2)
        return [(p + step * identity.take(at, 0)) / (step + 1), (qp + step * line) / (step + 1)]

    def sweep(_: Tensor, p: Tensor) -> list[Tensor]:
        return [is_unsettled(p).choose(graph.repeat(n_classes, step_along, p, p @ q)[0], p)]

    def any_unsettled(p: Tensor) -> Tensor:
        return is_unsettled(p).cast().op("ReduceSum", keepdims=0).cast(np.bool_)

    even: Floats = np.full(n_classes, 1 / n_classes)
    [p] = graph.repeat(max(100, n_classes), sweep, q.take([0]) * 0 + even, while_=any_unsettled)
    return p.op("Squeeze", [1]).take(places)
