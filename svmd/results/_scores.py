"""Cross-validations and evaluations."""

from typing import Any

from svmd.results._base import Label, Notice, Result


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


class Evaluation(Result):
    model: str
    version: int
    n_rows: int
    metrics: dict[str, float]
    classes: list[Label] | None = None
    confusion: list[list[int]] | None = None
    warnings: list[Notice]
