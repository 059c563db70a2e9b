"""The number by which people find a dataset's row in its file."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import sqlalchemy as sa

from service.datasets.schemas import Dataset
from service.datasets.store import get_lines
from solver.arrays import Ints
from svmd_core.readers.row_lines import RowLines


@dataclass(frozen=True)
class RowNumbers:
    lines: RowLines | None = None
    """Without them, the rows of data are counted from 1."""
    is_sheet: bool = False

    @classmethod
    def of(cls, connection: sa.Connection, dataset: Dataset) -> Self:
        return cls(get_lines(connection, dataset.id), bool(getattr(dataset.read_as, "sheet", None)))

    @property
    def noun(self) -> str:
        return "data row" if self.lines is None else "row" if self.is_sheet else "line"

    def at(self, rows: Ints) -> list[int]:
        return list((rows + 1 if self.lines is None else self.lines.at(rows)).tolist())

    def name(self, row: int) -> str:
        return f"{self.noun} {self.at(np.array([row]))[0]}"
