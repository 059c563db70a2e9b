"""Decision values: f_m(x) = Σ_i coefficients[m, i]·k(vectors[i], x) + b[m], in float64."""

from functools import cached_property

import numpy as np

from solver.arrays import Floats, Ints, Matrix, Sparse
from solver.errors import KernelOverflowError
from solver.kernels import Kernel, Linear, Precomputed
from solver.linear_weights import LinearWeights
from solver.nearby import nearby_vectors
from solver.simd import aligned_empty
from solver.threads import Team
from solver.tiles.formulas import formula_of
from solver.tiles.loops import kernel_block, kernel_products
from solver.tiles.panels import panel_products, panels_of
from solver.tiles.rows import DENSE_CELL_LIMIT, Rows, rows_for, rows_of

_FEW_ROWS = 4
"""Up to this many rows, the loops vectorise over the support vectors instead of the rows."""
_OUTPUT_COST = 512


class Expansion:
    """Each kernel value is computed once, for all machines. The linear kernel goes through w."""

    def __init__(self, kernel: Kernel, vectors: Matrix, coefficients: Sparse, b: Floats) -> None:
        self._coefficients, self._b = coefficients, b
        # A precomputed kernel's value is the dot product of a row with a unit vector.
        self._linear = isinstance(kernel, Linear | Precomputed)
        if self._linear:
            self._w = LinearWeights(vectors, coefficients)
        else:
            self._formula = formula_of(kernel)
            self._vectors = rows_for(self._formula, vectors)
            self._weights = rows_of(coefficients.T.tocsr(), sparse=True)
            self._nearby = nearby_vectors(self._formula, self._vectors, coefficients)

    def at(self, x: Matrix, team: Team) -> Floats:
        """The decision values of `x`: (rows, machines)."""
        with np.errstate(over="ignore", invalid="ignore"):
            decision = self._w.times(x) if self._linear else self._from_kernel(x, team)
            decision += self._b
        if not np.isfinite(decision).all():
            row = np.flatnonzero(~np.isfinite(decision).all(axis=1))[0]
            raise KernelOverflowError(
                f"The kernel overflows on row {row}: its values are far outside the training data.",
                int(row),
            )
        return decision

    @property
    def nbytes(self) -> int:
        """Of the arrays that are laid out for prediction."""
        coefficients = self._coefficients.data.nbytes + self._coefficients.indices.nbytes
        if self._linear:
            return coefficients + self._w.nbytes
        held = coefficients + _nbytes(self._vectors) + _nbytes(self._weights)
        if self._nearby:
            held += self._nearby.nbytes
        if not self._vectors.sparse:
            panels, by_machine = self._for_few_dense
            held += panels.nbytes + _nbytes(by_machine)
        return held

    def _from_kernel(self, x: Matrix, team: Team) -> Floats:
        n_rows, sparse = x.shape[0], self._vectors.sparse
        if n_rows <= _FEW_ROWS and not (sparse and self._nearby and n_rows):
            return self._few_sparse(rows_of(x, sparse)) if sparse else self._few_dense(x)
        out = np.zeros((n_rows, len(self._b)))
        batch = n_rows if sparse else max(1, DENSE_CELL_LIMIT // max(1, x.shape[1]))
        for start in range(0, n_rows, batch):
            self._many(rows_of(x[start : start + batch], sparse), out[start : start + batch], team)
        return out

    @cached_property
    def _for_few_dense(self) -> tuple[Floats, Rows]:
        return panels_of(self._vectors), rows_of(self._coefficients, sparse=True)

    def _few_dense(self, x: Matrix) -> Floats:
        dense = np.array(x if isinstance(x, np.ndarray) else x.toarray(), np.float64, order="C")
        return panel_products(self._formula, *self._for_few_dense, dense)

    def _few_sparse(self, rows: Rows) -> Floats:
        queries, vectors = np.arange(len(rows.norms)), np.arange(len(self._vectors.norms))
        block = aligned_empty(len(queries), len(vectors), np.float64)
        kernel_block(self._formula, rows, queries, self._vectors, vectors, block, 0, False)
        return np.ascontiguousarray((self._coefficients @ block[:, : len(vectors)].T).T)

    def _many(self, rows: Rows, out: Floats, team: Team) -> None:
        formula, vectors, weights = self._formula, self._vectors, self._weights
        cost = vectors.cost + len(weights.values) / max(1, len(vectors.norms))

        def add(group: tuple[Ints, Ints]) -> None:
            queries, sources = group

            def add_slice(start: int, stop: int) -> None:
                for at in range(0, len(sources), batch):
                    some = sources[at : at + batch]
                    kernel_products(formula, vectors, some, weights, rows, queries[start:stop], out)

            team.split(add_slice, len(queries), len(queries) * len(sources) * cost)

        # Each batch ends by adding to every machine's sum, which must stay a small part of it.
        batch = max(vectors.batch, int(_OUTPUT_COST * len(self._b) / cost))
        if self._nearby:
            team.map(add, self._nearby.groups(rows))
        else:
            add((np.arange(len(out)), np.arange(len(vectors.norms))))


def _nbytes(rows: Rows) -> int:
    return rows.values.nbytes + rows.starts.nbytes + rows.columns.nbytes + rows.norms.nbytes
