"""Cross-validation as it is reported."""

from typing import Any, Literal, TypeAlias

from pydantic import Field, JsonValue, create_model, model_validator

from svmd_core.learners.options import Params
from svmd_core.pipeline.target import Target
from svmd_core.schemas import Label, Omitted, Reply
from svmd_core.selection.curves import Curves
from svmd_core.selection.metrics.outcome import Outcome, ScoredRows
from svmd_core.selection.metrics.registry import METRICS, MetricName
from svmd_core.selection.settlement import Settlement
from svmd_core.selection.thresholds import StoredThreshold
from svmd_core.selection.verdict import Evidence, Verdict, decide, standard_error_of_mean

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
    n_rows: Omitted[int] = Field(
        default=None, description="If it was only fitted roughly: on at most so many rows a fold."
    )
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


class CvResult(Settlement):
    metric: MetricName
    best: Candidate
    candidates: list[Candidate]
    metrics: Metrics = Field(
        description="Of the best candidate's out-of-fold predictions; the mean over any repeats."
    )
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
    positive: Omitted[Label] = Field(default=None, description="With two classes.")
    curves: Omitted[Curves] = Field(default=None, description="With two classes.")
    p_value: Omitted[float] = Field(
        default=None, description="With `cv.permutations`: the chance of such a score by luck."
    )
    permutation_scores: Omitted[list[float]] = Field(
        default=None, description="The best mean score on each shuffle of the targets."
    )
    request: Omitted[dict[str, JsonValue]] = Field(
        default=None, description="The `cv` that was asked for. Earlier releases did not store it."
    )
    verdict: Verdict

    @model_validator(mode="before")
    @classmethod
    def _judge_earlier_result(cls, data: Any) -> Any:
        if not isinstance(data, dict) or "verdict" in data:
            return data
        return data | {"verdict": _Unjudged.model_validate(data).verdict()}


class _FoldScores(Reply):
    mean: float
    scores: list[float] = Field(min_length=1)


class _Unjudged(Reply):
    """A result of an earlier release, which kept the folds' scores but not the rows' answers."""

    metric: MetricName
    best: _FoldScores
    candidates: list[Any]
    nested: _FoldScores | None = None
    baseline: float

    def verdict(self) -> Verdict:
        held_out = self.nested or self.best
        evidence = Evidence(
            METRICS[self.metric],
            held_out.mean,
            self.baseline,
            standard_error_of_mean(held_out.scores),
            n_candidates=1 if self.nested else max(1, len(self.candidates)),
            doubt="one score cannot rule out luck" if len(held_out.scores) == 1 else None,
        )
        is_regression = evidence.metric.reads == "value"
        return decide(evidence, "regression" if is_regression else "classification")


def measure(target: Target, *outcomes: Outcome) -> Metrics:
    """Each metric's mean over the outcomes, if all of them define it."""
    scored, means = [ScoredRows(target, outcome) for outcome in outcomes], {}
    for metric in (each for each in METRICS.values() if each.suits(target)):
        scores = [score for rows in scored if (score := metric.score(rows)) is not None]
        if len(scores) == len(scored):
            means[metric.name] = sum(float(score) / len(scores) for score in scores)
    return Metrics(**means)


def per_class(target: Target, outcome: Outcome) -> list[ClassFigures]:
    scored = ScoredRows(target, outcome)
    figures = zip(
        target.scored_classes,
        scored.n_actual,
        scored.precision,
        scored.recall,
        scored.f1,
        strict=True,
    )
    return [
        ClassFigures(label=label, n_rows=n_rows, precision=precision, recall=recall, f1=f1)
        for label, n_rows, precision, recall, f1 in figures
    ]
