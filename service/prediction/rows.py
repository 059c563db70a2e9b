"""Reading the rows of a request by a version's schema."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from service.preprocessing.inputs import Inputs, InputSchema, missing_features
from solver.arrays import Matrix
from svmd_core.errors import Code, ProblemError, listed, quoted
from svmd_core.readers.json_rows import require_width
from svmd_core.schemas import Row
from svmd_core.tables.cells import MISSING_MARKERS, NUMBER_TYPES, Notation, column_from_json
from svmd_core.tables.names import require_distinct

Record = dict[str, Any]


def read_rows(
    schema: InputSchema, rows: Sequence[Row], columns: list[str] | None, keep: Sequence[str]
) -> Inputs:
    if not rows:
        return Inputs(np.empty((0, len(schema.features) + schema.keeps_unseen)), [])
    if schema.all_numbers and not schema.sparse and (plain := _plain(schema, rows, columns)):
        return Inputs(np.array(plain, dtype=np.float64), [])
    records = _matched(schema, as_records(schema, rows, columns))
    warnings = schema.unknown_columns(dict.fromkeys(chain.from_iterable(records)), keep)
    if schema.sparse:
        return Inputs(_read_sparse(schema, records), warnings)
    inputs = _read_dense(schema, records)
    return Inputs(inputs.matrix, warnings + inputs.warnings)


def as_records(schema: InputSchema, rows: Sequence[Row], columns: list[str] | None) -> list[Record]:
    if columns is not None:
        require_distinct(columns)
    names = schema.names if columns is None else columns
    records = []
    for number, row in enumerate(rows):
        if isinstance(row, list):
            require_width(number, row, names)
        records.append(dict(zip(names, row, strict=True)) if isinstance(row, list) else row)
    return records


def kept_cells(records: Sequence[Record], keep: list[str]) -> list[Record]:
    present = set(chain.from_iterable(records))
    if records and (absent := [name for name in keep if name not in present]):
        raise unknown_kept(absent)
    kept = [{name: record.get(name) for name in keep} for record in records]
    for number, cells in enumerate(kept):
        for name, cell in cells.items():
            if isinstance(cell, list | dict):
                raise ProblemError(
                    Code.INVALID_VALUE,
                    f"Row {number}, column {quoted(name)} holds {quoted(cell)}; "
                    "give a single value to `keep`.",
                )
    return kept


def unknown_kept(names: Sequence[str]) -> ProblemError:
    return ProblemError(
        Code.UNKNOWN_COLUMN, f"`keep` names {listed(names)}, which no row has; add or remove it."
    )


def _plain(
    schema: InputSchema, rows: Sequence[Row], columns: list[str] | None
) -> list[list[Any]] | None:
    """The input matrix, if the rows hold the features as numbers and nothing else."""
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


def _read_dense(schema: InputSchema, records: Sequence[Record]) -> Inputs:
    for number, record in enumerate(records):
        if not schema.positions.keys() <= record.keys():
            absent = [name for name in schema.names if name not in record]
            raise missing_features(f"Row {number}", absent)
    columns = [
        column_from_json(
            feature.name,
            [record[feature.name] for record in records],
            feature.type,
            Notation(date_order=feature.date_order, markers=MISSING_MARKERS),
        )
        for feature in schema.features
    ]
    return schema.read_columns(columns)


def _read_sparse(schema: InputSchema, records: Sequence[Record]) -> Matrix:
    placed = schema.sparse_positions(dict.fromkeys(chain.from_iterable(records)))
    rows, names, cells = [], [], []
    for number, record in enumerate(records):
        for name, cell in record.items():
            if name in placed:
                rows.append(number)
                names.append(name)
                cells.append(cell)
    values = column_from_json("", cells, "number", place=lambda at: (rows[at], names[at])).values
    positions = np.array([placed[name] for name in names], dtype=np.int64)
    return schema.sparse_matrix(values, np.array(rows, dtype=np.int64), positions, len(records))
