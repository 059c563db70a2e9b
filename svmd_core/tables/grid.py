"""A rectangle of text cells, held so that its cost follows the number of cells in any shape."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from solver.arrays import Bools

_MOST_COLUMNS = 100
_FEWEST_ROWS = 5000


def is_wide(height: int, width: int) -> bool:
    """Whether a few calls of Polars for each column would cost more than the cells do."""
    return width > _MOST_COLUMNS and height < _FEWEST_ROWS


@dataclass(frozen=True, eq=False)
class Grid:
    cells: pl.DataFrame
    """One series for each column; or, for a wide grid, one series of all cells, row by row."""
    stride: int = 1
    """The number of a series' cells that belong to one row."""

    @classmethod
    def of_rows(cls, cells: pl.Series, width: int) -> Self:
        """From all cells, row by row."""
        cells = cells.rechunk()
        if is_wide(len(cells) // width, width):
            return cls(cells.to_frame(), width)
        return cls(pl.DataFrame({str(at): cells.gather_every(width, at) for at in range(width)}))

    @property
    def height(self) -> int:
        return self.cells.height // self.stride

    @property
    def width(self) -> int:
        return self.cells.width * self.stride

    @property
    def flat(self) -> pl.Series | None:
        """All cells, row by row, if the grid is wide."""
        return self.cells.to_series() if self.stride > 1 else None

    def row(self, at: int) -> list[str]:
        """Without padding."""
        if (flat := self.slice(at, at + 1).flat) is not None:
            return flat.str.strip_chars().fill_null("").to_list()
        return [(cell or "").strip() for cell in self.cells.row(at)]

    def column(self, at: int) -> pl.Series:
        if (flat := self.flat) is not None:
            return flat.gather(np.arange(at, len(flat), self.stride))
        return self.cells.to_series(at)

    def columns(self, positions: Sequence[int]) -> pl.DataFrame:
        if (flat := self.flat) is None:
            return pl.DataFrame({str(at): self.column(at) for at in positions})
        cells = flat.gather(np.add.outer(positions, np.arange(0, len(flat), self.stride)).ravel())
        columns = (cells.slice(n * self.height, self.height) for n in range(len(positions)))
        return pl.DataFrame(dict(zip(map(str, positions), columns, strict=True)))

    def slice(self, start: int, stop: int) -> Self:
        return type(self)(self.cells[start * self.stride : stop * self.stride], self.stride)

    def filter(self, rows: Bools) -> Self:
        kept = np.flatnonzero(rows)
        if len(kept) and kept[-1] - kept[0] < len(kept):
            return self.slice(int(kept[0]), int(kept[-1]) + 1)
        return type(self)(self.cells.filter(pl.Series(np.repeat(rows, self.stride))), self.stride)

    def blank_rows(self) -> Bools:
        rows = np.arange(self.height)
        for at in range(min(self.width, _MOST_COLUMNS) if self.stride > 1 else self.width):
            column = self.column(at)
            rows = rows[_is_blank(column if len(rows) == self.height else column.gather(rows))]
            if not len(rows):
                break
        blank = np.zeros(self.height, dtype=np.bool_)
        blank[rows] = True
        if len(rows) and (flat := self.filter(blank).flat) is not None:
            blank[rows] = _is_blank(flat).reshape(len(rows), -1).all(axis=1)
        return blank

    def blank_columns(self, among: Sequence[int]) -> set[int]:
        if len(among) > _MOST_COLUMNS and (flat := self.flat) is not None:
            blank = _is_blank(flat).reshape(-1, self.stride).all(axis=0)
            return set(np.flatnonzero(blank).tolist()).intersection(among)
        return {at for at in among if _is_blank(self.column(at)).all()}


def _is_blank(cells: pl.Series) -> Bools:
    return (cells.str.strip_chars() == "").fill_null(True).to_numpy()
