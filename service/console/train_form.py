"""From the Train form to a job's spec, with the choices that a newcomer should not have to make."""

import re
import unicodedata
from typing import Any, Literal

from service.datasets.schemas import Dataset
from service.jobs.kinds.train import TrainSpec
from svmd_core.errors import Code, ProblemError
from svmd_core.learners.svm.types import UntypedLearner
from svmd_core.schemas import QueryOptions
from svmd_core.tables.table import Column, Table

LEAVE_OUT = "leave_out."
"""Checkboxes are named by this and a column's position: browsers alter line breaks in names."""

_NESTED_ROWS = range(25, 2001)
"""Above this many rows, the best score is hardly optimistic and nesting the search is slow."""
_MOST_ROWS_FOR_FIVE_FOLDS = 10_000


class _Choices(QueryOptions):
    target: int
    model: str
    answer: Literal["auto", "c_svc", "epsilon_svr"] = "auto"
    kernel: Literal["auto", "rbf", "linear"] = "auto"
    time_limit: float = 120
    balanced: bool = False
    probability: bool = False


def train_spec(dataset: str, table: Table, fields: dict[str, str]) -> TrainSpec:
    given = {name: value for name, value in fields.items() if not name.startswith(LEAVE_OUT)}
    choices = _Choices.model_validate(given)
    if not 0 <= choices.target < len(table.columns):
        raise ProblemError(Code.UNKNOWN_COLUMN, "The dataset has no such column; choose another.")
    target = table.columns[choices.target]
    learner = _learner(choices, target)
    n_rows = table.n_rows - target.n_missing
    return TrainSpec.model_validate(
        {
            "dataset": dataset,
            "model": choices.model,
            "target": target.name,
            "exclude": [
                c.name for at, c in enumerate(table.columns) if f"{LEAVE_OUT}{at}" in fields
            ],
            "learner": learner,
            "cv": {
                "grid": "auto",
                "folds": max(2, min(n_rows, 5)) if n_rows <= _MOST_ROWS_FOR_FIVE_FOLDS else 3,
                "outer_folds": 5 if n_rows in _NESTED_ROWS else None,
                "metric": "balanced_accuracy" if "class_weight" in learner else None,
            },
            "time_limit": choices.time_limit or None,
        }
    )


def suggested_name(dataset: Dataset) -> str:
    stem = (dataset.name or "").partition(".")[0]
    plain = unicodedata.normalize("NFKD", stem).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9_]+", plain.lower())).lstrip("_-")[:64] or "model"


def _learner(choices: _Choices, target: Column) -> dict[str, Any]:
    learner: dict[str, Any] = (
        {} if choices.kernel == "auto" else {"kernel": {"type": choices.kernel}}
    )
    if choices.answer == "auto":
        # The type itself is left to the plan, which warns when it has to guess.
        kind = UntypedLearner().for_target(target)[0].type
    else:
        kind = learner["type"] = choices.answer
    if kind == "c_svc":
        learner["probability"] = choices.probability
        if choices.balanced:
            learner["class_weight"] = "balanced"
    return learner
