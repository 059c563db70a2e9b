"""From the Train form to a job's spec. What the form leaves open, `auto` settles."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import ConfigDict, Field

from service.console.drafts import Draft
from service.console.model_names import given_name
from service.jobs.kinds.train import TrainSpec
from svmd_core.choices import draft as settling
from svmd_core.choices.task import choose_task
from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.limits import Limits
from svmd_core.schemas import QueryOptions
from svmd_core.selection.metrics.registry import METRICS
from svmd_core.tables.table import Column, Table

NO_TARGET = "none"

_HOLDOUT = 0.2
_FOR_CLASSES = {
    "balanced": "learner.class_weight",
    "probability": "learner.probability",
    "positive": "positive",
    "goal": "threshold",
}


class _Options(QueryOptions):
    model_config = ConfigDict(extra="ignore")

    answer: Literal["c_svc", "epsilon_svr"] | None = None
    kernel: Literal["rbf", "linear"] | None = None
    time_limit: float = 120
    balanced: bool = False
    probability: bool = False
    folds: int | Literal["holdout"] | None = None
    metric: str | None = None
    positive: str | None = None
    goal: Literal["recall", "precision", "f1"] | None = None
    percent: float = Field(default=90, gt=0, le=100)
    cells: int | Literal["auto"] | None = None


def train_spec(dataset: str, table: Table, draft: Draft, limits: Limits) -> TrainSpec:
    options, fields = _Options.model_validate(draft.fields), draft.fields
    target = None if fields.get("target") == NO_TARGET else _column(table, fields, "target")
    folds = {
        role: _column(table, fields, role).name
        for role in ("time_column", "group_column")
        if role in fields
    }
    if len(folds) > 1:
        raise ProblemError(
            Code.INVALID_REQUEST, "`time_column` and `group_column` do not go together; choose one."
        )
    unused = {target and target.name, folds.get("group_column")}
    columns = {
        at: column.name for at, column in enumerate(table.columns) if column.name not in unused
    }
    left_out = [name for at, name in columns.items() if at in draft.left_out]
    encoded = sorted(columns.keys() & draft.encoders.keys() - draft.left_out)
    body = {
        "dataset": dataset,
        "model": given_name(fields),
        "target": target and target.name,
        "auto": True,
        "exclude": left_out,
        "preprocess": {"encode": {columns[at]: draft.encoders[at] for at in encoded}},
        "cv": folds | _folds(options),
        "time_limit": options.time_limit or None,
    }
    kind: str | None
    if target is None or options.answer:
        kind = "one_class" if target is None else options.answer
    else:
        kind = _guess(_spec(body), table, target, limits)
    asked = [label for field, label in _FOR_CLASSES.items() if getattr(options, field)]
    if asked and kind != "c_svc":
        found = f"{quoted(target.name)} is taken as amounts" if target else "there are none"
        raise ProblemError(
            Code.INVALID_REQUEST, f"`{asked[0]}` is for classes, and {found}; take it back."
        )
    if target is None and (asked := [*folds, *filter(fields.get, ("folds", "metric"))]):
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"`{asked[0]}` is for scoring, which needs a column to predict; take it back.",
        )
    # A guessed type is left to the job, which gives its reason.
    learner = {"type": kind if target is None else options.answer} | _learner(options)
    return _spec(
        body | {"learner": learner, "positive": options.positive, "threshold": _goal(options)}
    )


def _column(table: Table, fields: Mapping[str, str], field: str) -> Column:
    position = fields.get(field, "")
    if position not in map(str, range(len(table.columns))):
        raise ProblemError(Code.UNKNOWN_COLUMN, f"`{field}` names no column; choose one.")
    return table.columns[int(position)]


def _guess(spec: TrainSpec, table: Table, target: Column, limits: Limits) -> str | None:
    """`auto` lets a small table have a class for each row, which is never what was meant here."""
    kind = choose_task(settling.Draft.of(spec, table, limits)).request.learner.type
    if kind == "c_svc":
        n_classes, n_rows = len(target.distinct), table.n_rows - target.n_missing
        if n_classes > max(2, n_rows / 2):
            raise ProblemError(
                Code.INVALID_TARGET,
                f"The target {quoted(target.name)} has {n_classes} different values in {n_rows} "
                "rows, too many to be classes; choose another column, or set `learner.type`.",
            )
    return kind


def _learner(options: _Options) -> dict[str, Any]:
    return {
        "kernel": {"type": options.kernel},
        "class_weight": "balanced" if options.balanced else None,
        "probability": options.probability or _scores_probabilities(options.metric) or None,
        "cells": {"max_rows": options.cells} if isinstance(options.cells, int) else options.cells,
    }


def _scores_probabilities(metric: str | None) -> bool:
    return metric in METRICS and METRICS[metric].reads == "probability"


def _folds(options: _Options) -> dict[str, Any]:
    split = {"holdout": _HOLDOUT} if options.folds == "holdout" else {"folds": options.folds}
    return {"metric": options.metric, **split}


def _goal(options: _Options) -> dict[str, Any] | None:
    if options.goal is None:
        return None
    return {"maximize": "f1"} if options.goal == "f1" else {options.goal: options.percent / 100}


def _spec(body: dict[str, Any]) -> TrainSpec:
    return TrainSpec.model_validate(_without_blanks(body))


def _without_blanks(body: dict[str, Any]) -> dict[str, Any]:
    """`auto` keeps whatever is given, even if it is empty."""
    inner = {k: _without_blanks(v) if isinstance(v, dict) else v for k, v in body.items()}
    return {name: value for name, value in inner.items() if value not in (None, [], {})}
