"""Weka's ARFF, dense or sparse. Attributes keep their declared types.

SciPy's reader takes neither sparse rows nor strings, so Polars splits the rows.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from solver.arrays import Bools
from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.limits import check_size
from svmd_core.readers.file_format import Contents, FileFormat, no_rows
from svmd_core.readers.grid_table import type_grid
from svmd_core.readers.header import distinct_names
from svmd_core.readers.row_lines import RowLines, naming_lines
from svmd_core.readers.source import Source, count_bytes
from svmd_core.tables.dates import DateOrder
from svmd_core.tables.grid import Grid
from svmd_core.tables.table import ColumnType

_START = re.compile(rb"(?:\s*+%.*\n)*+\s*+@(?i:relation)\s")
_DATA = re.compile(r"^[ \t]*@data\b.*\n?", re.IGNORECASE | re.MULTILINE)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*|\w+)(.*)", re.IGNORECASE)
_FIRST_CATEGORY = re.compile(rf"\{{\s*({_QUOTED}|[^,}}]*)")
_VALUE = rf"{_QUOTED}|[^,\s](?:[^,\t]*[^,\s])?"
_WORD = rf"{_QUOTED}|[^,\s]+"
_COMMENT = rf"""^((?:{_QUOTED}|[^%'"])*?)(?:^|\s)%.*"""
_ESCAPES = {r"\\": "\\", r"\'": "'", r"\"": '"', r"\%": "%", r"\n": "\n", r"\r": "\r", r"\t": "\t"}
_TYPES: dict[str, ColumnType] = {
    **dict.fromkeys(("numeric", "real", "integer"), "number"),
    **{"string": "category", "date": "datetime"},
}


@dataclass(frozen=True)
class _Attribute:
    name: str
    type: ColumnType
    omitted: str | None
    """What a sparse row means by leaving it out."""
    date_order: DateOrder | None = None


def _read(source: Source) -> Contents:
    text = source.data.decode()
    data = _DATA.search(text)
    header = text[: data.end() if data else None].split("\n")
    attributes = [
        _attribute(line.strip(), number)
        for number, line in enumerate(header, start=1)
        if line.lstrip()[:10].lower() == "@attribute"
    ]
    if data is None or not attributes:
        raise ProblemError(
            Code.INVALID_FILE, "The ARFF file lacks @attribute or @data; send the whole file."
        )
    check_size(count_bytes(source.data, "\n") - len(header), len(attributes), source.limits)
    lines = (
        pl.DataFrame({"text": text[data.end() :].split("\n")})
        .with_row_index("line", offset=len(header))
        .with_columns(pl.col("text").str.replace(_COMMENT, "$1").str.strip_chars())
        .filter(pl.col("text") != "")
    )
    if lines.is_empty():
        raise no_rows()
    source.check_size(lines.height, len(attributes))

    is_sparse = lines["text"][0].startswith("{")
    cells = _sparse_cells(lines, attributes) if is_sparse else _dense_cells(lines, len(attributes))
    names, warnings = distinct_names(_unquoted(pl.Series([a.name for a in attributes])).to_list())
    orders = {n: a.date_order for n, a in zip(names, attributes, strict=True) if a.date_order}
    expected = replace(source.expected, date_orders={**source.expected.date_orders, **orders})
    declared = {name: attribute.type for name, attribute in zip(names, attributes, strict=True)}
    grid, decimals = Grid.of_rows(cells, len(names)), source.given_decimals
    source = replace(source, expected=expected)
    numbers = lines["line"].to_numpy()
    with naming_lines(RowLines.of(numbers)):
        contents = type_grid(grid, range(len(names)), names, decimals, source, declared)
    return contents.on_lines(numbers).noting(warnings)


def _attribute(line: str, number: int) -> _Attribute:
    match = _ATTRIBUTE.match(line)
    if match and (first := _FIRST_CATEGORY.match(match[2])):
        return _Attribute(match[1], "category", first[1].strip())
    if not match or (type_ := _TYPES.get(match[2].lower())) is None:
        raise ProblemError(
            Code.INVALID_FILE,
            f"Line {number} declares {quoted(line)}; give a name and then numeric, string, date "
            "or a list of categories.",
            line=number,
        )
    letters = "".join(dict.fromkeys(re.findall("[dMy]", match[3]))).lower()
    orders: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd") if type_ == "datetime" else ()
    order = next((order for order in orders if order == letters), None)
    return _Attribute(match[1], type_, "0" if type_ == "number" else None, order)


def _dense_cells(lines: pl.DataFrame, width: int) -> pl.Series:
    # Weka splits at spaces too, but many files have unquoted spaces between their commas.
    values = lines["text"].str.extract_all(_VALUE)
    if (values.list.len() < width).all():
        values = lines["text"].str.extract_all(_WORD)
    uneven = (values.list.len() != width).to_numpy()
    _refuse_first(lines, uneven, f"does not have {width} values; give one for each attribute, or ?")
    return _unquoted(values.explode())


def _sparse_cells(lines: pl.DataFrame, attributes: list[_Attribute]) -> pl.Series:
    pair, width = rf"\d+\s+(?:{_QUOTED}|[^,\s}}]+)", len(attributes)
    is_row = lines["text"].str.contains(rf"^\{{\s*(?:{pair}\s*,?\s*)*\}}$")
    _refuse_first(lines, ~is_row.to_numpy(), "is no sparse row; write one such as {0 1.5, 3 yes}")
    pairs = lines.with_row_index("row").with_columns(pl.col("text").str.extract_all(pair))
    pairs = pairs.explode("text", empty_as_null=False)
    index_text, values = pairs["text"].str.extract_groups(r"(\d+)\s+(.*)").struct.unnest()
    index = index_text.cast(pl.Int64, strict=False).fill_null(width).clip(0, width).to_numpy()
    _refuse_first(pairs, index == width, f"has an index past {width - 1}; count attributes from 0")
    at = pairs["row"].to_numpy().astype(np.int64) * width + index
    _refuse_first(
        pairs, ~pl.Series(at).is_first_distinct().to_numpy(), "repeats an index; keep one"
    )

    origins = np.tile(np.arange(width, dtype=np.uint32), lines.height)
    origins[at] = width + np.arange(len(at))
    omitted = pl.Series([attribute.omitted for attribute in attributes], dtype=pl.String)
    return _unquoted(pl.concat([omitted, values])).gather(origins)


def _unquoted(cells: pl.Series) -> pl.Series:
    inner = cells.str.slice(1).str.head(-1).str.replace_many(_ESCAPES)
    return inner.zip_with(cells.str.contains(f"^(?:{_QUOTED})$").fill_null(False), cells)


def _refuse_first(lines: pl.DataFrame, faulty: Bools, complaint: str) -> None:
    if faulty.any():
        line = lines["line"][int(faulty.argmax())]
        raise ProblemError(Code.INVALID_FILE, f"Line {line} {complaint}.", line=line)


# Sparse rows become dense, so a small file may stand for a large table.
ARFF = FileFormat("arff", lambda data: bool(_START.match(data)), _read, is_compressed=True)
