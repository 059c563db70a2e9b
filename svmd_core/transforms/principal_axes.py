"""The directions in which weighted rows vary most.

They are the leading right singular vectors of A = √shares·(x − mean), whose singular values are the
standard deviations along them. A sparse x is never centred, since that would make it dense.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.linalg import LinearOperator, aslinearoperator, svds

from solver.arrays import Floats, Matrix, Sparse, csr_array
from solver.blas import serial_blas

_SMALL_CELLS = 2**20
_LARGEST_DENSE_GRAM, _LARGEST_SPARSE_GRAM = 3000, 1000
"""With more rows and more columns than this, Lanczos iteration is quicker than a Gram matrix."""
_GRAM_RESOLUTION = 1e-6
"""A Gram matrix squares the deviations, so it blurs those below this share of the largest."""
_SVD_RESOLUTION = 1e-12


@dataclass(frozen=True, eq=False)
class PrincipalAxes:
    mean: Floats
    axes: Floats
    """One unit vector per column, each with its largest entry positive."""
    deviations: Floats
    """Descending."""
    variance_shares: Floats


def principal_axes(x: Matrix, weights: Floats, most: int) -> PrincipalAxes:
    """Fewer than `most` if the rows span fewer dimensions; a single zero axis if they span none."""
    if not isinstance(x, np.ndarray) and x.shape[0] * x.shape[1] <= _SMALL_CELLS:
        x = x.toarray()
    shares, most = weights / weights.sum(), min(most, *x.shape)
    # A power of two keeps the squares in range, and rounds nothing.
    exponent = int(np.frexp(max(x.max(), -x.min()))[1])
    with serial_blas():
        if isinstance(x, np.ndarray):
            mean, total, deviations, axes = _of_dense(np.ldexp(x, -exponent), shares, most)
        else:
            z = x.copy()
            np.ldexp(z.data, -exponent, out=z.data)
            mean, total, deviations, axes = _of_sparse(z, shares, most)
    mean = np.ldexp(mean, exponent)
    if not len(deviations):
        return PrincipalAxes(mean, np.zeros((x.shape[1], 1)), np.ones(1), np.zeros(1))
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(deviations))])
    return PrincipalAxes(mean, axes, np.ldexp(deviations, exponent), deviations**2 / total)


def _of_dense(a: Floats, shares: Floats, most: int) -> tuple[Floats, float, Floats, Floats]:
    """The mean, the total variance, the deviations and the axes. Overwrites `a`."""
    # Measured from the first row, a constant column is exactly 0 and gives no axis of rounding.
    origin = a[0].copy()
    a -= origin
    a -= (shift := shares @ a)
    a *= np.sqrt(shares)[:, np.newaxis]
    mean, total = origin + shift, float(np.vdot(a, a))
    if not total:
        return mean, total, np.zeros(0), a[:0].T
    if _suits_lanczos(a.shape, most, _LARGEST_DENSE_GRAM):
        return mean, total, *_by_lanczos(aslinearoperator(a), most)
    deviations, axes = _by_gram(a @ a.T if len(a) < a.shape[1] else a.T @ a, a, most)
    if len(deviations) < min(most, len(a) - 1):
        _, values, rows = np.linalg.svd(a, full_matrices=False)
        deviations, axes = _resolved(values[:most], rows[:most].T, _SVD_RESOLUTION)
    return mean, total, deviations, axes


def _of_sparse(z: Sparse, shares: Floats, most: int) -> tuple[Floats, float, Floats, Floats]:
    roots, mean = np.sqrt(shares), z.T @ shares
    b = csr_array(z * roots[:, np.newaxis])
    mean_square = float(b.data @ b.data)
    total = mean_square - float(mean @ mean)
    if total <= _SVD_RESOLUTION * mean_square:
        return mean, 0.0, np.zeros(0), np.zeros((len(mean), 0))
    centring = aslinearoperator(roots[:, np.newaxis]) @ aslinearoperator(mean[np.newaxis])
    a = aslinearoperator(b) - centring
    if _suits_lanczos(z.shape, most, _LARGEST_SPARSE_GRAM):
        return mean, total, *_by_lanczos(a, most)
    if z.shape[0] < z.shape[1]:
        cross = np.outer(b @ mean - roots * (mean @ mean) / 2, roots)
        gram = (b @ b.T).toarray() - cross - cross.T
    else:
        gram = (b.T @ b).toarray() - np.outer(mean, mean)
    return mean, total, *_by_gram(gram, a, most)


def _suits_lanczos(shape: tuple[int, ...], most: int, largest_gram: int) -> bool:
    return min(shape) > max(largest_gram, 4 * most)


def _by_lanczos(a: "LinearOperator[Any]", most: int) -> tuple[Floats, Floats]:
    _, values, rows = svds(a, most, tol=1e-5, rng=np.random.default_rng(0))
    order = np.argsort(-values)
    return _resolved(values[order].astype(np.float64), rows[order].T, _GRAM_RESOLUTION)


def _by_gram(gram: Floats, a: Any, most: int) -> tuple[Floats, Floats]:
    """`gram` is the smaller of AᵀA and AAᵀ."""
    values, vectors = eigh(gram, subset_by_index=(len(gram) - most, len(gram) - 1))
    deviations, vectors = _resolved(
        np.sqrt(values[::-1].clip(min=0)), vectors[:, ::-1], _GRAM_RESOLUTION
    )
    return deviations, vectors if len(gram) == a.shape[1] else a.T @ (vectors / deviations)


def _resolved(deviations: Floats, axes: Floats, resolution: float) -> tuple[Floats, Floats]:
    """Without the axes that are only rounding error, which whitening would magnify."""
    count = np.count_nonzero(deviations > resolution * deviations[0])
    return deviations[:count], axes[:, :count]
