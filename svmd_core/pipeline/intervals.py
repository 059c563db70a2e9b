"""Conformal intervals for a regression, from the errors of its cross-validation.

If a new row's error is exchangeable with n known ones, it is at most the k-th smallest of them with
probability k/(n + 1). The interval is the prediction ± that error, for k = ⌈coverage·(n + 1)⌉.
"""

import math
from typing import Annotated, TypeAlias

import numpy as np
from pydantic import Field

from solver.arrays import Floats
from svmd_core.errors import Code, ProblemError
from svmd_core.pipeline.output import Batch, Computed, Output
from svmd_core.pipeline.pipeline import Pipeline

DEFAULT_COVERAGE = 0.9
FEWEST_RESIDUALS = 9
"""For the default coverage."""
Coverage: TypeAlias = Annotated[
    float,
    Field(gt=0, lt=1, description="The share of new rows that `interval` is to cover; 0.9."),
]

_LARGEST = np.finfo(np.float64).max


def residuals_of(truth: Floats, predicted: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.sort(np.minimum(np.abs(truth - predicted), _LARGEST))


def conformal_rank(share: float, n: int) -> int:
    """⌈share·(n + 1)⌉, safe from rounding: 0.07·100 is a little over 7 in floats."""
    return max(1, math.ceil(round(share * (n + 1), 9)))


def half_width(pipeline: Pipeline, coverage: float) -> float:
    if pipeline.target.task != "regression":
        raise _no_interval("it is not a regression; ask for `probability` or `decision` instead")
    if (residuals := pipeline.residuals) is None:
        raise _no_interval(
            "it keeps no out-of-fold errors: it was trained without `cv`, or by an earlier "
            "release, or was updated since; train a version with `cv`"
        )
    if (rank := conformal_rank(coverage, n := len(residuals))) > n:
        raise _no_interval(
            f"its {n} out-of-fold errors support a `coverage` of at most {n}/{n + 1}; ask for "
            "less, or train on more rows"
        )
    return float(residuals[rank - 1])


def _compute(batch: Batch) -> Computed:
    coverage = batch.options.get("coverage", DEFAULT_COVERAGE)
    half = half_width(batch.pipeline, coverage)
    with np.errstate(over="ignore"):
        ends = np.add.outer(batch.pipeline.predict(batch.decision), (-half, half))
    return Computed(ends.clip(-_LARGEST, _LARGEST), {"coverage": coverage})


def _no_interval(reason: str) -> ProblemError:
    return ProblemError(Code.INVALID_REQUEST, f"This version has no `interval`, because {reason}.")


INTERVAL = Output(
    name="interval",
    description="[low, high], which holds the true value for the share `coverage` of new rows.",
    compute=_compute,
    suffixes=lambda pipeline: ["_low", "_high"],
    is_offered=lambda pipeline: pipeline.residuals is not None,
    options={"coverage": Coverage},
    fields={"coverage": Coverage},
    tensor="predict_interval",
    only_if_named=True,
    first_in_csv=True,
)
