"""Ways in which the answer reaches the model: through a feature, or through copies of rows."""

import math

import numpy as np

from solver.arrays import Floats, Ints
from svmd_core.errors import listed
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.pipeline.plan import TrainingPlan
from svmd_core.selection.checks.resemblance import comparable, order_by, resemblance
from svmd_core.selection.checks.samples import across_targets
from svmd_core.selection.folds import Fold
from svmd_core.tables.table import Table

_FEWEST_ROWS = 50
_SCREENED_ROWS, _CONFIRMING_ROWS = 128, 10_000
_MOST_SPARSE_FEATURES = 1000
_MOST_SUSPECTS = 3
"""If more features each give the target, it is just easy to predict."""
_SUSPECT, _GIVES_CLASS, _GIVES_VALUE = 0.8, 0.95, 0.98
_IN_STEP = 0.99
"""A rank correlation."""
_REPEATED_SHARE, _FEWEST_REPEATS, _AGREEMENT = 0.3, 10, 0.98


def warn_of_telling_feature(plan: TrainingPlan, table: Table) -> list[Notice]:
    if not (found := telling_features(plan, table)):
        return []
    subject, which = ("Column", "it") if len(found) == 1 else ("Each of the columns", "one")
    message = (
        f"{subject} {listed(found)} all but gives the target by itself. If {which} is derived from "
        "the target, or not known when you predict, the model will fail in use; `exclude` it."
    )
    return [notice(WarningCode.SUSPECTED_LEAK, message)]


def telling_features(plan: TrainingPlan, table: Table) -> list[str]:
    """All features are screened on a few rows, and only the suspects are tried on many."""
    target, examples = plan.target, plan.examples
    encoders = plan.encoder.encoders
    names = [f.name for each in encoders if not each.is_text for f in each.features if not f.width]
    too_wide = table.sparse is not None and len(names) > _MOST_SPARSE_FEATURES
    n_features = len(plan.encoder.schema.names)
    too_few = len(examples.y) < _FEWEST_ROWS or n_features < 2 or not names
    if target.task == "one_class" or too_few or too_wide:
        return []

    def tell(names: list[str], which: Ints) -> Floats:
        values = _values(table, names, examples.rows[which])
        return resemblance(target, comparable(target, examples.y[which]), order_by(values))

    screened = tell(names, across_targets(target, examples.y, _SCREENED_ROWS))
    leading = np.argsort(-screened, kind="stable")[: _MOST_SUSPECTS + 1]
    if not (suspects := [names[at] for at in leading if screened[at] > _SUSPECT]):
        return []
    scores = tell(suspects, across_targets(target, examples.y, _CONFIRMING_ROWS, 0.9))
    enough = _GIVES_CLASS if target.classes else _GIVES_VALUE
    found = [name for name, score in zip(suspects, scores, strict=True) if score >= enough]
    if len(found) > min(_MOST_SUSPECTS, n_features - 1):
        return []
    return found if target.classes else _without_clocks(found, table, examples.rows)


def _without_clocks(names: list[str], table: Table, rows: Ints) -> list[str]:
    """A smooth series is given by its date, and by whatever grows with time, without any leak."""
    dates = [c.name for c in filter(None, map(table.find, names)) if c.type == "datetime"]
    if not dates:
        return names
    values = _values(table, [dates[0], *names], rows[:: len(rows) // _CONFIRMING_ROWS + 1])
    with_time = np.atleast_2d(np.corrcoef(order_by(values).argsort(axis=1)))[0, 1:]
    return [name for name, rho in zip(names, with_time, strict=True) if abs(rho) < _IN_STEP]


def warn_of_repeated_rows(plan: TrainingPlan, table: Table, fold: Fold) -> list[Notice]:
    """Copies, as oversampling or a join leaves them. Rows that are alike by chance do not count."""
    y, kinds = plan.examples.y, _kinds_of_row(plan, table)
    if kinds is None:
        return []
    trained, held = np.bincount(kinds[fold.train], minlength=len(y)), fold.scored
    is_repeat = trained[kinds] > (1 if fold.test is None else 0)
    # One row stands for each kind, or a single very common row would decide.
    distinct = held[np.unique(kinds[held], return_index=True)[1]]
    strata = y[distinct].astype(np.int64) if plan.target.classes else np.zeros_like(distinct)
    repeats, sizes = np.bincount(strata, is_repeat[distinct]), np.bincount(strata)
    if not np.any((repeats >= _FEWEST_REPEATS) & (repeats >= _REPEATED_SHARE * sizes)):
        return []
    target_of_kind = np.zeros(len(y))
    target_of_kind[kinds] = y
    differs = np.bincount(kinds, target_of_kind[kinds] != y, len(y)) > 0
    if differs[kinds[distinct[is_repeat[distinct]]]].mean() > 1 - _AGREEMENT:
        return []  # Copies would share their target.
    message = (
        f"In one fold, {is_repeat[held].sum()} of the {len(held)} held-out rows repeat a training "
        "row, so the score is too good; remove the copies (`class_weight` can replace "
        "oversampling), or keep them together with `cv.group_column`."
    )
    return [notice(WarningCode.SUSPECTED_LEAK, message)]


def _values(table: Table, names: list[str], rows: Ints) -> Floats:
    """(features, rows)."""
    if table.sparse is not None:
        part = table.take(rows).sparse
        assert part is not None
        return part.select(np.array(names, dtype=np.int64)).toarray().T
    return np.array([column.values[rows] for column in filter(None, map(table.find, names))])


def _kinds_of_row(plan: TrainingPlan, table: Table) -> Ints | None:
    """A number for each example that only its equals share.

    None if there are hardly any equals, or so few possible rows that equals are to be expected.
    """
    rows, names = plan.examples.rows, plan.encoder.schema.names
    if plan.encoder.schema.sparse:
        assert table.sparse is not None
        matrix = table.sparse.select(np.array(names, dtype=np.int64))
        if len(np.unique(matrix.data[: 100 * len(rows)])) < _FEWEST_ROWS:
            return None
        mixed = np.asarray(matrix @ np.random.default_rng(0).random(len(names)))[rows]
        return np.unique(mixed, return_inverse=True)[1]
    sizes = np.unique(plan.examples.y, return_counts=True)[1] if plan.target.classes else len(rows)
    fewest = max(_FEWEST_REPEATS, _REPEATED_SHARE / 4 * np.min(sizes))
    kinds, log_possible = np.zeros(len(rows), dtype=np.int64), 0.0
    for column in filter(None, map(table.find, names)):
        own = column.take(rows)
        for values in own.matrix().T if own.width else [own.values]:
            seen, codes = np.unique(values, return_inverse=True)
            distinct, kinds = np.unique(kinds * len(seen) + codes, return_inverse=True)
            if len(rows) - len(distinct) < fewest:
                return None
            log_possible += math.log(len(seen))
    return kinds if log_possible > math.log(100 * len(rows)) else None
