"""Training rows, validated and merged once for any number of fits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from solver.arrays import Floats, Ints, Matrix, csr_array
from solver.calibration import calibrated, held_out_weights
from solver.duplicates import merge_duplicates
from solver.formulations import Problem, Solution, solve
from solver.inputs import checked_inputs
from solver.kernels import Precomputed
from solver.layout import Layout, layout_for
from solver.learners import Classifier, Learner, wants_probability
from solver.qp.optimiser import Watch
from solver.qp.program import Point
from solver.threads import Team
from solver.tiles import Tiles, TileSource
from solver.tiles.formulas import formula_of
from solver.tiles.precomputed import PrecomputedTiles
from solver.tiles.rows import rows_for, rows_of


class TrainingSet:
    def __init__(
        self,
        learners: Sequence[Learner],
        x: Matrix,
        y: ArrayLike | None,
        weights: ArrayLike | None,
        team: Team,
        seed: int,
        expired: Callable[[], bool],
    ) -> None:
        self.x, targets, row_weights = checked_inputs(learners, x, y, weights)
        self.team, self._seed = team, seed
        by_class, n_rows = isinstance(learners[0], Classifier), len(targets)
        self._precomputed: Tiles | None = None
        if isinstance(learners[0].kernel, Precomputed):
            # Each row is represented by its position, which spares copying and hashing the matrix.
            positions = rows_of(np.arange(float(n_rows))[:, None], sparse=False)
            self.data = merge_duplicates(positions, targets, row_weights, by_class)
            matrix = self.x if isinstance(self.x, np.ndarray) else self.x.toarray()
            self._precomputed = PrecomputedTiles(matrix, self.data.members, team)
        else:
            # Choose the layout for the narrowest Gaussian, which loses most on sparse rows.
            formulas = (formula_of(learner.kernel) for learner in learners)
            narrowest = max(formulas, key=lambda each: (each.radial, abs(each.factor)))
            rows = rows_for(narrowest, self.x)
            self.data = merge_duplicates(rows, targets, row_weights, by_class)
            self._source = TileSource(self.data.rows, narrowest, team, expired)

    def task(self, learner: Learner) -> "Task":
        tiles = self._precomputed or self._source.tiles(learner.kernel)
        return Task(self, layout_for(learner, self.data), tiles)

    def vectors(self, rows: Ints) -> Matrix:
        """These rows of `x`, as the support vectors of a model."""
        if self._precomputed is None:
            return self.x[rows]
        unit_vectors = (np.ones(len(rows)), rows, np.arange(len(rows) + 1))
        return csr_array(unit_vectors, shape=(len(rows), self.x.shape[1]))

    @cached_property
    def inner_folds(self) -> Floats:
        return held_out_weights(self.data, self._seed)


@dataclass(frozen=True, eq=False)
class Task:
    """The machines of one kernel and one layout."""

    source: TrainingSet
    layout: Layout
    tiles: Tiles

    def problem(self, machine: int, tol: float, watch: Watch, screened: bool = False) -> Problem:
        data = self.source.data
        rows, y = self.layout.machines[machine].select(data.targets)
        factors = self.layout.row_factors[rows]
        return Problem(self.tiles, watch, tol, rows, y, data.weights[rows], factors, screened)

    def solve(self, learner: Learner, problem: Problem, guess: Point | None) -> Solution:
        if not wants_probability(learner):
            return solve(learner, problem, guess)
        # The inner folds take about twice as long as the machine itself.
        first = replace(problem.watch, progress=lambda done: problem.watch.progress(done / 3))
        rest = replace(first, progress=lambda done: problem.watch.progress((1 + 2 * done) / 3))
        solution = solve(learner, replace(problem, watch=first), guess)
        held = self.source.inner_folds[:, problem.rows]
        return calibrated(replace(problem, watch=rest), solution, held, self.source.team)
