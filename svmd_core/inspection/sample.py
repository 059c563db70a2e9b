"""The rows that a version's charts show: few enough to be cheap, however large it is."""

from dataclasses import dataclass

import numpy as np

from solver.arrays import Bools, Floats, Ints, Matrix
from svmd_core.errors import Code, ProblemError
from svmd_core.pipeline.examples import read_weights
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.tables.quoted_numbers import as_numbers
from svmd_core.tables.table import Table

_MOST_ROWS = 600
_LEAST_ROWS = 50
_LEAST_PER_CLASS = 3
_MOST_CELLS = 2**20
_WORK = 2 * 10**9
"""Multiplications that one chart may spend on predicting."""
_WORK_PER_VECTOR, _WORK_PER_MACHINE = 12, 200


@dataclass(frozen=True, eq=False)
class Sample:
    """Training rows or, for a version without its dataset, its own vectors."""

    x: Matrix
    """Preprocessed."""
    truth: Floats | None
    """Class codes or regression values; None for vectors, and for rows without labels."""
    predicted: Floats
    is_support: Bools
    from_dataset: bool
    out_of: int


def affordable_rows(pipeline: Pipeline) -> int:
    model = pipeline.model
    vectors = model.vectors
    work = vectors.size + _WORK_PER_VECTOR * vectors.shape[0]
    work += sum(len(machine.support) + _WORK_PER_MACHINE for machine in model.machines)
    return int(_WORK * (model.n_cells or 1) // max(1, work))


def take_sample(pipeline: Pipeline, table: Table | None, weight: str | None = None) -> Sample:
    """`weight` names the column of row weights that the version was trained with."""
    model = pipeline.model
    fitting = _MOST_CELLS // (pipeline.dense_width + 1)
    most = max(_LEAST_ROWS, min(_MOST_ROWS, affordable_rows(pipeline), fitting))
    if table is None and model.takes_kernel_values:
        raise ProblemError(
            Code.INVALID_REQUEST, "A precomputed kernel keeps no rows, and its dataset is gone."
        )
    if table is None:
        out_of = model.vectors.shape[0]
        chosen = _choose(np.zeros(out_of), most)
        x, truth, is_support = model.vectors[chosen], None, np.ones(len(chosen), np.bool_)
    else:
        truths = truths_of(pipeline, table)
        usable = np.ones(table.n_rows, np.bool_) if truths is None else ~np.isnan(truths)
        if weight is not None:
            usable &= read_weights(weight, table, None, ~usable) > 0
        strata = truths if pipeline.target.task == "classification" else None
        rows, out_of = _choose_rows(table, usable, strata, most), int(np.count_nonzero(usable))
        x = pipeline.preprocess_unchecked(pipeline.encoder.read(table.take(rows)))
        truth = None if truths is None else truths[rows]
        is_support = np.isin(rows, () if model.vector_rows is None else model.vector_rows)
    predicted = pipeline.predict(model.decision(x))
    is_support &= model.vectors_are_rows
    return Sample(x, truth, predicted, is_support, table is not None, out_of)


def truths_of(pipeline: Pipeline, table: Table) -> Floats | None:
    """Class codes or regression values, with NaN in rows that training had no use for."""
    target = pipeline.target
    column = None if target.name is None else table.find(target.name)
    if column is None or target.task == "one_class":
        return None
    if target.task == "regression":
        return (as_numbers(column) or column).values
    codes, _ = target.read_labels(column)
    return np.where(codes < len(target.classes), codes, np.nan)


def _choose_rows(table: Table, usable: Bools, strata: Floats | None, most: int) -> Ints:
    """Some of the rows that training could use.

    A large stored table gives its sample, and other rows only of the classes that this lacks.
    """
    rows = table.sample_rows[usable[table.sample_rows]]
    if len(rows) < _LEAST_ROWS:
        rows = np.flatnonzero(usable)
    elif strata is not None:
        lacking = np.flatnonzero(usable & ~np.isin(strata, np.unique(strata[rows])))
        n_classes = len(np.unique(strata[lacking]))
        rows = np.append(rows, lacking[_choose(strata[lacking], _LEAST_PER_CLASS * n_classes)])
    chosen = _choose(np.zeros(len(rows)) if strata is None else strata[rows], most)
    return rows[chosen]


def _choose(strata: Floats, most: int) -> Ints:
    """Random positions, the same on every visit, among them a few of each stratum."""
    order = np.random.default_rng(0).permutation(len(strata))
    left, first = order, []
    for _ in range(_LEAST_PER_CLASS):
        found = np.unique(strata[left], return_index=True)[1]
        first.append(left[found])
        left = np.delete(left, found)
    return np.concatenate([*first, left])[:most]
