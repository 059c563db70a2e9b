"""From scikit-learn's `kernel`, `gamma`, `degree` and `coef0` to the solver's kernel."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from solver import Gaussian, Kernel, Linear, Matrix, Polynomial, Precomputed, Sigmoid
from solver.arrays import Floats

KernelFunction: TypeAlias = Callable[[Any, Any], Any]
KernelArgument: TypeAlias = str | KernelFunction


def solver_kernel(
    kernel: KernelArgument, gamma: str | float, degree: int, coef0: float, x: Matrix
) -> Kernel:
    match kernel:
        case "linear":
            return Linear()
        case "poly":
            return Polynomial(_gamma(gamma, x), int(degree), float(coef0))
        case "rbf":
            return Gaussian(_gamma(gamma, x))
        case "sigmoid":
            return Sigmoid(_gamma(gamma, x), float(coef0))
        case _:
            return Precomputed()


def kernel_values(function: KernelFunction, rows: Any, training_rows: Any) -> Floats:
    values = function(rows, training_rows)
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values, np.float64)


def _gamma(gamma: str | float, x: Matrix) -> float:
    """`scale` is 1 / (features × variance of all entries), over all rows whatever their weights."""
    if not isinstance(gamma, str):
        return float(gamma)
    if gamma == "auto":
        return float(1 / x.shape[1])
    variance = x.var() if isinstance(x, np.ndarray) else x.multiply(x).mean() - x.mean() ** 2
    return float(1 / (x.shape[1] * variance)) if variance > 0 else 1.0
