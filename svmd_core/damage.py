"""Checks for a model that comes from a user's file, where any field may hold any value.

The compiled predictor checks no bounds, so a model is used only after its parts have passed these.
"""

import math
from typing import Any

import numpy as np

from svmd_core.errors import Code, ProblemError


def require_intact(condition: object, part: str) -> None:
    if not condition:
        raise ProblemError(
            Code.INVALID_FILE, f"The model in the file is damaged in its {part}; export it again."
        )


def are_numbers(values: Any) -> bool:
    return all(type(value) in (int, float) and math.isfinite(value) for value in values)


def are_codes(values: Any, end: int) -> bool:
    return all(type(value) is int and 0 <= value < end for value in values)


def are_floats(array: Any, size: int) -> bool:
    return bool(array.dtype == np.float64 and array.shape == (size,) and np.isfinite(array).all())


def are_positions(array: Any, end: int) -> bool:
    return bool(
        array.dtype == np.int64 and array.ndim == 1 and ((array >= 0) & (array < end)).all()
    )
