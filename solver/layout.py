"""Which binary machines a learner needs for the data, and whether their problems are feasible."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from solver.arrays import Floats, Ints
from solver.duplicates import Distinct
from solver.errors import InfeasibleNuError, NotSeparableError
from solver.learners import CSVC, Classifier, HardMargin, Learner, NuSVC, OneClass
from solver.model import Scheme


@dataclass(frozen=True)
class Sides:
    """The classes of one machine, as `Machine` states them."""

    positive: int | None = None
    negative: int | None = None

    def select(self, targets: Floats) -> tuple[Ints, Floats]:
        """The machine's rows, and their signs or values."""
        if self.negative is None:
            rows = np.arange(len(targets))
        else:
            rows = np.flatnonzero((targets == self.positive) | (targets == self.negative))
        if self.positive is None:
            return rows, targets
        return rows, np.where(targets[rows] == self.positive, 1.0, -1.0)


@dataclass(frozen=True, eq=False)
class Layout:
    scheme: Scheme
    n_classes: int
    machines: list[Sides]
    class_weight: tuple[float, ...] | None
    row_factors: Floats
    """Each distinct row's class weight."""


def layout_for(learner: Learner, data: Distinct) -> Layout:
    ones = np.ones(len(data.targets))
    if not isinstance(learner, Classifier):
        one_class = isinstance(learner, OneClass)
        return Layout("one_class" if one_class else "regression", 0, [Sides()], None, ones)

    n_classes = int(data.targets.max()) + 1
    scheme = learner.multiclass if n_classes > 2 else "ovo"
    if scheme == "ovo":
        machines = [Sides(later, earlier) for earlier, later in combinations(range(n_classes), 2)]
    else:
        machines = [Sides(code) for code in range(n_classes)]
    class_weight = learner.class_weight if isinstance(learner, CSVC | NuSVC) else None
    factors = np.array(class_weight, float)[data.targets.astype(int)] if class_weight else ones
    return Layout(scheme, n_classes, machines, class_weight, factors)


def check_feasible(learner: Learner, layout: Layout, data: Distinct) -> None:
    if isinstance(learner, HardMargin) and data.contradictory:
        raise NotSeparableError(
            "The classes are not separable, because equal rows have different labels: "
            "use c_svc, which allows margin errors."
        )
    if isinstance(learner, NuSVC):
        class_sizes = np.bincount(data.targets.astype(int), data.weights * layout.row_factors)
        _check_nu(learner.nu, layout.scheme, class_sizes.astype(float))


def _check_nu(nu: float, scheme: Scheme, class_sizes: Floats) -> None:
    """Each side of a machine needs ν/2 of its weight, so the most unbalanced machine limits ν."""
    smallest = class_sizes.min()
    largest_nu = (
        2 * smallest / (smallest + class_sizes.max() if scheme == "ovo" else class_sizes.sum())
    )
    if nu > largest_nu * (1 + 1e-12):
        unit = 10.0 ** (math.floor(math.log10(largest_nu)) - 3)
        raise InfeasibleNuError(
            f"nu = {nu:g} is more than the class sizes allow: "
            f"the largest feasible nu is {math.floor(largest_nu / unit + 1e-9) * unit:.4g}."
        )
