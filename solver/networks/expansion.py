"""A network's outputs. With one width for all centres, they are an SVM's kernel expansion."""

import numpy as np
from scipy.sparse import vstack

from solver.arrays import Floats, Matrix, Sparse, csr_array
from solver.errors import KernelOverflowError
from solver.expansion import Expansion
from solver.model import Basis
from solver.networks.hidden import Points, activations
from solver.threads import Team

_LEAST_SUM = 1e-200
"""`Expansion` floors each term at 2^-900, so a sum below this is too inexact to divide by."""


class NetworkExpansion:
    def __init__(self, basis: Basis, centers: Matrix, coefficients: Sparse, b: Floats) -> None:
        self._basis, self._centers, self._b = basis, centers, b
        self._a = coefficients.toarray()
        self._sums = None
        if basis.has_one_width:
            if basis.normalized:  # One more machine sums the activations.
                ones = csr_array(np.ones((1, centers.shape[0])))
                coefficients = csr_array(vstack([coefficients, ones]))
            no_b = np.zeros(coefficients.shape[0])
            self._sums = Expansion(basis.kernel, centers, coefficients, no_b)

    def at(self, x: Matrix, team: Team) -> Floats:
        """The network's outputs for `x`: (rows, outputs)."""
        if self._sums is None:
            out = self._from_activations(x, team)
        elif self._basis.normalized:
            sums = self._sums.at(x, team)
            out = sums[:, :-1] / sums[:, -1:]
            if len(far := np.flatnonzero(sums[:, -1] < _LEAST_SUM)):
                out[far] = self._from_activations(x[far], team)
        else:
            out = self._sums.at(x, team)
        out += self._b
        if not (finite := np.isfinite(out).all(axis=1)).all():
            raise KernelOverflowError(
                f"The network overflows on row {finite.argmin()}: "
                "its values are far outside the training data.",
                int(finite.argmin()),
            )
        return out

    @property
    def nbytes(self) -> int:
        return self._a.nbytes + (self._sums.nbytes if self._sums else 0)

    def _from_activations(self, x: Matrix, team: Team) -> Floats:
        def outputs(_: object, distances: Floats) -> Floats:
            # Use einsum rather than BLAS, which would start threads of its own.
            return np.asarray(np.einsum("ij,mj->im", activations(distances, self._basis), self._a))

        out = np.empty((x.shape[0], len(self._b)))
        if len(out):
            for some, values in Points.of(x, team).map(self._centers, outputs):
                out[some] = values
        return out
