"""Workbooks in XML, read by Calamine. A formula gives the value that was saved with it.

Calamine holds the whole rectangle around a sheet's values, with a copy of its text in every cell,
so a small file can ask for any amount of memory. Each format measures its sheets first.
"""

from collections.abc import Callable, Sequence

import fastexcel
import numpy as np
import polars as pl

from svmd_core.readers.file_format import Contents, no_rows
from svmd_core.readers.sheets import Merged, Sheet, choose_sheet, damaged_workbook, read_sheet
from svmd_core.readers.source import Source


def read_workbook(source: Source, merged_in: Callable[[str], Sequence[Merged]]) -> Contents:
    def size_of(name: str) -> int:
        sheet = book.load_sheet(name, header_row=None, dtypes="string")
        return sheet.height * sheet.width if sheet.visible == "visible" and sheet.height > 1 else 0

    try:
        book = fastexcel.read_excel(source.data)
        name, warnings = choose_sheet(book.sheet_names, size_of, source)
        loaded = [
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)
            for dtype in ("string", "float", "boolean")
        ]
        frames = [typed.to_polars() for typed in loaded]
    except (fastexcel.FastExcelError, pl.exceptions.PanicException) as error:
        raise damaged_workbook(error) from error
    if frames[0].is_empty():
        raise no_rows()

    height, width = frames[0].shape
    by_row = np.arange(height * width).reshape(width, height).T.ravel()
    texts, numbers, flags = (
        pl.concat(frame, rechunk=True).gather(by_row) for frame in map(list, frames)
    )
    # Only numbers and booleans read as booleans. The text of a number would be rounded.
    is_number = (flags.is_not_null() & ~texts.is_in(["true", "false"])).fill_null(False)
    left = loaded[0].selected_columns[0].absolute_index
    merged = [cells._replace(column=cells.column - left) for cells in merged_in(name)]
    sheet = Sheet(texts.set(is_number, None), numbers.set(~is_number, None), width, merged)
    return read_sheet(sheet, source).noting(warnings, sheet=name)
