"""A model's decision values, labels and probabilities, in float64."""

from functools import cached_property

import numpy as np
from scipy.special import expit

from solver.arrays import Floats, Ints, Matrix, csr_array
from solver.errors import KernelOverflowError, SolverError
from solver.inputs import checked_matrix
from solver.kernels import Linear
from solver.model import Model
from solver.multiclass import couple, vote
from solver.simd import aligned_empty
from solver.threads import Team
from solver.tiles.formulas import formula_of
from solver.tiles.loops import kernel_block, kernel_products
from solver.tiles.rows import DENSE_CELL_LIMIT, Rows, rows_for, rows_of

_FEW_ROWS = 4
"""So few rows would leave most lanes empty, so the support vectors take the lanes instead."""


class Predictor:
    """A model laid out for prediction. Safe to share between threads."""

    def __init__(self, model: Model, threads: int = 1) -> None:
        self.model, self._threads = model, threads
        machines = model.machines
        self._b = np.array([machine.b for machine in machines])
        self._coefficients = csr_array(
            (
                np.concatenate([machine.alphas * machine.signs for machine in machines]),
                np.concatenate([machine.support for machine in machines]),
                np.cumsum([0] + [len(machine.support) for machine in machines]),
            ),
            shape=(len(machines), model.support_vectors.shape[0]),
        )
        self._formula = formula_of(model.kernel)
        if isinstance(model.kernel, Linear):
            self._w = (self._coefficients @ model.support_vectors).T
        else:
            self._vectors = rows_for(self._formula, model.support_vectors)
            self._weights = rows_of(self._coefficients.T.tocsr(), sparse=True)

    def decision(self, x: Matrix) -> Floats:
        """f(x) of each machine: (rows, machines)."""
        x = checked_matrix(x)
        n_features = self.model.support_vectors.shape[1]
        if x.shape[1] != n_features:
            raise SolverError(f"The model takes {n_features} features, not {x.shape[1]}.")
        with np.errstate(over="ignore", invalid="ignore"):
            linear = isinstance(self.model.kernel, Linear)
            decision: Floats = (self._from_w(x) if linear else self._from_kernel(x)) + self._b
        if not np.isfinite(decision).all():
            row = np.flatnonzero(~np.isfinite(decision).all(axis=1))[0]
            raise KernelOverflowError(
                f"The kernel overflows on row {row}: its values are far outside the training data."
            )
        return decision

    def predict(self, decision: Floats) -> Ints | Floats:
        """Class codes, regression values, or 1 for an inlier and −1 for an outlier."""
        model = self.model
        if model.scheme == "regression":
            return decision[:, 0]
        if model.scheme == "one_class":
            return np.where(decision[:, 0] >= 0, 1, -1)
        if model.machines[0].calibration:
            scores = self.probability(decision) * np.array(model.class_weight or 1.0)
            return np.asarray(scores.argmax(axis=1))
        if model.scheme == "ovr":
            return np.asarray(decision.argmax(axis=1))
        return vote(np.require(decision, np.float64, ["C", "W"]), model.n_classes)

    def probability(self, decision: Floats) -> Floats:
        """Each class's probability under the training rows' priors: (rows, classes)."""
        slopes, intercepts = self._sigmoids
        positive = expit(slopes * decision + intercepts)
        if self.model.n_classes == 2:
            return np.hstack((1 - positive, positive))
        positive = np.clip(positive, 1e-12, 1 - 1e-12)
        if self.model.scheme == "ovr":
            return np.asarray(positive / positive.sum(axis=1, keepdims=True))
        return couple(positive, self.model.n_classes)

    @cached_property
    def _sigmoids(self) -> Floats:
        sigmoids = [machine.calibration for machine in self.model.machines]
        if None in sigmoids:
            raise SolverError("The model was trained without probability.")
        return np.array([(each.slope, each.intercept) for each in sigmoids if each]).T

    def _from_w(self, x: Matrix) -> Floats:
        product = x @ self._w
        return product if isinstance(product, np.ndarray) else product.toarray()

    def _from_kernel(self, x: Matrix) -> Floats:
        n_rows, sparse = x.shape[0], self._vectors.sparse
        if n_rows <= _FEW_ROWS:
            return self._few(rows_of(x, sparse))
        out = np.empty((n_rows, len(self._b)))
        batch = n_rows if sparse else max(1, DENSE_CELL_LIMIT // max(1, x.shape[1]))
        with Team(self._threads) as team:
            for start in range(0, n_rows, batch):
                rows = rows_of(x[start : start + batch], sparse)
                self._many(rows, out[start : start + batch], team)
        return out

    def _few(self, rows: Rows) -> Floats:
        queries, vectors = np.arange(len(rows.norms)), np.arange(len(self._vectors.norms))
        block = aligned_empty(len(queries), len(vectors), np.float64)
        kernel_block(self._formula, rows, queries, self._vectors, vectors, block, 0)
        return np.ascontiguousarray((self._coefficients @ block[:, : len(vectors)].T).T)

    def _many(self, rows: Rows, out: Floats, team: Team) -> None:
        def fill(start: int, stop: int) -> None:
            some = np.arange(start, stop)
            kernel_products(
                self._formula, self._vectors, self._weights, rows, some, out[start:stop]
            )

        team.split(fill, len(out), len(out) * len(self._vectors.norms) * self._vectors.cost)
