"""The SHA-256 of a table's contents, whatever file they came from and however they are stored."""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np
import orjson

from solver.arrays import Floats
from svmd_core.tables.table import Column, Table
from svmd_core.tables.threads import in_blocks, map_columns

_BLOCK_ROWS = 2**15


def table_sha256(table: Table) -> str:
    """It covers the columns' names, types and values, in order."""
    described = [(column.name, column.type, column.categories) for column in table.columns]
    digest = hashlib.sha256(orjson.dumps([table.n_rows, described]))
    for part in map_columns(_values_digest, in_blocks(table.columns, table.n_rows), table.n_rows):
        digest.update(part)
    for column in table.columns:
        if isinstance(column.vectors, np.ndarray):
            digest.update(numbers_digest([column.vectors.ravel()]))
    if table.sparse is not None:
        matrix = table.sparse.matrix.sorted_indices()
        for positions in (matrix.indptr, table.sparse.indices[matrix.indices]):
            digest.update(positions.astype("<i8").data)
        digest.update(matrix.data.astype("<f8").data)
    return digest.hexdigest()


def _values_digest(columns: Sequence[Column]) -> bytes:
    values = columns[0].values if len(columns) == 1 else np.concatenate([c.values for c in columns])
    return numbers_digest([values])


def numbers_digest(parts: Iterable[Floats]) -> bytes:
    digest = hashlib.sha256()
    for values in parts:
        for start in range(0, len(values), _BLOCK_ROWS):
            # NaN has many bit patterns and zero has two. No column holds an infinity.
            block = np.fmin(values[start : start + _BLOCK_ROWS], np.inf) + 0.0
            digest.update(block.astype("<f8", copy=False).data)
    return digest.digest()
