"""Excel workbooks up to 2003. xlrd reads them, since it holds only the cells that are there."""

import io
from typing import Any

import polars as pl
import xlrd

from svmd_core.limits import body_too_large
from svmd_core.readers.file_format import Contents, FileFormat, no_rows
from svmd_core.readers.sheets import (
    Merged,
    Sheet,
    check_extent,
    choose_sheet,
    damaged_workbook,
    read_sheet,
)
from svmd_core.readers.source import Source

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_OTHER_DOCUMENTS = [name.encode("utf-16-le") for name in ("WordDocument", "PowerPoint Document")]
_BLANK = (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK)


def _recognises(data: bytes) -> bool:
    return data.startswith(_COMPOUND_FILE) and not any(name in data for name in _OTHER_DOCUMENTS)


def _read(source: Source) -> Contents:
    try:
        book = xlrd.open_workbook(
            file_contents=source.data, logfile=io.StringIO(), formatting_info=True, ragged_rows=True
        )
    # A damaged file raises anything from an AssertionError to a struct.error.
    except Exception as error:
        raise damaged_workbook(error) from error

    def size_of(name: str) -> int:
        sheet = book.sheet_by_name(name)
        height, width, _ = _extent(sheet)
        return height * width if not sheet.visibility and height > 1 else 0

    name, warnings = choose_sheet(book.sheet_names(), size_of, source)
    sheet = _load(book.sheet_by_name(name), book.datemode, source)
    return read_sheet(sheet, source).noting(warnings, sheet=name)


def _extent(sheet: Any) -> tuple[int, int, int]:
    """The rows and columns up to the last value, and the number of values."""
    height = width = n_values = 0
    for row in range(sheet.nrows):
        filled = [at for at, kind in enumerate(sheet.row_types(row)) if kind not in _BLANK]
        if filled:
            height, width, n_values = row + 1, max(width, filled[-1] + 1), n_values + len(filled)
    return height, width, n_values


def _load(sheet: Any, date_mode: int, source: Source) -> Sheet:
    height, width, n_values = _extent(sheet)
    if not n_values:
        raise no_rows()
    check_extent(height, width, n_values, source.limits)
    texts: list[str | None] = [None] * (height * width)
    numbers: list[float | None] = [None] * (height * width)
    for row in range(height):
        cells = zip(sheet.row_types(row), sheet.row_values(row), strict=True)
        for at, (kind, value) in enumerate(cells, start=row * width):
            if kind == xlrd.XL_CELL_TEXT:
                texts[at] = value
            elif kind == xlrd.XL_CELL_BOOLEAN:
                texts[at] = "true" if value else "false"
            elif kind == xlrd.XL_CELL_DATE and 0 <= value < 2_957_000:
                texts[at] = xlrd.xldate_as_datetime(value, date_mode).isoformat(" ")
            elif kind in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                numbers[at] = value
    # Cells share their strings in the file, but not in memory.
    if sum(map(len, filter(None, texts))) > source.limits.max_body_bytes:
        raise body_too_large(source.limits.max_body_bytes)
    merged = [Merged(row, column, stop - row) for row, stop, column, _ in sheet.merged_cells]
    return Sheet(
        pl.Series(texts, dtype=pl.String), pl.Series(numbers, dtype=pl.Float64), width, merged
    )


XLS = FileFormat("xls", _recognises, _read, is_text=False, is_compressed=True)
