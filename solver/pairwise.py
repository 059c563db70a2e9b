"""Whole matrices of kernel values or squared distances, from the solver's own loops."""

import numpy as np

from solver.arrays import Floats, Ints, Matrix
from solver.errors import KernelOverflowError
from solver.kernels import Kernel
from solver.simd import aligned_empty
from solver.tiles.formulas import Formula, formula_of
from solver.tiles.loops import kernel_block
from solver.tiles.rows import Rows, rows_for, rows_of


def pairwise(formula: Formula, p: Rows, some: Ints, q: Rows) -> Floats:
    """The formula on `some` rows of p against all of q, which has the same layout."""
    every = np.arange(len(q.norms))
    block = aligned_empty(len(some), len(every), np.float64)
    kernel_block(formula, p, some, q, every, block, 0, False)
    return block[:, : len(every)]


def kernel_matrix(kernel: Kernel, p: Matrix, q: Matrix) -> Floats:
    """k(p_i, q_j)"""
    formula = formula_of(kernel)
    right = rows_for(formula, q)
    values = pairwise(formula, rows_of(p, right.sparse), np.arange(p.shape[0]), right)
    if not np.isfinite(values).all():
        raise KernelOverflowError(
            "The kernel overflows on these rows: scale the features, or lower gamma or degree."
        )
    return values
