"""Cross-validations and evaluations."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from svmd.results._base import Label, Notice, Result
from svmd.results._frames import FrameColumn, Tabular, label_text, record_columns


class Candidate(Result):
    params: dict[str, Any]
    mean: float | None
    std: float | None
    scores: list[float]
    status: str
    n_rows: int | None = None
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


class Reached(Result):
    recall: float
    precision: float
    f1: float
    false_positive_rate: float
    flagged: float
    cost: float | None = None


class StoredThreshold(Result):
    """`reached` is for the values that it was chosen on; `held_out` is what to expect."""

    goal: dict[str, Any]
    value: float
    reached: Reached
    held_out: Reached
    n_positive: int


class Verdict(Result):
    code: str
    message: str
    metric: str
    score: float
    baseline: float


class Curves(Result):
    """Each curve is a list of points, ready for a data frame."""

    roc: list[dict[str, float | None]]
    precision_recall: list[dict[str, float]]
    calibration: list[dict[str, int | float]] | None = None


class HeldOutPrediction(Result):
    row: int
    repeat: int | None = None
    fold: int
    actual: Label
    prediction: Label
    decision: float | None = None
    probability: list[float] | None = None
    probability_of_actual: float | None = None


@dataclass(frozen=True)
class ConfusionMatrix(Tabular):
    """`counts[i][j]` rows of `classes[i]` were predicted as `classes[j]`."""

    classes: list[Label]
    counts: list[list[int]]

    def _columns(self) -> list[FrameColumn]:
        return [FrameColumn("actual", self.classes)] + [
            FrameColumn(f"predicted_{label_text(label)}", [row[position] for row in self.counts])
            for position, label in enumerate(self.classes)
        ]


class Choice(Result):
    """What `auto` decided about one field of the request."""

    field: str
    value: Any
    reason: str


class CrossValidation(Result, Tabular):
    """As a frame, it has a row per candidate."""

    metric: str
    best: Candidate
    candidates: list[Candidate]
    metrics: dict[str, float]
    classes: list[Label] | None = None
    confusion: list[list[int]] | None = None
    per_class: list[ClassFigures] | None = None
    nested: Nested | None = None
    threshold: StoredThreshold | None = None
    baseline: float
    positive: Label | None = None
    curves: Curves | None = None
    p_value: float | None = None
    permutation_scores: list[float] | None = None
    request: dict[str, Any] | None = None
    choices: list[Choice] | None = None
    spec: dict[str, Any] | None = None
    verdict: Verdict | None = None

    @property
    def confusion_matrix(self) -> ConfusionMatrix | None:
        """The best candidate's out-of-fold `confusion` with its classes. None for a regression."""
        return _confusion_matrix(self.classes, self.confusion)

    def _columns(self) -> list[FrameColumn]:
        candidates = self.candidates
        return [
            *record_columns(each.params for each in candidates),
            FrameColumn("mean", [each.mean for each in candidates]),
            FrameColumn("std", [each.std for each in candidates]),
            FrameColumn("status", [each.status for each in candidates]),
            FrameColumn("error", [each.error for each in candidates], possible=[""]),
            *record_columns(
                {f"score_{fold}": score for fold, score in enumerate(each.scores)}
                for each in candidates
            ),
        ]


class Evaluation(Result, Tabular):
    """As a frame, it is one row with a column per metric, to concatenate with other versions'."""

    model: str
    version: int
    # A server of an earlier release stores no evaluations, and sends none of these five.
    id: str | None = None
    dataset: str | None = None
    sha256: str | None = None
    threshold: float | None = None
    created_at: datetime | None = None
    n_rows: int
    metrics: dict[str, float]
    classes: list[Label] | None = None
    confusion: list[list[int]] | None = None
    positive: Label | None = None
    curves: Curves | None = None
    verdict: Verdict | None = None
    warnings: list[Notice]

    @property
    def confusion_matrix(self) -> ConfusionMatrix | None:
        """`confusion` with its classes. None for a regression."""
        return _confusion_matrix(self.classes, self.confusion)

    def _columns(self) -> list[FrameColumn]:
        row = {"model": self.model, "version": self.version, "n_rows": self.n_rows, **self.metrics}
        return record_columns([row])


def _confusion_matrix(
    classes: list[Label] | None, counts: list[list[int]] | None
) -> ConfusionMatrix | None:
    return None if classes is None or counts is None else ConfusionMatrix(classes, counts)
