"""One-vs-one machines as scikit-learn presents them.

Both libraries list the pairs as (0, 1), (0, 2) … (1, 2) …. The solver's positive class is the later
one of a pair. scikit-learn's is the later one with two classes, and the earlier one with more.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np

from solver import Calibration, Fit, Machine, Model
from solver.arrays import Bools, Floats, Ints

_CERTAIN = Calibration(slope=100.0, intercept=0.0)


def sorted_by_class(model: Model, codes: Ints) -> Model:
    """The same model with its support vectors grouped by class. `codes` has each row's class."""
    order = np.argsort(codes[model.support_rows], kind="stable")
    new_position = np.empty_like(order)
    new_position[order] = np.arange(len(order))
    return replace(
        model,
        support_vectors=model.support_vectors[order],
        support_rows=model.support_rows[order],
        machines=tuple(
            replace(machine, support=new_position[machine.support]) for machine in model.machines
        ),
    )


def with_all_classes(found: Fit, trained: list[int], n_classes: int) -> Fit:
    """Extend a fit on the classes `trained` to all classes, with machines that the others lose.

    Bagging can give every row of a rare class weight 0, and still expects a column for it.
    """
    model, report = found.model, found.report
    pairs = list(combinations(trained, 2))
    machines = dict(zip(pairs, model.machines, strict=True))
    iterations = dict(zip(pairs, report.machine_iterations, strict=True))
    calibration = _CERTAIN if model.machines[0].calibration else None
    empty = np.empty(0, np.int64)

    def machine(earlier: int, later: int) -> Machine:
        if (earlier, later) in machines:
            return replace(machines[earlier, later], positive=later, negative=earlier)
        b = 1.0 if later in trained else -1.0
        return Machine(later, earlier, empty, np.empty(0), empty, b, calibration)

    all_pairs = list(combinations(range(n_classes), 2))
    return Fit(
        replace(
            model,
            n_classes=n_classes,
            machines=tuple(machine(*pair) for pair in all_pairs),
            class_weight=None,
        ),
        replace(report, machine_iterations=tuple(iterations.get(pair, 0) for pair in all_pairs)),
    )


def dual_coefficients(model: Model) -> Floats:
    """Signed alphas, with a row for each opponent of a support vector's class, in class order."""
    coefficients = np.zeros((model.n_classes - 1, len(model.support_rows)))
    pairs = combinations(range(model.n_classes), 2)
    for (earlier, later), machine in zip(pairs, model.machines, strict=True):
        rows = np.where(machine.signs > 0, earlier, later - 1)
        coefficients[rows, machine.support] = machine.alphas * machine.signs
    return coefficients


def most_voted(decision: Floats, n_classes: int) -> Ints:
    """The first class with the most votes. A decision value of 0 votes for the later class."""
    later_wins = decision >= 0
    return np.asarray(_sum_by_class(~later_wins, later_wins, n_classes).argmax(axis=1))


def class_scores(decision: Floats, n_classes: int) -> Floats:
    """Each class's votes + s / 3(|s| + 1), where s sums the decision values in its favour.

    The second term stays within ±⅓, so it breaks ties and never outweighs a vote. Here
    scikit-learn counts a decision value of 0 for the earlier class.
    """
    later_wins = decision > 0
    votes = _sum_by_class(~later_wins, later_wins, n_classes)
    sums = _sum_by_class(-decision, decision, n_classes)
    return np.asarray(votes + sums / (3 * (np.abs(sums) + 1)))


def _sum_by_class(for_earlier: Floats | Bools, for_later: Floats | Bools, n_classes: int) -> Floats:
    """Add up what each pair gives to its two classes: (rows, pairs) to (rows, classes)."""
    sums, start = np.zeros((len(for_later), n_classes)), 0
    for earlier in range(n_classes - 1):
        pairs = slice(start, start + n_classes - 1 - earlier)
        sums[:, earlier] += for_earlier[:, pairs].sum(axis=1)
        sums[:, earlier + 1 :] += for_later[:, pairs]
        start = pairs.stop
    return sums
