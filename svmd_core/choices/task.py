"""Whether the target holds classes or amounts."""

import numpy as np

from svmd_core.choices.draft import Draft, choice
from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.learners.tasks import guess_task, require_target
from svmd_core.pipeline.plan import target_column_of
from svmd_core.tables.cells import Notation, read_text
from svmd_core.tables.quoted_numbers import as_numbers
from svmd_core.tables.table import Column

_FEW_VALUES = 10
_MOST_CODES, _LEAST_ROWS_PER_CODE, _UNEVENNESS = 100, 5, 4
_MANY_VALUES, _LEAST_ROWS_PER_CLASS = 20, 2.5
_CLASSIFIERS_FIELDS = ("learner.multiclass", "learner.class_weight", "learner.probability")


def choose_task(draft: Draft) -> Draft:
    is_network = draft.request.learner.type == "rbf_network"
    if draft.gives("learner.task" if is_network else "learner.type"):
        return draft
    column = require_target(target_column_of(draft.request, draft.table))
    if draft.gives(*_CLASSIFIERS_FIELDS, "positive", "threshold"):
        regresses, reason = False, "The request has fields that only a classifier takes."
    elif draft.gives("learner.epsilon"):
        regresses, reason = True, "The request gives `epsilon`, which only a regression takes."
    else:
        regresses, reason = _judge(column)
    if is_network:
        task = "regression" if regresses else "classification"
        return draft.choosing(choice("learner.task", task, reason))
    return draft.choosing(choice("learner.type", "epsilon_svr" if regresses else "c_svc", reason))


def _judge(column: Column) -> tuple[bool, str]:
    """Whether to regress, and why."""
    subject, numbers = f"The target {quoted(column.name)}", as_numbers(column)
    values, counts = np.unique(column.values[~column.missing], return_counts=True)
    if numbers is None:
        _refuse_a_class_for_each_row(column, len(values), int(counts.sum()))
        return False, f"{subject} has {len(values)} labels."
    if _are_codes(numbers):
        reason = (
            f"{subject} numbers {len(values)} values that are about equally common, like classes."
        )
        return False, reason
    is_few = column.type != "number" and len(values) <= _FEW_VALUES
    if is_few or len(values) == 2 or guess_task(numbers, "")[0] == "classification":
        doubt = "; set `learner.type` to epsilon_svr if they are amounts" * (len(values) > 2)
        return False, f"{subject} has only {len(values)} values, which are taken as classes{doubt}."
    return True, f"{subject} has {len(values)} different numbers, which are taken as amounts."


def _are_codes(column: Column) -> bool:
    """Counts and grades thin out towards their ends, and numbered classes do not."""
    values, counts = np.unique(column.values[~column.missing], return_counts=True)
    if not _FEW_VALUES < len(values) <= _MOST_CODES or values[0] not in (0, 1):
        return False
    is_even = _LEAST_ROWS_PER_CODE <= counts.min() >= counts.max() / _UNEVENNESS
    return bool(is_even and (np.diff(values) == 1).all())


def _refuse_a_class_for_each_row(column: Column, n_values: int, n_rows: int) -> None:
    if n_values <= _MANY_VALUES:
        return
    if column.type == "datetime":
        found, remedy = "dates", "predict a number instead, such as the days from another date"
    elif len((reading := read_text(column, "number", Notation())).strays) and reading.share > 0.5:
        stray = quoted(column.label(column.values[reading.strays[0]]))
        found, remedy = "amounts", f"empty the cells that are not numbers, such as {stray}"
    elif n_rows < _LEAST_ROWS_PER_CLASS * n_values:
        found, remedy = "texts", "name another column, or group its values"
    else:
        return
    raise ProblemError(
        Code.INVALID_TARGET,
        f"The target {quoted(column.name)} has {n_values} different {found} in {n_rows} rows, "
        f"too many to be classes; {remedy}, or set `learner.type` to c_svc.",
        column=column.name,
    )
