"""Cross-validation as a caller asks for it."""

from collections.abc import Set
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, JsonValue, model_validator

from svmd_core.pipeline.request import FitRequest
from svmd_core.schemas import Body, Omitted
from svmd_core.selection.metrics.registry import MetricName
from svmd_core.selection.threshold_goal import ThresholdGoal

MAX_FOLDS = 1000
FoldCount: TypeAlias = Annotated[int, Field(ge=2, le=MAX_FOLDS)]
_Values: TypeAlias = Annotated[list[JsonValue], Field(min_length=1)]


class CvSpec(Body):
    folds: FoldCount | Literal["loo"] | None = Field(default=None, description="5 by default.")
    fold_column: str | None = Field(default=None, description="Each of its values is one fold.")
    group_column: str | None = Field(
        default=None, description="Rows with the same value stay in the same fold."
    )
    time_column: Omitted[str] = Field(
        default=None,
        description="Each fold trains on the past and is scored on the period after it.",
    )
    holdout: Omitted[Annotated[float, Field(gt=0, lt=1)]] = Field(
        default=None,
        description="Instead of `folds`: one split with this share held out; with `time_column`, "
        "the latest rows.",
    )
    repeats: Omitted[Annotated[int, Field(ge=1, le=100)]] = Field(
        default=None, description="Repeat the folds with other shuffles."
    )
    permutations: Omitted[Annotated[int, Field(ge=1, le=10_000)]] = Field(
        default=None, description="Repeat the search on so many shuffled targets, for `p_value`."
    )
    metric: MetricName | None = Field(
        default=None, description="By default `accuracy` or `rmse`, and `roc_auc` for anomalies."
    )
    grid: dict[str, _Values] | Literal["guide", "auto"] | None = Field(
        default=None,
        description="The values to try for fields of the learner or its kernel, or for `scale`, "
        "`select.k` and `pca.components`.",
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
        if self.holdout is not None and (self.folds, self.fold_column) != (None, None):
            raise ValueError("`holdout` makes one split, so drop `folds` and `fold_column`")
        if self.time_column is not None and (self.grouping_columns() or self.folds == "loo"):
            raise ValueError(
                '`time_column` orders the folds, so drop `fold_column`, `group_column` and "loo"'
            )
        if (repeats := self.repeats or 1) > 1:
            if self.folds == "loo" or (self.time_column, self.fold_column) != (None, None):
                raise ValueError(
                    '`time_column`, `fold_column` and "loo" leave nothing to shuffle, so drop '
                    "`repeats`"
                )
            if repeats * (self.folds or 1) > MAX_FOLDS:
                raise ValueError(f"`repeats` × `folds` may be at most {MAX_FOLDS}")
        return self

    def splitting_columns(self) -> dict[str, str]:
        """The column that decides the folds, if one does, by the field that names it."""
        return self.grouping_columns() | self.model_dump(include={"time_column"})

    def grouping_columns(self) -> dict[str, str]:
        """Those of `splitting_columns` that cannot also be features."""
        return self.model_dump(include={"fold_column", "group_column"}, exclude_none=True)


class TrainingRequest(FitRequest):
    cv: CvSpec | None = None
    threshold: Omitted[ThresholdGoal] = Field(
        default=None,
        description="For two classes or one_class: choose where to cut the decision values, on "
        "out-of-fold ones. Without `cv` there are 5 folds.",
    )
    auto: bool = Field(
        default=False, description="Let svmd settle whatever the request leaves open."
    )

    def as_given(self, fields: Set[str] | None = None) -> dict[str, Any]:
        """As JSON without the defaults, which `auto` would take for the caller's own wishes."""
        include = None if fields is None else set(fields)
        return self.model_dump(mode="json", include=include, exclude_unset=True, exclude_none=True)

    @model_validator(mode="after")
    def _steps_have_sizes(self) -> Self:
        grid = self.cv.grid if self.cv and isinstance(self.cv.grid, dict) else {}
        select, pca = self.preprocess.select, self.preprocess.pca
        lacking = {
            "select.k": select and not select.k,
            "pca.components": pca and not pca.components,
        }
        for axis, is_lacking in lacking.items():
            if is_lacking and axis not in grid:
                raise ValueError(f"give `preprocess.{axis}`, or values for `{axis}` in `cv.grid`")
        return self
