"""Reading the rows of a request by a version's schema."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from solver.arrays import csr_array
from svmd_core.encoding.schema import InputSchema, lacks_features
from svmd_core.encoding.table_encoder import Inputs, TableEncoder
from svmd_core.errors import Code, ProblemError, RowError, listed, quoted
from svmd_core.readers.json_rows import require_width
from svmd_core.schemas import Row
from svmd_core.tables.cells import MISSING_MARKERS, NUMBER_TYPES, Notation, column_from_json
from svmd_core.tables.dates import DateOrder
from svmd_core.tables.names import require_distinct
from svmd_core.tables.table import LIBSVM_LABEL, SparseFeatures, Table, sparse_index

Record = dict[str, Any]


def read_rows(
    encoder: TableEncoder, rows: Sequence[Row], columns: list[str] | None, keep: Sequence[str]
) -> Inputs:
    schema = encoder.schema
    if schema.all_numbers and not schema.sparse and (plain := _plain(schema, rows, columns)):
        return encoder.read_numbers(np.array(plain, dtype=np.float64))
    records = _matched(schema, as_records(schema, rows, columns))
    names = dict.fromkeys(chain.from_iterable(records))
    if schema.sparse:
        schema.require_indices(names, keep)
        table = _sparse_table(records, filter(schema.uses, names))
    elif schema.is_numbered(names):
        used = {name for name in names if 0 < (sparse_index(name) or 0) <= schema.n_numbers}
        table = schema.named(_sparse_table(records, used))
        names = {name: None for name in names if name not in used and name != LIBSVM_LABEL}
    else:
        table = _table(schema, records)
    return encoder.read_matched(table, schema.unknown_columns(names, keep))


def as_records(schema: InputSchema, rows: Sequence[Row], columns: list[str] | None) -> list[Record]:
    if columns is not None:
        require_distinct(columns)
    names = schema.names if columns is None else columns
    if columns is None and schema.sole_vector:
        rows = [[row] if _is_bare_vector(row) else row for row in rows]
    records = []
    for number, row in enumerate(rows):
        if isinstance(row, list):
            require_width(number, row, names)
        records.append(dict(zip(names, row, strict=True)) if isinstance(row, list) else row)
    return records


def kept_cells(records: Sequence[Record], keep: Sequence[str]) -> list[Record]:
    present = set(chain.from_iterable(records))
    if records and (absent := [name for name in keep if name not in present]):
        raise unknown_kept(absent)
    kept = [{name: record.get(name) for name in keep} for record in records]
    for number, cells in enumerate(kept):
        for name, cell in cells.items():
            if isinstance(cell, list | dict) and not _is_bare_vector(cell):
                complaint = f"holds {quoted(cell)}; give a single value or a vector to `keep`."
                raise RowError.at(Code.INVALID_VALUE, number, name, complaint)
    return kept


def unknown_kept(names: Sequence[str]) -> ProblemError:
    return ProblemError(
        Code.UNKNOWN_COLUMN,
        f"`keep` names {listed(names)}, which no row has; add or remove it.",
        column=names[0],
    )


def _is_bare_vector(cells: object) -> bool:
    if not isinstance(cells, list) or cells in ([], [None]):
        return False
    return NUMBER_TYPES.issuperset(map(type, cells))


def _plain(
    schema: InputSchema, rows: Sequence[Row], columns: list[str] | None
) -> list[list[Any]] | None:
    """The rows as arrays, if they hold the features as numbers and nothing else."""
    if columns not in (None, schema.names):
        return None
    names, arrays = schema.names, []
    for row in rows:
        if len(row) != len(names):
            return None
        try:
            arrays.append(row if isinstance(row, list) else [row[name] for name in names])
        except KeyError:
            return None
    return arrays if set(map(type, chain.from_iterable(arrays))) <= NUMBER_TYPES else None


def _matched(schema: InputSchema, records: list[Record]) -> list[Record]:
    """The records, with keys spelt as in training wherever a feature would be absent."""
    if schema.sparse:
        return records
    corrections: dict[tuple[str, ...], dict[str, str]] = {}
    matched = []
    for record in records:
        if schema.positions.keys() <= record.keys():
            matched.append(record)
            continue
        if (keys := tuple(record)) not in corrections:
            corrections[keys] = schema.known_names.corrections(keys)
        matched.append({corrections[keys].get(key, key): cell for key, cell in record.items()})
    return matched


def _table(schema: InputSchema, records: Sequence[Record]) -> Table:
    for number, record in enumerate(records):
        if not schema.positions.keys() <= record.keys():
            absent = [name for name in schema.names if name not in record]
            error = RowError.at(Code.MISSING_FEATURE, number, None, lacks_features(absent))
            error.column = absent[0]
            raise error
    columns = [
        column_from_json(
            feature.name,
            [record[feature.name] for record in records],
            feature.type,
            _notation(feature.date_order, feature.unit, feature.width),
        )
        for feature in schema.features
    ]
    return Table(len(records), tuple(columns))


@lru_cache(maxsize=256)
def _notation(date_order: DateOrder | None, unit: str | None, width: int | None) -> Notation:
    return Notation(date_order=date_order, markers=MISSING_MARKERS, unit=unit, width=width)


def _sparse_table(records: Sequence[Record], indices: Iterable[str]) -> Table:
    used = sorted(indices, key=int)
    columns = {name: column for column, name in enumerate(used)}
    names, cells, starts = [], [], [0]
    for record in records:
        for name, cell in record.items():
            if name in columns:
                names.append(name)
                cells.append(cell)
        starts.append(len(cells))

    def place(at: int) -> tuple[int, str]:
        return bisect_right(starts, at) - 1, names[at]

    values = column_from_json("", cells, "number", place=place).values
    parts = (
        values,
        np.array([columns[name] for name in names], np.int32),
        np.array(starts, np.int32),
    )
    matrix = csr_array(parts, shape=(len(records), len(used)))
    return Table(len(records), (), SparseFeatures(np.array(list(map(int, used)), np.int64), matrix))
