"""Cross-validation as requested and as reported."""

from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, JsonValue, model_validator

from svmd_core.schemas import Body, Label, Omitted, Reply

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


Params: TypeAlias = dict[str, JsonValue]
Status: TypeAlias = Literal["scored", "unconverged", "pruned", "failed"]
MAX_FOLDS = 1000
FoldCount: TypeAlias = Annotated[int, Field(ge=2, le=MAX_FOLDS)]
Axis: TypeAlias = Annotated[list[JsonValue], Field(min_length=1)]


class CvSpec(Body):
    folds: FoldCount | Literal["loo"] | None = Field(default=None, description="5 by default.")
    fold_column: str | None = Field(default=None, description="Each of its values is one fold.")
    group_column: str | None = Field(
        default=None, description="Rows with the same value stay in the same fold."
    )
    metric: Metric | None = Field(default=None, description="`accuracy` or `rmse` by default.")
    grid: dict[str, Axis] | Literal["guide", "auto"] | None = Field(
        default=None, description="A map from learner or kernel fields to the values to try."
    )
    outer_folds: int | None = Field(
        default=None,
        ge=2,
        le=100,
        description="Also score the whole search, by nested cross-validation.",
    )

    @model_validator(mode="after")
    def _one_way_to_make_folds(self) -> Self:
        if self.fold_column is not None and (self.folds, self.group_column) != (None, None):
            raise ValueError("`fold_column` fixes the folds, so drop `folds` and `group_column`")
        return self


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
    params: Params = Field(description="Where it departs from the given learner.")
    mean: float | None
    std: float | None
    scores: list[float]
    status: Status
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
    metric: Metric
    best: Candidate
    candidates: list[Candidate]
    metrics: Metrics = Field(description="Of the best candidate's out-of-fold predictions.")
    classes: Omitted[list[Label]] = None
    confusion: Omitted[list[list[int]]] = Field(
        default=None, description="Rows are true classes and columns predicted, as in `classes`."
    )
    per_class: Omitted[list[ClassFigures]] = None
    nested: Omitted[Nested] = None
    baseline: float = Field(description="The score of always guessing the majority or the mean.")
