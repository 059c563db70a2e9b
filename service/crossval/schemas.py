"""Cross-validation as requested and as reported."""

from typing import Literal, TypeAlias

from pydantic import Field, JsonValue

from service.schemas import Body, Label, Omitted, Reply

Metric: TypeAlias = Literal[
    "accuracy",
    "balanced_accuracy",
    "f1",
    "f1_macro",
    "roc_auc",
    "average_precision",
    "rmse",
    "mae",
    "r2",
]


class CvSpec(Body):
    folds: int = Field(default=5, ge=2, le=1000)
    metric: Metric | None = Field(default=None, description="`accuracy` or `rmse` by default.")


class Metrics(Reply):
    """Those that apply to the task and are defined for the rows."""

    accuracy: Omitted[float] = None
    balanced_accuracy: Omitted[float] = None
    f1: Omitted[float] = None
    f1_macro: Omitted[float] = None
    precision: Omitted[float] = None
    recall: Omitted[float] = None
    roc_auc: Omitted[float] = None
    average_precision: Omitted[float] = None
    rmse: Omitted[float] = None
    mae: Omitted[float] = None
    r2: Omitted[float] = None
    outlier_share: Omitted[float] = None


class Candidate(Reply):
    params: dict[str, JsonValue] = Field(description="Where it departs from the given learner.")
    mean: float | None
    std: float | None
    scores: list[float]
    status: Literal["scored", "unconverged", "pruned", "failed"]


class CvResult(Reply):
    metric: Metric
    best: Candidate
    candidates: list[Candidate]
    metrics: Metrics = Field(description="Of the best candidate's out-of-fold predictions.")
    classes: Omitted[list[Label]] = None
    confusion: Omitted[list[list[int]]] = Field(
        default=None, description="Rows are true classes and columns predicted, as in `classes`."
    )
    baseline: float = Field(description="The score of always guessing the majority or the mean.")
