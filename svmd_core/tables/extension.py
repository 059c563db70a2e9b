"""A dataset that is an earlier one's rows, then new ones."""

from dataclasses import replace

import numpy as np
from scipy.sparse import vstack

from svmd_core.errors import Code, ProblemError, listed
from svmd_core.tables.cells import convert
from svmd_core.tables.names import unquoted
from svmd_core.tables.table import Column, SparseFeatures, Table
from svmd_core.tables.vectors import join_vectors


def extend(first: Table, second: Table) -> Table:
    """Columns are matched by name, and keep the order and the types of `first`."""
    if (first.sparse is None) != (second.sparse is None):
        raise ProblemError(
            Code.INVALID_REQUEST,
            "`extends` cannot join LIBSVM data and a table; send the rows in the same form.",
        )
    old, new = ({column.name: column for column in table.columns} for table in (first, second))
    if old.keys() != new.keys():
        lacking, extra = [n for n in old if n not in new], [n for n in new if n not in old]
        faults = [
            f"{verb} {listed(names)}"
            for verb, names in (("lack", lacking), ("add", extra))
            if names
        ]
        raise ProblemError(
            Code.UNKNOWN_COLUMN,
            f"The new rows {' and '.join(faults)}; give them the columns of the dataset that they "
            "extend, and check `header`.",
            column=(lacking + extra)[0],
        )
    sparse = None
    if first.sparse is not None and second.sparse is not None:
        indices = np.union1d(first.sparse.indices, second.sparse.indices)
        parts = [first.sparse.select(indices), second.sparse.select(indices)]
        sparse = SparseFeatures(indices, vstack(parts, format="csr"))
    columns = tuple(_join(column, convert(new[name], column.type)) for name, column in old.items())
    return Table(first.n_rows + second.n_rows, columns, sparse)


def _join(first: Column, second: Column) -> Column:
    if first.type == "vector":
        return join_vectors(first, convert(second, "vector", width=first.width))
    # The earlier rows may have been stored with the single quotes that their file had.
    in_quotes = {unquoted(category): category for category in first.categories}
    in_quotes |= {category: category for category in first.categories}
    second = replace(second, categories=tuple(in_quotes.get(c, c) for c in second.categories))
    categories = tuple(sorted({*first.categories, *second.categories}))
    positions = {category: position for position, category in enumerate(categories)}
    parts = []
    for column in (first, second):
        values = column.values
        if column.type == "category":
            values = column.translate(np.array([positions[c] for c in column.categories]))
            # The other part may have been told that this spelling is a category.
            values[column.missing] = positions.get(column.missing_marker or "", np.nan)
        parts.append(values)
    markers = {column.missing_marker for column in (first, second) if column.missing.any()}
    marker = markers.pop() if len(markers) == 1 else None
    return replace(
        first,
        values=np.concatenate(parts),
        categories=categories,
        missing_marker=marker,
        date_order=first.date_order or second.date_order,
        unit=first.unit or second.unit,
    )
