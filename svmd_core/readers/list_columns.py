"""Polars columns of lists of numbers, as vectors."""

import numpy as np
import polars as pl

from svmd_core.tables.table import Column
from svmd_core.tables.vectors import vector_column


def holds_vectors(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric()


def vectors_of(name: str, cells: pl.Series, width: int | None) -> Column:
    lists = cells.drop_nulls()
    if isinstance(lists.dtype, pl.Array):
        lists = lists.arr.to_list()
    lengths = lists.list.len().to_numpy().astype(np.int64)
    numbers = lists.explode(empty_as_null=False).cast(pl.Float64).to_numpy()
    return vector_column(name, cells.is_not_null().to_numpy(), lengths, numbers, width)
