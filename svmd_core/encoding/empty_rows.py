"""Counting the rows that have no value for any feature.

Every prediction does this, so each function stops at the first sign that there are none.
"""

import numpy as np

from solver.arrays import Floats, Sparse
from svmd_core.encoding.schema import InputSchema
from svmd_core.tables.table import Table


def count_empty_rows(schema: InputSchema, table: Table) -> int:
    if table.sparse is not None and schema.sparse:
        return _count_empty_sparse(table.sparse.matrix)
    empty, count = None, 0
    for feature in schema.features:
        if (column := table.find(feature.name)) is None:
            continue
        # To this model, the file's mark for a gap may be a category.
        if column.missing_marker and column.missing_marker in (feature.categories or ()):
            return 0
        empty = column.missing if empty is None else empty & column.missing
        if not (count := int(np.count_nonzero(empty))):
            break
    return count


def count_empty_numbers(numbers: Floats) -> int:
    if not np.count_nonzero(np.isnan(numbers[:, 0])):
        return 0
    return int(np.count_nonzero(np.isnan(numbers).all(axis=1)))


def _count_empty_sparse(matrix: Sparse) -> int:
    """An absent value is 0, so a row is empty only if it has entries and all are null."""
    if not len(gaps := np.isnan(matrix.data).nonzero()[0]):
        return 0
    rows, n_gaps = np.unique(matrix.indptr.searchsorted(gaps, "right") - 1, return_counts=True)
    return int(np.count_nonzero(n_gaps == np.diff(matrix.indptr)[rows]))
