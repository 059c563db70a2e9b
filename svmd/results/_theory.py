"""A version's diagnostics, and the answers of learning theory."""

from svmd.results._base import Label, Result


class ColumnWeight(Result):
    feature: str
    category: str | None = None
    missing: bool | None = None
    index: int | None = None
    part: str | None = None
    term: str | None = None
    weight: float


class OriginalUnits(Result):
    """intercept + Σ weight·value is the decision value, or a regression's prediction."""

    weights: list[ColumnWeight]
    intercept: float


class Slack(Result):
    row: int | None
    support: int
    slack: float


class MachineDiagnostics(Result):
    """A figure is None if it does not apply, or if the version lacks the data to compute it."""

    cell: int | None = None
    positive: Label | None
    negative: Label | None
    n_rows: int | None
    margin: float | None = None
    w_norm: float | None = None
    w: list[float] | None = None
    w_original: OriginalUnits | None = None
    strongest_terms: list[ColumnWeight] | None = None
    n_free: int | None = None
    n_bounded: int | None = None
    slack_sum: float | None = None
    largest_slacks: list[Slack] | None = None
    n_errors: int | None = None
    empirical_risk: float | None = None
    radius: float | None = None
    vc_dimension: int | None = None
    vc_confidence: float | None = None
    vc_bound: float | None = None
    vc_vacuous: bool | None = None
    loo_bound: float | None = None


class Mercer(Result):
    positive_semidefinite: bool
    min_eigenvalue: float | None
    eigenvalues: list[float]


class Diagnostics(Result):
    model: str
    version: int
    delta: float
    machines: list[MachineDiagnostics]
    mercer: Mercer | None
    estimates: list[str]
    notes: list[str]


class VcBound(Result):
    confidence: float
    bound: float
    vacuous: bool


class Shattering(Result):
    shattered: bool
    counterexample: list[int] | None
    n_labellings: int
    n_separable: int
