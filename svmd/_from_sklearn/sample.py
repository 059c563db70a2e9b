"""The caller's sample rows, and holding a converted model against scikit-learn on them."""

import copy
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.sparse import issparse

from solver.arrays import Floats
from svmd._errors import ProblemError, SvmdError
from svmd._sparse import SparseRows
from svmd._tables import Table, table_of
from svmd_core.errors import numbering_rows
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.rows import read_rows

TOLERANCE = 1e-8
"""Absolute up to 1, and relative above it."""
_CELLS_AT_ONCE = 1_000_000


class Sample:
    def __init__(self, rows: Any, width: int | None) -> None:
        """`width` is None for a model that takes a list of texts."""
        self.is_sparse = issparse(rows)
        if width is None and (isinstance(rows, str) or len(getattr(rows, "shape", [0])) != 1):
            raise SvmdError("The model takes a list of texts; give such a list as `sample`.")
        self._given = list(rows) if width is None else _in_float64(rows)
        self._table = (
            Table([[text] for text in self._given]) if width is None else table_of(rows, None)
        )
        if not len(self._table.rows):
            raise SvmdError("`sample` has no rows; give some, or leave it out.")
        name = getattr(rows, "name", None)
        self.names = (
            [name] if width is None and isinstance(name, str) and name else self._table.columns
        )
        """Those of a frame's columns, or of a series of texts."""

    def rename(self, names: Sequence[str]) -> None:
        """For a model that takes its columns by position."""
        self._table = Table(self._table.rows, list(names))

    def columns_with(self, *types: type) -> set[str]:
        """Those with a cell of such a type, which a fitted model does not record."""
        if self.is_sparse:
            return set()
        columns = zip(self._table.columns or (), zip(*self._table.rows, strict=False), strict=False)
        return {name for name, cells in columns if not set(types).isdisjoint(map(type, cells))}

    def require_same(
        self, pipeline: Pipeline, steps: Sequence[Any], estimator: Any, names: Sequence[str]
    ) -> None:
        x = self._given
        try:
            for step in steps:
                x = step.transform(x)
            labels = estimator.predict(x)
        except (TypeError, ValueError) as error:
            reason = str(error).partition("\n")[0]
            raise SvmdError(f"scikit-learn's own model refuses `sample`: {reason}") from error
        model, decision = pipeline.model, np.concatenate(list(self._decisions(pipeline, names)))
        if pipeline.target.task == "regression":
            _require_close("prediction", decision, labels)
            return
        _require_close("decision value", decision, _decision(estimator, x))
        if model.calibrated:
            _require_close("probability", model.probability(decision), estimator.predict_proba(x))
        ours = pipeline.target.labels(pipeline.predict(decision))
        for row, pair in enumerate(zip(ours, labels.tolist(), strict=True)):
            if pair[0] != pair[1]:
                raise _differs("label", row, *pair)

    def _decisions(self, pipeline: Pipeline, names: Sequence[str]) -> Iterator[Floats]:
        """The rows are read as those of a request are."""
        table, columns = self._table, self._table.columns or list(names)
        if pipeline.schema.sparse and isinstance(table.rows, SparseRows):
            table = Table(SparseRows(table.rows.matrix, 1))
        size = max(1, _CELLS_AT_ONCE // len(columns))
        for start in range(0, len(table.rows), size):
            with numbering_rows(range(start, start + size)):
                rows = table.plain_rows(start, start + size)
                yield pipeline.decision(read_rows(pipeline.encoder, rows, columns, ()))


def _in_float64(rows: Any) -> Any:
    """scikit-learn would preprocess float32 rows in float32."""
    if (polars := sys.modules.get("polars")) and isinstance(rows, polars.DataFrame):
        return rows.cast({polars.Float32: polars.Float64})
    if hasattr(rows, "select_dtypes"):
        return rows.astype(dict.fromkeys(rows.select_dtypes(["float16", "float32"]), "float64"))
    is_float = getattr(getattr(rows, "dtype", None), "kind", None) == "f"
    # Copied in any case, since a step with copy=False overwrites its input.
    return rows.astype(np.float64) if is_float else copy.deepcopy(rows)


def _decision(estimator: Any, x: Any) -> Any:
    """One value per machine, with svmd's signs."""
    if not hasattr(estimator, "decision_function_shape") or len(estimator.classes_) == 2:
        return estimator.decision_function(x)
    by_pair = copy.copy(estimator)
    by_pair.decision_function_shape = "ovo"
    return -by_pair.decision_function(x)


def _require_close(what: str, ours: Floats, theirs: Any) -> None:
    theirs = np.reshape(theirs, ours.shape)
    excess = np.abs(ours - theirs) / np.maximum(1, np.abs(theirs))
    if not excess.max() <= TOLERANCE:
        row, column = np.unravel_index(excess.argmax(), excess.shape)
        raise _differs(what, int(row), ours[row, column].item(), theirs[row, column].item())


def _differs(what: str, row: int, ours: object, theirs: object) -> ProblemError:
    return ProblemError(
        "import_differs",
        f"For row {row} of the sample, svmd gives the {what} {ours!r} and scikit-learn {theirs!r}, "
        "so nothing was imported. Look in that row for a category in another spelling, or a gap.",
        row=row,
    )
