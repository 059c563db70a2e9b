"""Cross-validation as it is reported."""

from typing import Any, Literal, TypeAlias

from pydantic import Field, create_model

from svmd_core.learners.options import Params
from svmd_core.pipeline.target import Target
from svmd_core.schemas import Label, Omitted, Reply
from svmd_core.selection.metrics.outcome import Outcome, ScoredRows
from svmd_core.selection.metrics.registry import METRICS, MetricName
from svmd_core.selection.thresholds import StoredThreshold

CandidateStatus: TypeAlias = Literal["scored", "unconverged", "pruned", "failed"]


_Score: TypeAlias = Omitted[float]
_SCORES: dict[str, Any] = dict.fromkeys(METRICS, (_Score, None))


class Metrics(create_model("Scores", __base__=Reply, **_SCORES)):  # type: ignore[misc]
    """Those that apply to the task and are defined for the rows."""


class Candidate(Reply):
    params: Params = Field(description="Where it departs from the request.")
    mean: float | None
    std: float | None
    scores: list[float]
    status: CandidateStatus
    error: Omitted[str] = Field(default=None, description="Why it failed.")


class ClassFigures(Reply):
    label: Label
    n_rows: int
    precision: float
    recall: float
    f1: float


class Nested(Reply):
    """The search's own score, which unlike the best candidate's is not optimistic."""

    mean: float
    std: float
    scores: list[float]
    params: list[Params] = Field(description="What the search chose without each outer fold.")


class CvResult(Reply):
    metric: MetricName
    best: Candidate
    candidates: list[Candidate]
    metrics: Metrics = Field(description="Of the best candidate's out-of-fold predictions.")
    classes: Omitted[list[Label]] = None
    confusion: Omitted[list[list[int]]] = Field(
        default=None, description="Rows are true classes and columns predicted, as in `classes`."
    )
    per_class: Omitted[list[ClassFigures]] = None
    nested: Omitted[Nested] = None
    threshold: Omitted[StoredThreshold] = Field(
        default=None, description="`metrics` and `confusion` use it; the candidates' scores do not."
    )
    baseline: float = Field(description="The score of always guessing the majority or the mean.")


def measure(target: Target, outcome: Outcome) -> Metrics:
    scored = ScoredRows(target, outcome)
    return Metrics(
        **{name: each.score(scored) for name, each in METRICS.items() if each.suits(target)}
    )


def per_class(target: Target, outcome: Outcome) -> list[ClassFigures]:
    scored = ScoredRows(target, outcome)
    figures = zip(
        target.classes, scored.n_actual, scored.precision, scored.recall, scored.f1, strict=True
    )
    return [
        ClassFigures(label=label, n_rows=n_rows, precision=precision, recall=recall, f1=f1)
        for label, n_rows, precision, recall, f1 in figures
    ]
