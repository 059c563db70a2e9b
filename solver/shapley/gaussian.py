"""Exact Shapley values for a sum of Gaussians, f(x) = Σ_i β_i exp(−γ_i ‖x − v_i‖²) + b.

Each Gaussian is a product over the players. With a_ij the factor of player j at the row, and b_ij
its factor at the reference,

    φ_j = Σ_i β_i (a_ij − b_ij) ∫₀¹ Π_{l≠j} (t·a_il + (1 − t)·b_il) dt.

For d players the integrand is a polynomial of degree d − 1, so Gauss–Legendre quadrature with
⌈d/2⌉ nodes is exact.
"""

import math
from collections.abc import Iterator
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import roots_legendre

from solver.arrays import Floats, Ints, Matrix, Sparse, csr_array
from solver.blas import serial_blas
from solver.jit import compiled
from solver.kernels import Gaussian
from solver.model import Model
from solver.shapley.changes import Changes, RowChange
from solver.simd import aligned_empty, aligned_zeros, exp2, load, padded, splat, store, width

_CELLS_PER_BATCH = 2**20
_FEW_MACHINES = 32
"""Up to this many, the coefficients are multiplied as a dense matrix."""
_NODE_COST, _PLAYER_COST, _DENSE_CELL_COST, _SPARSE_CELL_COST = 0.25, 2.0, 0.5, 3.0
_ROW_COST = 20_000
_HUGE = 1e300


def is_sum_of_gaussians(model: Model) -> bool:
    return not model.basis.normalized if model.basis else isinstance(model.kernel, Gaussian)


class GaussianProducts:
    def __init__(self, model: Model) -> None:
        self._model, self._vectors = model, model.support_vectors
        self._sparse = not isinstance(self._vectors, np.ndarray)

    def cost(self, changes: Changes) -> float:
        players, n_terms = (
            changes.players_per_row,
            sum(len(m.support) for m in self._model.machines),
        )
        cell_cost = _SPARSE_CELL_COST if self._sparse else _DENSE_CELL_COST
        per_vector = players * (_NODE_COST * np.ceil(players / 2) + _PLAYER_COST)
        per_vector += cell_cost * changes.columns_per_row(self._sparse)
        per_row = padded(self._vectors.shape[0]) * per_vector + n_terms * players + _ROW_COST
        return float(per_row.sum())

    def values(self, changes: Changes) -> Floats:
        out = np.zeros((len(changes), len(self._model.machines)))
        with serial_blas():
            for place, change in changes.by_row(self._sparse):
                nodes, weights = _quadrature((change.n_players + 1) // 2)
                for some, vectors, outside in self._batches(change):
                    terms = np.empty((change.n_players, len(outside)))
                    game = change.row, change.reference, change.slots
                    _integrate(vectors, outside, self._rates[some], *game, nodes, weights, terms)
                    out[place] += np.asarray(terms @ self._coefficients[some])
        return out

    def _batches(self, change: RowChange) -> Iterator[tuple[slice, Floats, Floats]]:
        """Some vectors: a line for each of the row's columns, and their squared norms elsewhere."""
        if isinstance(self._transposed, np.ndarray):
            yield slice(None), self._transposed, self._norms
            return
        lines, step = self._transposed[change.columns], _CELLS_PER_BATCH // len(change.columns)
        for start in range(0, lines.shape[1], step := padded(step + 1)):
            some = slice(start, start + step)
            vectors = (lines if step >= lines.shape[1] else lines[:, some]).toarray()
            outside = self._norms[some] - np.einsum("ji,ji->i", vectors, vectors)
            yield some, vectors, outside.clip(min=0)

    @cached_property
    def _size(self) -> int:
        """The number of vectors, padded with some whose coefficients are 0."""
        return padded(self._vectors.shape[0])

    @cached_property
    def _transposed(self) -> Matrix:
        n_vectors, n_columns = self._vectors.shape
        if isinstance(self._vectors, np.ndarray):
            lines = aligned_empty(n_columns, n_vectors, np.float64)
            lines[:, :n_vectors], lines[:, n_vectors:] = self._vectors.T, 0
            return lines
        by_column = self._vectors.tocsc()
        parts = by_column.data, by_column.indices, by_column.indptr
        return csr_array(parts, shape=(n_columns, self._size))

    @cached_property
    def _norms(self) -> Floats:
        """All 0 for dense vectors, since a row then lists every column."""
        if not self._sparse:
            return np.zeros(self._size)
        return np.asarray(csr_array(self._transposed).power(2).sum(axis=0))

    @cached_property
    def _rates(self) -> Floats:
        """−γ_i / ln 2, for powers of two."""
        basis, kernel = self._model.basis, self._model.kernel
        assert isinstance(kernel, Gaussian)
        gammas = np.ones(self._size)
        gammas[: self._vectors.shape[0]] = 0.5 / basis.sigmas**2 if basis else kernel.gamma
        return gammas / -math.log(2)

    @cached_property
    def _coefficients(self) -> Floats | Sparse:
        """β: (vectors, machines)."""
        stored = self._model.coefficients()
        shape = (stored.shape[0], self._size)
        by_machine: Sparse = csr_array((stored.data, stored.indices, stored.indptr), shape)
        few = shape[0] <= _FEW_MACHINES
        return by_machine.T.toarray() if few else csr_array(by_machine.T)


@lru_cache(256)
def _quadrature(n_nodes: int) -> tuple[Floats, Floats]:
    """Gauss–Legendre nodes and weights on [0, 1]."""
    nodes, weights = roots_legendre(n_nodes)
    return (nodes + 1) / 2, weights / 2


@compiled
def _integrate(
    vectors: Floats,
    outside: Floats,
    rates: Floats,
    row: Floats,
    reference: Floats,
    slots: Ints,
    nodes: Floats,
    weights: Floats,
    terms: Floats,
) -> None:
    """terms[j, i] = (a_ij − b_ij) ∫ Π_{l≠j} …, times the factor of the columns that do not differ.

    One `Lanes` of vectors is taken at a time, so that their factors stay in the cache. The larger
    of a and b is divided out into `common`, which leaves one exponential per player, not two. The
    product without j is a prefix times a suffix, which is quicker than dividing.
    """
    (n_players, size), step = terms.shape, width(terms)
    end, zero = n_players * step, splat(terms, 0.0)
    # a − b and b; but at first squared distances, with a last entry for the unchanged columns.
    gaps, bases = aligned_zeros(end + step, terms), aligned_zeros(end + step, terms)
    prefixes, integrals = aligned_zeros(end, terms), aligned_zeros(end, terms)
    for i in range(0, size, step):
        for j in range(0, end + step, step):
            store(gaps, j, zero)
            store(bases, j, zero)
        for column in range(len(slots)):
            j, v = slots[column] * step, load(vectors, column * size + i)
            to_row, to_reference = v - row[column], v - reference[column]
            store(gaps, j, load(gaps, j) + to_row * to_row)
            store(bases, j, load(bases, j) + to_reference * to_reference)
        rate, nearest = load(rates, i), load(bases, end) + load(outside, i)
        for j in range(0, end, step):
            to_row, to_reference = load(gaps, j), load(bases, j)
            nearest = nearest + np.minimum(to_row, to_reference)
            lead = to_reference - to_row
            sign = np.minimum(np.maximum(lead * _HUGE, -1.0), 1.0)
            gap = sign * (1.0 - exp2(rate * lead * sign))
            store(gaps, j, gap)
            store(bases, j, 1.0 - np.maximum(gap, 0.0))
            store(integrals, j, zero)
        common = exp2(rate * nearest)
        for node in range(len(nodes)):
            t, product = nodes[node], splat(terms, weights[node])
            for j in range(0, end, step):
                store(prefixes, j, product)
                product = product * (load(bases, j) + t * load(gaps, j))
            product = common
            for j in range(end - step, -1, -step):
                store(integrals, j, load(integrals, j) + load(prefixes, j) * product)
                product = product * (load(bases, j) + t * load(gaps, j))
        for player in range(n_players):
            j = player * step
            store(terms, player * size + i, load(gaps, j) * load(integrals, j))
