"""What a learner is asked to predict, and guessing that from the target column."""

from typing import Literal, TypeAlias

import numpy as np

from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.tables.table import Column

Task: TypeAlias = Literal["classification", "regression", "one_class"]


_MOST_VALUES_AS_CLASSES = 10


def guess_task(column: Column, to_regress: str) -> tuple[Task, list[Notice]]:
    if column.type != "number":
        return "classification", []
    values = np.unique(column.values[~column.missing])
    if len(values) > _MOST_VALUES_AS_CLASSES or (values != np.round(values)).any():
        return "regression", []
    message = (
        f"The target {quoted(column.name)} has {len(values)} whole values, which are taken as "
        f"classes; set {to_regress} if they are quantities."
    )
    return "classification", [notice(WarningCode.TASK_GUESSED, message)] if len(values) > 2 else []


def require_target(column: Column | None) -> Column:
    if column is None:
        raise ProblemError(
            Code.INVALID_REQUEST, "`target` is required; name the column to predict."
        )
    return column
