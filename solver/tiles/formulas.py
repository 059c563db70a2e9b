"""Each kernel as the compiled loops evaluate it, and how large its values get."""

import math
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats
from solver.errors import NeedsFeaturesError
from solver.jit import inlined
from solver.kernels import Gaussian, Kernel, Linear, Polynomial, Precomputed, Sigmoid
from solver.simd import Lanes, exp2, splat

_POWER, _EXPONENTIAL, _TANH = range(3)
_LOG2_E = 1 / math.log(2)
_CANCELLATION = 32.0
"""By how much the quick form of a dense distance may magnify a kernel value's rounding error."""


class Formula(NamedTuple):
    """k = shape(factor·t + offset), where t is ‖p − q‖² if `radial`, else p·q."""

    shape: int
    factor: float
    offset: float = 0.0
    degree: int = 1
    radial: bool = False
    near_origin: float = 0.0
    """Below this ‖p‖², a dense row's t comes from ‖p‖² + ‖q‖² − 2p·q instead of differences."""


def identity(radial: bool, near_origin: float = 0.0) -> Formula:
    """k = t"""
    return Formula(_POWER, 1.0, radial=radial, near_origin=near_origin)


def formula_of(kernel: Kernel) -> Formula:
    match kernel:
        case Linear():
            return identity(radial=False)
        case Polynomial(gamma, degree, coef0):
            return Formula(_POWER, float(gamma), float(coef0), int(degree))
        case Gaussian(gamma):
            factor = float(gamma) * _LOG2_E
            near_origin = _CANCELLATION / factor if factor > 0 else 0.0
            return Formula(_EXPONENTIAL, -factor, radial=True, near_origin=near_origin)
        case Sigmoid(gamma, coef0):
            return Formula(_TANH, 2 * _LOG2_E * gamma, 2 * _LOG2_E * coef0)
        case Precomputed():
            raise NeedsFeaturesError


def value_bounds(formula: Formula, norms: Floats) -> Floats:
    """From each ‖row‖², a bound with |k(p, q)| ≤ √(bound_p·bound_q); infinite on overflow."""
    with np.errstate(over="ignore"):
        argument = norms * abs(formula.factor) + abs(formula.offset)
        if formula.shape == _POWER:
            return np.asarray(argument**formula.degree)
    return np.where(np.isfinite(argument), 1.0, np.inf)


@inlined
def evaluate(formula: Formula, t: Lanes) -> Lanes:
    if formula.shape == _EXPONENTIAL:
        return exp2(t * formula.factor)
    z = t * formula.factor + formula.offset
    if formula.shape == _TANH:
        return 1.0 - 2.0 / (exp2(np.minimum(z, 100.0)) + 1.0)
    power, degree = splat(z, 1.0), formula.degree
    while degree:
        if degree & 1:
            power = power * z
        z = z * z
        degree >>= 1
    return power
