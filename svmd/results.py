"""The server's replies. The HTTP API's reference explains each field.

So that a newer server does not break this client, unknown fields are kept as attributes, and
fields whose values may grow in number (types, codes, statuses, metrics) are plain strings.
"""

from datetime import datetime
from typing import Annotated, Any, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

__all__ = [
    "Alias",
    "Candidate",
    "ClassFigures",
    "Column",
    "CrossValidation",
    "Dataset",
    "Evaluation",
    "Failure",
    "Feature",
    "Job",
    "Key",
    "Label",
    "Machine",
    "Model",
    "Nested",
    "Notice",
    "Parameters",
    "Prediction",
    "Progress",
    "ReadAs",
    "Result",
    "Training",
    "Version",
]

Label: TypeAlias = bool | int | float | str


class Result(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)


class Notice(Result):
    """A warning."""

    code: str
    message: str


class Column(Result):
    name: str
    type: str
    missing: int


class ReadAs(Result):
    format: str
    compression: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None


class Dataset(Result):
    id: str
    name: str | None
    n_rows: int
    columns: list[Column]
    n_features: int | None = None
    extends: str | None = None
    read_as: ReadAs
    warnings: list[Notice]
    created_at: datetime


class Candidate(Result):
    params: dict[str, Any]
    mean: float | None
    std: float | None
    scores: list[float]
    status: str
    error: str | None = None


class ClassFigures(Result):
    label: Label
    n_rows: int
    precision: float
    recall: float
    f1: float


class Nested(Result):
    mean: float
    std: float
    scores: list[float]
    params: list[dict[str, Any]]


class CrossValidation(Result):
    metric: str
    best: Candidate
    candidates: list[Candidate]
    metrics: dict[str, float]
    classes: list[Label] | None = None
    confusion: list[list[int]] | None = None
    per_class: list[ClassFigures] | None = None
    nested: Nested | None = None
    baseline: float


class Feature(Result):
    name: str
    type: str
    categories: list[str] | None = None


class Training(Result):
    """A learner that solves no dual problem has no objective, gap or violation."""

    converged: bool
    iterations: int
    objective: float | None = None
    duality_gap: float | None = None
    kkt_violation: float | None = None
    seconds: float


class Version(Result):
    model: str
    version: int
    created_at: datetime
    # An imported model has no job, dataset or training run to describe.
    job: str | None = None
    dataset: str | None = None
    task: str
    target: str | None = None
    weight: str | None = None
    learner: dict[str, Any]
    preprocess: dict[str, Any]
    seed: int | None = None
    warm_start: int | None = None
    sparse: bool
    features: list[Feature]
    classes: list[Label] | None = None
    positive: Label | None = None
    n_rows: int | None = None
    n_support: int
    training: Training | None = None
    cv: CrossValidation | None = None
    warnings: list[Notice]


class Progress(Result):
    fraction: float
    message: str


class Failure(Result):
    code: str
    detail: str


class Job(Result):
    id: str
    kind: str
    status: str
    dataset: str
    model: str | None
    progress: Progress
    result: Annotated[
        Version | CrossValidation | dict[str, Any] | None, Field(union_mode="left_to_right")
    ]
    """A dict only for a kind of job that this client does not know."""
    error: Failure | None
    warnings: list[Notice]
    attempts: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @property
    def ended(self) -> bool:
        return self.status in ("succeeded", "failed", "cancelled")


class Model(Result):
    name: str
    latest_version: int
    n_versions: int
    aliases: dict[str, int]
    created_at: datetime
    updated_at: datetime


class Alias(Result):
    model: str
    alias: str
    version: int
    previous_version: int | None


class Machine(Result):
    """f(x) = Σ alphas·signs·k(support_vectors[support], x) + b"""

    positive: Label | None
    negative: Label | None
    support: list[int]
    alphas: list[float]
    signs: list[int]
    b: float
    calibration: dict[str, float] | None = None


class Parameters(Result):
    kernel: dict[str, Any]
    preprocess: dict[str, Any]
    support_vectors: list[list[float]] | list[dict[str, float]]
    support_rows: list[int] | None = None
    class_weight: list[float] | None = None
    machines: list[Machine]


class Evaluation(Result):
    model: str
    version: int
    n_rows: int
    metrics: dict[str, float]
    classes: list[Label] | None = None
    confusion: list[list[int]] | None = None
    warnings: list[Notice]


class Prediction(Result):
    model: str
    version: int
    predictions: list[Label]
    classes: list[Label] | None = None
    decision: list[list[float]] | None = None
    probability: list[list[float]] | None = None
    kept: list[dict[str, Label | None]] | None = None
    next_offset: int | None = None
    warnings: list[Notice]


class Key(Result):
    id: str
    name: str | None
    scope: str
    created_at: datetime
    revoked_at: datetime | None
    secret: str | None = Field(default=None, repr=False)
    """Only from the call that makes the key."""
