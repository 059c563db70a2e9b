"""Where each row of a table stood in its file, so that people can find it there."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import numpy as np

from solver.arrays import Ints
from svmd_core.errors import ProblemError


@dataclass(frozen=True, eq=False)
class RowLines:
    """Runs of rows on consecutive lines, of which most files have one. Lines count from 1."""

    first_rows: Ints
    first_lines: Ints

    @classmethod
    def of(cls, lines: Ints) -> Self:
        """From each row's first line, or its row in a sheet."""
        starts = np.append(0, np.flatnonzero(np.diff(lines) != 1) + 1)
        return cls(starts, lines[starts].astype(np.int64))

    def at(self, rows: Ints) -> Ints:
        run = np.searchsorted(self.first_rows, rows, side="right") - 1
        return np.asarray(self.first_lines[run] + rows - self.first_rows[run])

    def to_bytes(self) -> bytes:
        return np.array([self.first_rows, self.first_lines], "<i8").tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(*np.frombuffer(data, "<i8").reshape(2, -1))


@contextmanager
def naming_lines(lines: RowLines | None) -> Iterator[None]:
    """An error about a row also gets that row's line."""
    try:
        yield
    except ProblemError as error:
        if lines is not None and error.row is not None:
            error.line = int(lines.at(np.array([error.row]))[0])
        raise
