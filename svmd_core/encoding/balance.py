"""Keeping a table's other columns from drowning its text.

A text has unit length, whereas d standardised columns have the length √d. So beside text they
share one factor, which brings the sum of their variances down to 1.
"""

import math

import numpy as np

from solver.arrays import Floats, Matrix, csr_array


def fit_balance(others: Matrix, weights: Floats) -> float:
    x, shares = csr_array(others), weights / weights.sum()
    with np.errstate(over="ignore", invalid="ignore"):
        variance = float(np.sum(shares @ x.multiply(x) - np.square(shares @ x)))
    return 1 / math.sqrt(variance) if 1 < variance < math.inf else 1.0
