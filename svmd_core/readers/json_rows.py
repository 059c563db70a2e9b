"""JSON, as `{"name"?, "columns"?, "rows"}` or a bare array of rows."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import Field

from solver.arrays import Bools, Floats
from svmd_core.errors import Code, ProblemError, RowError, listed
from svmd_core.json_text import nan_as_null, parse_json
from svmd_core.readers.file_format import Contents, FileFormat, no_rows
from svmd_core.readers.source import Source
from svmd_core.readers.typed_columns import type_columns
from svmd_core.schemas import Body, Row
from svmd_core.tables.cells import NUMBER_TYPES
from svmd_core.tables.column_types import type_json
from svmd_core.tables.grid import is_wide
from svmd_core.validation import validated

# JSON below a comment or a code fence is still meant as JSON, and better refused as such.
_START = re.compile(
    rb'(?:\s*+(?://|```).*\n)*+\s*+(?:\{\s*["}]|\[\s*[\[\]{]|\[[-\d"].*\]\s*?(?:\n|$))'
)
_SAMPLE_BYTES = 2**20


class InlineDataset(Body):
    name: str | None = Field(default=None, max_length=255)
    columns: list[str] | None = Field(default=None, description="Names for rows given as arrays.")
    rows: list[Row]


def starts_like_json(data: bytes) -> bool:
    return _START.match(data[:_SAMPLE_BYTES]) is not None


def _read(source: Source) -> Contents:
    # An object is the body of a request, which is held to strict JSON. An array is a file.
    is_array = source.data[:1000].lstrip().startswith(b"[")
    data = nan_as_null(source.data) if is_array else source.data
    document = parse_json(data, source.limits.max_json_depth)
    if _is_by_column(document):
        raise ProblemError(
            Code.INVALID_REQUEST,
            "The JSON has no `rows`; send an array with an object for each row, as pandas does "
            'with orient="records".',
        )
    inline = validated(
        InlineDataset, {"rows": document} if isinstance(document, list) else document
    )
    return read_rows(inline, source)


def _is_by_column(document: object) -> bool:
    if not isinstance(document, dict) or "rows" in document:
        return False
    return len(document) > 1 and all(isinstance(cells, dict | list) for cells in document.values())


def read_rows(inline: InlineDataset, source: Source) -> Contents:
    keys = inline.columns or _keys(inline.rows, source)
    if not inline.rows or not keys:
        raise no_rows()
    source.check_size(len(inline.rows), len(keys))
    names = source.settle_names(keys)
    rows = [_cells(number, row, keys) for number, row in enumerate(inline.rows)]
    if unlisted := sorted(_object_keys(inline.rows) - set(keys)):
        raise ProblemError(
            Code.UNKNOWN_COLUMN,
            f"The rows have the keys {listed(unlisted)}, which `columns` lacks; add them there.",
            column=unlisted[0],
        )
    columns = list(zip(*rows, strict=True))
    contents = type_columns(
        names,
        lambda at, rules: type_json(names[at], columns[at], rules),
        source,
        _numbers(columns) if is_wide(len(rows), len(names)) else None,
    )
    return replace(contents, name=inline.name)


def _numbers(columns: Sequence[Sequence[object]]) -> tuple[Floats, Bools]:
    is_number = [NUMBER_TYPES.issuperset(map(type, cells)) for cells in columns]
    zeros = [0] * len(columns[0])
    numbers = [cells if counts else zeros for cells, counts in zip(columns, is_number, strict=True)]
    return np.array(numbers, dtype=np.float64).T, np.array(is_number)


def require_width(number: int, row: Sequence[object], names: Sequence[str]) -> None:
    if len(row) != len(names):
        raise RowError.at(
            Code.INVALID_ROW,
            number,
            None,
            f"has {len(row)} values for the {len(names)} columns {listed(names)}; "
            "give one value for each, or correct `columns`.",
        )


def _object_keys(rows: Sequence[Row]) -> set[str]:
    return set().union(*(row for row in rows if isinstance(row, dict)))


def _keys(rows: Sequence[Row], source: Source) -> list[str]:
    """Column names in order of first appearance."""
    if source.expected.types and all(isinstance(row, list) for row in rows):
        return list(source.expected.types)
    for number, row in enumerate(rows):
        if isinstance(row, list):
            raise RowError.at(
                Code.INVALID_ROW, number, None, "is an array; name its values in `columns`."
            )
    return list(dict.fromkeys(key for row in rows for key in row))


def _cells(number: int, row: Row, names: Sequence[str]) -> Sequence[object]:
    if isinstance(row, dict):
        return [row.get(name) for name in names]
    require_width(number, row, names)
    return row


JSON = FileFormat("json", starts_like_json, _read)
