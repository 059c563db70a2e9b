"""From a grid of text cells, as delimited files and sheets give, to a table."""

from collections.abc import Mapping, Sequence

import numpy as np

from solver.arrays import Bools, Ints
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.readers.data_rows import data_rows
from svmd_core.readers.file_format import Contents, no_rows
from svmd_core.readers.header import distinct_names, find_header
from svmd_core.readers.layout import judged, records_of
from svmd_core.readers.row_lines import RowLines, naming_lines
from svmd_core.readers.source import Source
from svmd_core.tables import wide
from svmd_core.tables.column_types import Typed, type_short_text, type_text
from svmd_core.tables.grid import Grid
from svmd_core.tables.numbers import Decimals, guess_decimals
from svmd_core.tables.table import ColumnType
from svmd_core.tables.threads import map_columns

_SAMPLE_CELLS = 5000
_SHORT_COLUMN = 300


def find_decimals(grid: Grid, delimiter: str | None, source: Source) -> Decimals:
    if (flat := grid.flat) is not None:
        at = np.random.default_rng(0).integers(len(flat), size=_SAMPLE_CELLS // 2)
        sample = flat.gather(at).drop_nulls().str.strip_chars().to_list()
    else:
        step = grid.height // max(5, _SAMPLE_CELLS // grid.width) + 1
        records = records_of(grid.cells[np.arange(0, grid.height, step)])
        sample = [cell for record in records for cell in record]
    earlier = source.expected.read_as.decimal if source.expected.read_as else None
    return guess_decimals(sample, delimiter, source.options.decimal, earlier)


def read_grid(
    grid: Grid, blank: Bools, lines: Ints, decimals: Decimals, source: Source
) -> Contents:
    """`grid` starts at the table's top; `blank` marks the rows that hold nothing."""
    kept, warnings = _rows_to_keep(grid, blank, source)
    grid = grid.filter(kept)
    cells = grid.columns(judged(range(grid.width)))
    header = find_header(grid, cells, decimals, source)
    is_data, dropped = data_rows(cells, header, decimals)
    if not is_data.any():
        raise no_rows()
    body = grid.filter(is_data)

    if header.names is None:
        positions, names = _numbered_columns(body, source)
    else:
        positions, names = _named_columns(body, header.names)
    names, repeated = distinct_names(names)
    declared = (
        {
            name: header.types[at]
            for at, name in zip(positions, names, strict=True)
            if at in header.types
        }
        if header.types
        else {}
    )
    lines = lines[kept][is_data]
    with naming_lines(RowLines.of(lines)):
        contents = type_grid(body, positions, names, decimals, source, declared)
    return contents.on_lines(lines).noting(
        warnings + header.warnings + repeated + dropped,
        decimal=decimals.mark,
        header=header.names is not None,
    )


def type_grid(
    grid: Grid,
    positions: Sequence[int],
    names: Sequence[str],
    decimals: Decimals,
    source: Source,
    declared: Mapping[str, ColumnType],
) -> Contents:
    """The table of the columns at `positions`. `declared` has the types that the file states."""
    source.check_size(grid.height, len(names))
    source = source.declaring(declared)
    names = source.settle_names(names)
    settled, texts = {}, None
    if (flat := grid.flat) is not None:
        all_names = np.full(grid.width, "", dtype=object)
        all_names[positions] = names
        wanted = np.zeros(grid.width, dtype=np.bool_)
        wanted[positions] = source.may_be("number", names)
        settled = wide.number_columns(all_names.tolist(), flat, wanted, source.notation(decimals))
        wanted[positions] = source.may_be("category", names)
        wanted[list(settled)] = False
        if wanted.any():
            settled |= wide.word_columns(all_names.tolist(), flat, wanted)
        if grid.height <= _SHORT_COLUMN and 20 * (len(names) - len(settled)) > len(names):
            texts = flat.to_list()

    def type_column(place: tuple[int, str]) -> Typed:
        at, name = place
        if at in settled:
            return settled[at], []
        if texts:
            return type_short_text(name, texts[at :: grid.width], source.rules(name, decimals))
        return type_text(name, grid.column(at), source.rules(name, decimals))

    typed = map_columns(type_column, zip(positions, names, strict=True), grid.height)
    return Contents.of_columns(typed)


def _rows_to_keep(grid: Grid, blank: Bools, source: Source) -> tuple[Bools, list[Notice]]:
    used = np.flatnonzero(~blank)
    if not len(used):
        raise no_rows()
    inner = np.zeros(grid.height, dtype=np.bool_)
    inner[used[0] : used[-1] + 1] = True
    n_blank = np.count_nonzero(inner) - len(used)
    # Predictions are matched to rows by position, so a blank line in a one-column file is kept.
    if not n_blank or (source.expected.predicting and grid.width == 1):
        return inner, []
    warnings = []
    if source.expected.predicting:
        message = (
            f"Empty rows get no prediction, and the file has {n_blank} between "
            "its others; pass `keep` to match answers to rows."
        )
        warnings.append(notice(WarningCode.SKIPPED_LINES, message))
    return ~blank, warnings


def _named_columns(body: Grid, titles: Sequence[str]) -> tuple[list[int], list[str]]:
    """A column without a name is called c and its position, or dropped if it is empty."""
    empty = body.blank_columns([at for at, title in enumerate(titles) if not title])
    positions, taken = [at for at in range(body.width) if at not in empty], set(titles)
    return positions, [titles[at] or _unused(f"c{at + 1}", taken) for at in positions]


def _numbered_columns(body: Grid, source: Source) -> tuple[list[int], list[str]]:
    width, fewest = body.width, max(1, len(source.expected.types))
    if body.blank_columns([width - 1]):
        empty = body.blank_columns(range(fewest, width))
        while width - 1 in empty:
            width -= 1
    return list(range(width)), source.names_without_header(width)


def _unused(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    return name
