"""What all workbook formats share: choosing a sheet, and reading its cells as a table."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from svmd_core.errors import Code, ProblemError, listed, quoted
from svmd_core.limits import Limits, check_size
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.readers.file_format import Contents, no_rows
from svmd_core.readers.grid_table import find_decimals, read_grid
from svmd_core.readers.layout import SAMPLE_RECORDS, find_top, judged, records_of, skipped_titles
from svmd_core.readers.source import Source
from svmd_core.tables.grid import Grid

_FREE_AREA = 2**21
_AREA_PER_VALUE = 20


class Merged(NamedTuple):
    """Cells merged down a column, counted from 0. The value is kept in the first row alone."""

    row: int
    column: int
    n_rows: int


@dataclass(frozen=True)
class Sheet:
    """The series hold all cells, row by row, from the sheet's first row."""

    texts: pl.Series
    """Null for a number. Dates are in ISO-8601."""
    numbers: pl.Series
    width: int
    merged: Sequence[Merged]


def choose_sheet(
    names: Sequence[str], size_of: Callable[[str], int], source: Source
) -> tuple[str, list[Notice]]:
    """The sheet asked for, or the first with a quarter of the largest's cells.

    `size_of` is 0 for a sheet that is hidden or has under two rows.
    """
    if (given := source.options.sheet) is not None:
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

    sizes = {name: size for name in names if (size := size_of(name))}
    if not sizes:
        raise no_rows()
    chosen = next(name for name, size in sizes.items() if 4 * size >= max(sizes.values()))
    if not (others := [name for name in sizes if name != chosen]):
        return chosen, []
    message = (
        f"Only the sheet {quoted(chosen)} is read, not {listed(others)}; `sheet` picks another."
    )
    return chosen, [notice(WarningCode.OTHER_SHEETS, message)]


def read_sheet(sheet: Sheet, source: Source) -> Contents:
    # Numbers are spelt with the decimal mark of any numbers that were typed as text.
    decimals = find_decimals(Grid.of_rows(sheet.texts, sheet.width), None, source)
    numbers = sheet.numbers.cast(pl.String).str.strip_suffix(".0")
    numbers = numbers.str.replace(".", decimals.mark, literal=True)
    cells = numbers.zip_with(sheet.numbers.is_not_null(), sheet.texts)

    top, warnings = source.options.skip_lines, []
    if top is None:
        grid = Grid.of_rows(cells, sheet.width)
        first = int(grid.blank_rows().argmin())
        start = grid.slice(first, first + SAMPLE_RECORDS)
        head = records_of(start.columns(judged(range(grid.width))))
        top = first + find_top(head, len(head[0]))
        warnings = skipped_titles(head[: top - first])
    grid = Grid.of_rows(_filled(cells, sheet, top)[top * sheet.width :], sheet.width)
    contents = read_grid(
        grid, grid.blank_rows(), top + 1 + np.arange(grid.height), decimals, source
    )
    return contents.noting(warnings, skip_lines=top or None)


def check_extent(height: int, width: int, n_values: int, limits: Limits) -> None:
    """A sheet is loaded as the rectangle around its values, however few they are."""
    if height * width > max(_FREE_AREA, _AREA_PER_VALUE * n_values):
        raise ProblemError(
            Code.LIMIT_EXCEEDED,
            f"A sheet has {n_values} values but reaches row {height} and column {width}; "
            "clear the cells that lie far from the table.",
        )
    check_size(max(0, height - 1), width, limits)


def damaged_workbook(error: BaseException) -> ProblemError:
    return ProblemError(
        Code.INVALID_FILE,
        f"The workbook is damaged, or locked with a password ({quoted(str(error))}); "
        "save it again without one, or as CSV.",
    )


def _filled(cells: pl.Series, sheet: Sheet, top: int) -> pl.Series:
    """With a merged cell's value in each of its rows, unless it is a name in row `top`."""
    height, by_column = len(cells) // sheet.width, defaultdict(list)
    for row, column, n_rows in sheet.merged:
        if top < row < height - 1 and 0 <= column < sheet.width and n_rows > 1:
            by_column[column].append((row + 1, min(row + n_rows, height)))
    if not by_column:
        return cells
    origins = np.arange(len(cells)).reshape(height, sheet.width)
    for column, spans in by_column.items():
        starts, stops = (np.bincount(rows, minlength=height + 1) for rows in np.transpose(spans))
        is_covered = np.cumsum(starts - stops)[:-1] > 0
        origins[:, column] = np.maximum.accumulate(np.where(is_covered, 0, origins[:, column]))
    return cells.gather(origins.ravel())
