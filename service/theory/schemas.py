"""Requests and replies of the theory routes."""

from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from service.training.kernels import KernelSpec, RbfKernel
from solver.theory.bounds import LARGEST_COUNT
from solver.theory.shattering import HIGHEST_DEGREE, MOST_POINTS
from svmd_core.schemas import Body, Label, Omitted, QueryOptions, Reply

Delta: TypeAlias = Annotated[
    float, Field(gt=0, lt=1, description="The bound holds with probability 1 − delta.")
]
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
        if getattr(self.kernel, "degree", 1) > HIGHEST_DEGREE:
            raise ValueError(f"`kernel.degree` may be at most {HIGHEST_DEGREE} here")
        return self


class Shattering(Reply):
    shattered: bool
    counterexample: list[Literal[-1, 1]] | None = Field(
        description="One label per point, such that no hyperplane separates the two classes."
    )
    n_labellings: int
    n_separable: int


class DiagnosticsQuery(QueryOptions):
    delta: Delta = 0.05
    top: int = Field(default=10, ge=0, le=1000, description="The length of `largest_slacks`.")


class ColumnWeight(Reply):
    feature: str
    category: Omitted[str] = None
    missing: Omitted[Literal[True]] = Field(default=None, description="For the missing category.")
    weight: float


class OriginalUnits(Reply):
    """intercept + Σ weight·value is the decision value, or a regression's prediction."""

    weights: list[ColumnWeight]
    intercept: float


class Slack(Reply):
    row: int | None = Field(description="0-based, in the dataset; null for a LIBSVM model.")
    support: int = Field(description="Its place in the `support_vectors` of `/parameters`.")
    slack: float


class MachineDiagnostics(Reply):
    """A figure that does not apply, or that the version cannot tell, is null."""

    positive: Label | None
    negative: Label | None
    n_rows: int | None = Field(description="m: the rows that this machine was trained on.")
    margin: float | None = Field(default=None, description="2/‖w‖; for one-class, −b/‖w‖.")
    w_norm: float | None = None
    w: Omitted[list[float]] = Field(default=None, description="Per preprocessed column.")
    w_original: Omitted[OriginalUnits] = None
    n_free: int | None = None
    n_bounded: int | None = None
    slack_sum: float | None = None
    largest_slacks: list[Slack] | None = Field(
        default=None, description="The rows that fit worst, and so the likeliest to be mislabelled."
    )
    n_errors: int | None = None
    empirical_risk: float | None = Field(default=None, description="`n_errors` / m")
    radius: float | None = Field(default=None, description="R, of the ball in feature space.")
    vc_dimension: int | None = Field(default=None, description="h = min(⌈R²‖w‖²⌉, D) + 1")
    vc_confidence: float | None = Field(default=None, description="φ(h, m, delta); null if h ≥ m.")
    vc_bound: float | None = Field(default=None, description="`empirical_risk` + φ")
    vc_vacuous: bool | None = Field(default=None, description="h ≥ m, or the bound is 1 or more.")
    loo_bound: float | None = Field(default=None, description="Support vectors / m")


class Mercer(Reply):
    positive_semidefinite: bool
    min_eigenvalue: float | None
    eigenvalues: list[float] = Field(description="Of the kernel matrix on a sample, largest first.")


class Diagnostics(Reply):
    model: str
    version: int
    delta: float
    machines: list[MachineDiagnostics]
    mercer: Mercer | None = Field(description="Null for a network that is no sum of kernel values.")
    estimates: list[str] = Field(description="The machines' fields that are estimates.")
    notes: list[str] = Field(description="In words: what is vacuous, estimated or unknown.")
