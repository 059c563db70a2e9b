"""Diagnostics as they are asked for and reported."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from svmd_core.schemas import Label, Omitted, QueryOptions, Reply

Delta: TypeAlias = Annotated[
    float, Field(gt=0, lt=1, description="The bound holds with probability 1 − delta.")
]


class DiagnosticsQuery(QueryOptions):
    delta: Delta = 0.05
    top: int = Field(
        default=10,
        ge=0,
        le=1000,
        description="The length of `largest_slacks`, and of each side of `strongest_terms`.",
    )


class ColumnWeight(Reply):
    feature: str
    category: Omitted[str] = None
    missing: Omitted[Literal[True]] = Field(default=None, description="For the missing category.")
    index: Omitted[int] = Field(default=None, description="The place in a vector.")
    part: Omitted[Literal["words", "chars"]] = None
    term: Omitted[str] = None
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

    cell: Omitted[int] = None
    positive: Label | None
    negative: Label | None
    n_rows: int | None = Field(description="m: the rows that this machine was trained on.")
    margin: float | None = Field(default=None, description="2/‖w‖; for one-class, −b/‖w‖.")
    w_norm: float | None = None
    w: Omitted[list[float]] = Field(default=None, description="Per preprocessed column.")
    w_original: Omitted[OriginalUnits] = None
    strongest_terms: Omitted[list[ColumnWeight]] = Field(
        default=None, description="Of text, from the most positive weight to the most negative."
    )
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
