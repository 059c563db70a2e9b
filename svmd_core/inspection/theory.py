"""Calculators that need no model: the VC bound, and shattering a set of points."""

from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

import solver
from solver.theory.bounds import LARGEST_COUNT
from solver.theory.shattering import HIGHEST_DEGREE, MOST_POINTS
from svmd_core.inspection.diagnostics_report import Delta
from svmd_core.learners.kernels import KernelSpec, RbfKernel, derive_gamma
from svmd_core.learners.outcomes import solver_errors_as_problems
from svmd_core.schemas import Body, Reply

Count: TypeAlias = Annotated[int, Field(ge=1, le=LARGEST_COUNT)]
Coordinate: TypeAlias = Annotated[float, Field(ge=-1e100, le=1e100)]
Point: TypeAlias = Annotated[list[Coordinate], Field(min_length=1, max_length=1000)]


class VcBoundRequest(Body):
    h: Count = Field(description="The VC dimension.")
    m: Count = Field(description="The number of training rows.")
    delta: Delta = 0.05
    empirical_risk: float = Field(default=0.0, ge=0, le=1, description="Their error rate.")

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        if self.h >= self.m:
            raise ValueError(
                f"`h` = {self.h} can fit any labels on `m` = {self.m} rows, so there is no bound; "
                "`m` must exceed `h`"
            )
        return self


class VcBound(Reply):
    confidence: float = Field(description="φ = √((h·(ln(2m/h) + 1) + ln(4/delta)) / m)")
    bound: float = Field(description="`empirical_risk` + φ")
    vacuous: bool = Field(description="The bound is 1 or more, so it says nothing.")


class ShatterRequest(Body):
    points: list[Point] = Field(min_length=1, max_length=MOST_POINTS)
    kernel: KernelSpec = RbfKernel()

    @model_validator(mode="after")
    def _within_reach(self) -> Self:
        for row, point in enumerate(self.points):
            if len(point) != len(self.points[0]):
                raise ValueError(f"`points[{row}]` must have as many coordinates as `points[0]`")
        if self.kernel.is_precomputed:
            raise ValueError("points need a kernel that can be evaluated, so not precomputed")
        if self.kernel.parameters.get("degree", 1) > HIGHEST_DEGREE:
            raise ValueError(f"`kernel.degree` may be at most {HIGHEST_DEGREE} here")
        return self


class Shattering(Reply):
    shattered: bool
    counterexample: list[Literal[-1, 1]] | None = Field(
        description="One label per point, such that no hyperplane separates the two classes."
    )
    n_labellings: int
    n_separable: int


def compute_vc_bound(request: VcBoundRequest) -> VcBound:
    confidence = solver.vc_confidence(request.h, request.m, request.delta)
    bound = request.empirical_risk + confidence
    return VcBound(confidence=confidence, bound=bound, vacuous=bound >= 1)


@solver_errors_as_problems()
def try_to_shatter(request: ShatterRequest) -> Shattering:
    points, kernel = np.array(request.points), request.kernel
    if kernel.needs_gamma:
        kernel = kernel.with_gamma(derive_gamma(points) or 1.0)
    found = solver.shatter(kernel.build(), points)
    return Shattering(
        shattered=found.counterexample is None,
        counterexample=None if found.counterexample is None else found.counterexample.tolist(),
        n_labellings=found.n_labellings,
        n_separable=found.n_separable,
    )
