"""The VC dimension, and the bound that it gives on the error for new rows."""

import math

from scipy.special import comb

from solver.errors import SolverError
from solver.kernels import Kernel, Linear, Polynomial

LARGEST_COUNT = 2**53 - 1
"""Above this count, neither float64 nor every reader of JSON tells whole numbers apart."""
_ROUNDING = 1e-6
"""A product that is a whole number in theory must not be rounded up to the next."""


def feature_dimension(kernel: Kernel, n_features: int) -> float:
    """D, the dimension of the feature space: for a polynomial, the number of its monomials."""
    if isinstance(kernel, Linear):
        return n_features
    if isinstance(kernel, Polynomial):
        variables = n_features + (kernel.coef0 != 0)
        return round(float(comb(variables + kernel.degree - 1, kernel.degree)), 0)
    return math.inf


def vc_dimension(radius: float, w_norm: float, dimension: float) -> int:
    """h = min(⌈R²‖w‖²⌉, D) + 1"""
    reach = radius * w_norm
    return math.ceil(min(reach * reach * (1 - _ROUNDING), dimension, LARGEST_COUNT - 1)) + 1


def vc_confidence(h: float, m: float, delta: float) -> float:
    """φ = √((h·(ln(2m/h) + 1) + ln(4/δ)) / m)

    With probability 1 − δ, the risk of a machine of VC dimension h is below its error rate on m
    training rows plus φ.
    """
    if not (1 <= h < m and 0 < delta < 1):
        raise SolverError("The VC bound needs 1 ≤ h < m and 0 < delta < 1.")
    return math.sqrt((h * (math.log(2 * m / h) + 1) + math.log(4) - math.log(delta)) / m)
