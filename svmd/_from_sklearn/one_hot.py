"""OneHotEncoder: each of its columns is a sum of svmd's, which drop and merge nothing."""

from numbers import Real
from typing import Any

import numpy as np

from solver.arrays import csr_array
from svmd._from_sklearn.columns import Columns
from svmd._from_sklearn.refusal import option_refusal, refusal, require_fitted
from svmd._from_sklearn.sources import InputColumn, Sources
from svmd_core.tables.cells import as_text


def one_hot(step: Any, columns: Columns, sources: Sources) -> Columns:
    require_fitted(step, "categories_")
    require_double(step)
    if len(columns.inputs) < columns.width or any(c.is_scaled for c in columns.inputs.values()):
        raise refusal("a OneHotEncoder of scaled or encoded columns", "give it the inputs")
    return Columns.joined(
        [_column(step, at, columns.inputs[at], sources) for at in range(columns.width)]
    )


def require_double(step: Any) -> None:
    """Later steps would go on in the step's own precision."""
    if np.dtype(step.dtype).kind == "f" and np.dtype(step.dtype) != np.float64:
        raise option_refusal(step, "dtype", "svmd computes in float64, so fit it with that")


def _column(step: Any, at: int, column: InputColumn, sources: Sources) -> Columns:
    levels = [_spelling(value, column.name) for value in step.categories_[at]]
    if len(set(levels)) < len(levels) or (None in levels and column.fill is not None):
        raise refusal(
            f"the categories of {column.name!r}, of which some look alike or are both None and NaN",
            "fit on one spelling of each, with NaN for a gap",
        )
    infrequent = getattr(step, "infrequent_categories_", None)
    merged = () if infrequent is None or infrequent[at] is None else infrequent[at]
    rare = {_spelling(value, column.name) for value in merged}
    frequent = [level for level in levels if level not in rare]
    output_of = dict.fromkeys(rare, len(frequent)) | {c: n for n, c in enumerate(frequent)}
    n_outputs = len(frequent) + bool(rare)

    categories = [level for level in levels if level is not None]
    gap = None if column.fill is None else _spelling(column.fill, column.name)
    known = [(output_of[c], n) for n, c in enumerate([gap, *categories]) if c in output_of]
    rows, encoded = np.array(known).T
    shape = n_outputs, len(categories) + 1
    weights, offsets = csr_array((np.ones(len(known)), (rows, encoded)), shape), np.zeros(n_outputs)
    if rare and step.handle_unknown in ("infrequent_if_exist", "warn"):
        # The last output is 1 unless the value is a frequent one.
        is_frequent = rows < len(frequent)
        rows, encoded = rows[is_frequent], encoded[is_frequent]
        places = np.append(rows, np.full(len(rows), len(frequent))), np.tile(encoded, 2)
        weights, offsets[-1] = csr_array((np.repeat([1.0, -1.0], len(rows)), places), shape), 1

    required = step.handle_unknown == "error" and gap not in output_of
    source = sources.category(column.name, categories, required)
    outputs = Columns.of_encoded(source.start, weights, offsets)
    dropped = None if step.drop_idx_ is None else step.drop_idx_[at]
    if dropped is None:
        return outputs
    return outputs.take([n for n in range(n_outputs) if n != output_of[levels[dropped]]])


def _spelling(value: Any, name: str) -> str | None:
    """None for a gap."""
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or (isinstance(value, Real) and value != value):
        return None
    if isinstance(value, str) and not value.strip():
        raise refusal(
            f"the category {value!r} of {name!r}, which svmd reads as a gap",
            "fit on NaN or a word in its place",
        )
    if not isinstance(value, str | int | float):
        raise refusal(f"the {type(value).__name__} categories of {name!r}", "fit on strings")
    return as_text(value)
