"""The interface of a file format, and what its reader returns."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from solver.arrays import Ints
from svmd_core.errors import Code, ProblemError
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.readers.row_lines import RowLines
from svmd_core.readers.source import Source
from svmd_core.tables.column_types import Typed
from svmd_core.tables.table import Table

_MOST_OF_A_CODE = 50


@dataclass(frozen=True)
class Contents:
    table: Table
    warnings: list[Notice] = field(default_factory=list)
    choices: Mapping[str, object] = field(default_factory=dict)
    """The fields of `MadeChoices` that the reader settled."""
    name: str | None = None
    lines: RowLines | None = None
    """None for a format without lines, such as Parquet."""

    @classmethod
    def of_columns(cls, typed: Sequence[Typed], name: str | None = None) -> "Contents":
        columns = tuple(column for column, _ in typed)
        warnings = [warning for _, warnings in typed for warning in warnings]
        return cls(Table(len(columns[0].values), columns), _capped(warnings), name=name)

    def on_lines(self, lines: Ints) -> "Contents":
        return replace(self, lines=RowLines.of(lines))

    def noting(self, warnings: Sequence[Notice] = (), **choices: object) -> "Contents":
        """With more choices, and with warnings that go before the present ones."""
        return replace(
            self, warnings=[*warnings, *self.warnings], choices={**self.choices, **choices}
        )


@dataclass(frozen=True)
class FileFormat:
    name: str
    recognises: Callable[[bytes], bool]
    read: Callable[[Source], Contents]
    is_text: bool = True
    """A text format is given UTF-8 with LF line ends; a binary one is given the file's bytes."""
    is_compressed: bool = False
    """Whether a file may unpack to far more than its size."""


def _capped(warnings: Sequence[Notice]) -> list[Notice]:
    """A wide table could have the same warning for thousands of columns."""
    counts: Counter[WarningCode] = Counter()
    kept = []
    for warning in warnings:
        counts[warning.code] += 1
        if counts[warning.code] <= _MOST_OF_A_CODE:
            kept.append(warning)
    return kept + [
        notice(code, f"{count - _MOST_OF_A_CODE} more columns have this warning.")
        for code, count in counts.items()
        if count > _MOST_OF_A_CODE
    ]


def no_rows() -> ProblemError:
    return ProblemError(Code.NO_ROWS, "The data has no rows; send at least one row with a value.")
