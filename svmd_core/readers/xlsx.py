"""Excel workbooks. Calamine reads the cells; formulas give the value that was saved with them."""

import fastexcel
import polars as pl

from svmd_core.errors import Code, ProblemError, listed, quoted
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.readers.file_format import Contents, FileFormat, no_rows
from svmd_core.readers.grid import blank_rows, find_decimals, read_grid
from svmd_core.readers.layout import SAMPLE_RECORDS, find_top, records_of, skipped_titles
from svmd_core.readers.source import Source
from svmd_core.readers.xlsx_merged import fill_merged
from svmd_core.readers.xlsx_size import check_workbook, damaged_workbook


def _recognises(data: bytes) -> bool:
    """A zip file names each member in plain text."""
    return data.startswith(b"PK\x03\x04") and b"xl/workbook.xml" in data


def _read(source: Source) -> Contents:
    check_workbook(source.data, source.limits)
    try:
        book = fastexcel.read_excel(source.data)
        sheet, warnings = _choose_sheet(book, source)
        loaded = [
            book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)
            for dtype in ("string", "float", "boolean")
        ]
        texts, numbers, flags = (typed.to_polars() for typed in loaded)
    except (fastexcel.FastExcelError, pl.exceptions.PanicException) as error:
        raise damaged_workbook(error) from error
    if texts.is_empty():
        raise no_rows()

    # Only cells that are not text read as booleans. Numbers are spelt again, because the library
    # rounds them, and with the decimal mark of any numbers that were typed as text.
    is_number = [
        flag.is_not_null() & ~text.is_in(["true", "false"])
        for text, flag in zip(texts, flags, strict=True)
    ]
    typed_in = pl.DataFrame(t.set(mask, None) for t, mask in zip(texts, is_number, strict=True))
    decimals = find_decimals(typed_in, None, source)
    cells = pl.DataFrame(
        number.cast(pl.String)
        .str.strip_suffix(".0")
        .str.replace(".", decimals.mark, literal=True)
        .zip_with(mask, text)
        for number, mask, text in zip(numbers, is_number, texts, strict=True)
    )

    top = source.options.skip_lines
    if top is None:
        first = int(blank_rows(cells).argmin())
        head = records_of(cells[first : first + SAMPLE_RECORDS])
        top = first + find_top(head)
        warnings += skipped_titles(head[: top - first])
    left = loaded[0].selected_columns[0].absolute_index
    cells = fill_merged(cells[top:], source.data, sheet, top, left)
    parsed = read_grid(cells, blank_rows(cells), decimals, source)
    return parsed.noting(warnings, sheet=sheet, skip_lines=top or None)


def _choose_sheet(book: fastexcel.ExcelReader, source: Source) -> tuple[str, list[Notice]]:
    """The sheet asked for, or the first visible one with a quarter of the largest's cells."""
    names, given = book.sheet_names, source.options.sheet
    if given is not None:
        by_number = {str(number): name for number, name in enumerate(names, start=1)}
        if given not in names and given not in by_number:
            raise ProblemError(
                Code.INVALID_REQUEST,
                f"`sheet` names {quoted(given)}, which the workbook lacks; "
                f"use one of {listed(names, most=20)}.",
            )
        return given if given in names else by_number[given], []
    if len(names) == 1:
        return names[0], []

    sheets = (book.load_sheet(name, header_row=None, dtypes="string") for name in names)
    sizes = {s.name: s.height * s.width for s in sheets if s.visible == "visible" and s.height > 1}
    if not sizes:
        raise no_rows()
    chosen = next(name for name, size in sizes.items() if 4 * size >= max(sizes.values()))
    if not (others := [name for name in sizes if name != chosen]):
        return chosen, []
    message = (
        f"Only the sheet {quoted(chosen)} is read, not {listed(others)}; `sheet` picks another."
    )
    return chosen, [notice(WarningCode.OTHER_SHEETS, message)]


XLSX = FileFormat("xlsx", _recognises, _read, is_text=False, is_compressed=True)
