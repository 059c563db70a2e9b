"""The training rows as cells, and the problem that each cell solves."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from solver.arrays import Floats, Ints, Matrix
from solver.cells.tree import Tree, grow_regions
from solver.inputs import checked_inputs
from solver.learners import CSVC, Classifier, Learner, NuSVC, OneClass
from solver.subproblems import Division, Subproblem

_OWN_SHARE = 3 / 4
"""Of `max_rows`, the most that a cell's own rows take. The rest is for borrowed rows."""
_BORROWED = 1 / 2
"""The most rows that a cell borrows for each of its own."""
_FAR_SHARE = 1 / 3
"""Of `max_rows`, the least that a one-class cell keeps for a sample of all the other rows."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Validated training rows, each of positive weight."""

    x: Matrix
    y: Floats
    weights: Floats
    n_classes: int
    """0 for regression and one-class."""
    labelled: bool = True

    @classmethod
    def checked(cls, learner: Learner, x: Matrix, y: ArrayLike | None, weights: Floats) -> Self:
        x, targets, weights = checked_inputs([learner], x, y, weights)
        n_classes = int(targets.max()) + 1 if isinstance(learner, Classifier) else 0
        return cls(x, targets, weights, n_classes, not isinstance(learner, OneClass))

    def take(self, rows: Ints) -> Self:
        return replace(self, x=self.x[rows], y=self.y[rows], weights=self.weights[rows])

    def class_sizes(self, rows: Ints | slice = slice(None)) -> Ints:
        return np.bincount(self.y[rows].astype(np.int64), minlength=self.n_classes)


@dataclass(frozen=True, eq=False)
class Partition:
    data: Rows
    tree: Tree
    own: list[Ints]
    """Each cell's rows: those that the tree leads to it."""
    borrowed: list[Ints]
    max_rows: int
    seed: int

    @classmethod
    def of(cls, data: Rows, max_rows: int, seed: int, threads: int = 1) -> Self:
        near_rows = max_rows - (0 if data.labelled else int(_FAR_SHARE * max_rows))
        own_rows = max_rows if len(data.y) <= max_rows else int(_OWN_SHARE * near_rows)
        tree, cells = grow_regions(data.x, own_rows, max_rows // 2, seed, threads)
        borrowed = []
        for cell in cells:
            rows, near = cell.own, cell.neighbours()
            if data.n_classes:
                # A cell never answers a class that its own rows lack.
                near = near[data.class_sizes(rows)[data.y[near].astype(np.int64)] > 0]
            room = min(near_rows - len(rows), int(_BORROWED * len(rows)))
            borrowed.append(near[: max(0, room)].copy())
        return cls(data, tree, [cell.own for cell in cells], borrowed, max_rows, seed)

    @cached_property
    def class_sizes(self) -> Ints:
        """Of each cell's own rows: (cells, classes)."""
        if not self.data.n_classes:
            return np.zeros((len(self.own), 0), np.int64)
        return np.array([self.data.class_sizes(rows) for rows in self.own])

    @cached_property
    def mixed(self) -> list[int]:
        """The cells that need machines: all but those of one class."""
        return np.flatnonzero(np.count_nonzero(self.class_sizes, axis=1) != 1).tolist()

    def absence(self, learner: Learner) -> Floats:
        """The log-odds against each class that a cell lacks; 0 for the others: (cells, classes).

        A class that none of n rows has gets Laplace's odds of 1 in n + 1. They are lowered for a
        class that is rare everywhere, and for one whose class weight would make it win.
        """
        sizes = self.class_sizes
        if not sizes.size:
            return np.zeros(sizes.shape)
        n_rows, totals = sizes.sum(axis=1, keepdims=True), sizes.sum(axis=0)
        handicap = np.log(totals.max() / np.maximum(totals, 1))
        if isinstance(learner, CSVC | NuSVC) and learner.class_weight:
            factors = np.log(learner.class_weight)
            handicap = np.maximum(handicap, factors - factors.min())
        return np.where(sizes > 0, 0.0, np.log1p(n_rows) + handicap)

    def subproblem(self, learner: Learner, cell: int) -> Subproblem:
        rows = np.sort(np.concatenate((self.own[cell], self.borrowed[cell])))
        weights = self.data.weights[rows]
        if not self.data.labelled:
            rows, weights = self._with_far_rows(rows)
        return Subproblem.of(learner, rows, self.data.y[rows], weights)

    def _with_far_rows(self, near: Ints) -> tuple[Ints, Floats]:
        """Add a sample that has the weight of all the other rows.

        Otherwise a one-class cell would call a share ν of its rows outliers, even in the densest
        part of the data. With it, each cell solves a coarser copy of the whole problem.
        """
        drawn, weights = self._shuffled[: self.max_rows], self.data.weights
        far = drawn[~np.isin(drawn, near)][: max(1, self.max_rows - len(near))]
        rows = np.sort(np.concatenate((near, far)))
        factor = (weights.sum() - weights[near].sum()) / weights[far].sum() if len(far) else 1.0
        return rows, weights[rows] * np.where(np.isin(rows, far), max(1.0, factor), 1.0)

    @cached_property
    def _shuffled(self) -> Ints:
        return np.random.default_rng(self.seed).permutation(len(self.data.y))

    def division(self, learner: Learner) -> Division:
        """The subproblems of the `mixed` cells."""
        sizes = [len(self.own[cell]) + len(self.borrowed[cell]) for cell in self.mixed]
        return Division(sizes, lambda at: self.subproblem(learner, self.mixed[at]))
