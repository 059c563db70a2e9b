"""Errors. Each message is one sentence that gives the cause, the place and the remedy."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import TYPE_CHECKING, Any, Self, SupportsInt

if TYPE_CHECKING:  # A worker uses this module, and starts sooner without the solver.
    from solver.arrays import Ints


class Code(StrEnum):
    """The stable name of an error, in a problem reply or in a failed job."""

    UNSUPPORTED_STORAGE_FORMAT = auto()

    BODY_TOO_LARGE = auto()
    UNSUPPORTED_FORMAT = auto()

    INVALID_JSON = auto()
    INVALID_REQUEST = auto()
    LIMIT_EXCEEDED = auto()
    INVALID_FILE = auto()
    INVALID_ROW = auto()
    INVALID_VALUE = auto()
    AMBIGUOUS_VALUE = auto()
    NO_ROWS = auto()
    NO_FEATURES = auto()
    UNKNOWN_COLUMN = auto()
    UNKNOWN_CLASS = auto()
    MISSING_FEATURE = auto()
    INVALID_TARGET = auto()
    INVALID_WEIGHT = auto()
    SINGLE_CLASS = auto()
    NOT_EXPORTABLE = auto()
    NO_DRIFT_REFERENCE = auto()

    INVALID_PROBLEM = auto()
    NOT_SEPARABLE = auto()
    INFEASIBLE_NU = auto()
    KERNEL_OVERFLOW = auto()


@dataclass(eq=False)
class ProblemError(Exception):
    """A request cannot be carried out. The place is given as fields too, where there is one."""

    code: StrEnum
    detail: str
    row: int | None = None
    """Counted from 0, among the rows of data."""
    line: int | None = None
    """Counted from 1, in a text file."""
    column: str | None = None

    def __str__(self) -> str:
        return self.detail

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.code, self.detail), vars(self)

    def place(self) -> dict[str, Any]:
        """Those of `row`, `line` and `column` that are known."""
        known = {"row": self.row, "line": self.line, "column": self.column}
        return {name: value for name, value in known.items() if value is not None}


class RowError(ProblemError):
    """A fault in one row. Its message starts with the row, so that the row can be renumbered."""

    _rest: str

    @classmethod
    def at(cls, code: Code, row: SupportsInt, column: str | None, complaint: str) -> Self:
        """`complaint` goes on from "Row 3" or from "Row 3, column 'age'"."""
        rest = f" {complaint}" if column is None else f", column {quoted(column)} {complaint}"
        error = cls(code, "", column=column)
        error._rest = rest
        error.renumber(row)
        return error

    def renumber(self, row: SupportsInt) -> None:
        self.row = int(row)
        self.detail = f"Row {self.row}{self._rest}"


class ExportError(ProblemError):
    """A format cannot hold a model."""

    without_training: str
    """The message for a model that was trained elsewhere, where svmd's options do not apply."""


def not_exportable(reason: str, remedy: str, *, is_training: bool = True) -> ExportError:
    """`is_training` says that the remedy is to train again in svmd."""
    error = ExportError(Code.NOT_EXPORTABLE, f"{reason}; use format=svmd, or {remedy}.")
    error.without_training = f"{reason}; use format=svmd." if is_training else error.detail
    return error


class numbering_rows:
    """For work on some of the caller's rows: an error in row i names row `numbers[i]` instead.

    Every prediction enters one, and a class takes a third of the time of `contextmanager`.
    """

    def __init__(self, numbers: "Sequence[int] | Ints") -> None:
        self._numbers = numbers

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, RowError):
            assert error.row is not None
            error.renumber(self._numbers[error.row])


def quoted(value: object) -> str:
    """A user's value as it appears in a message, cut to a readable length."""
    if isinstance(value, list | dict):
        return "an array" if isinstance(value, list) else "an object"
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= 60 else f"{text[:59]}…"


def listed(values: Sequence[object], most: int = 5) -> str:
    shown = ", ".join(quoted(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most} more"
