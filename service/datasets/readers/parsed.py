"""What every reader returns, and the checks they share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from service.datasets.schemas import ReadAs, ReadOptions
from service.datasets.table import Column, ColumnType, Table
from service.errors import Code, ServiceError, listed
from service.notices import Notice
from service.settings import Settings


@dataclass(frozen=True)
class Source:
    """A decoded upload, and how to read it."""

    text: str
    encoding: str
    options: ReadOptions
    settings: Settings
    inherited: dict[str, ColumnType]
    """The column types of the dataset that these rows extend."""

    @property
    def forced_types(self) -> dict[str, ColumnType]:
        return self.options.column_types() | self.inherited


@dataclass(frozen=True)
class Parsed:
    table: Table
    read_as: ReadAs
    warnings: list[Notice] = field(default_factory=list)
    name: str | None = None
    extends: str | None = None

    @classmethod
    def of_columns(
        cls, typed: Sequence[tuple[Column, list[Notice]]], read_as: ReadAs, name: str | None = None
    ) -> "Parsed":
        columns = tuple(column for column, _ in typed)
        warnings = [warning for _, warnings in typed for warning in warnings]
        return cls(Table(len(columns[0].values), columns), read_as, warnings, name)


def no_rows() -> ServiceError:
    return ServiceError(Code.NO_ROWS, "The data has no rows; send at least one row with a value.")


def require_distinct(names: Sequence[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ServiceError(
            Code.INVALID_REQUEST, f"More than one column is named {listed(repeated)}; rename one."
        )


def check_size(n_rows: int, n_columns: int, settings: Settings) -> None:
    if n_columns > settings.max_columns:
        raise ServiceError(
            Code.LIMIT_EXCEEDED,
            f"The table has {n_columns} columns and the limit is {settings.max_columns}; "
            "use the LIBSVM format for wide data, or raise SVMD_MAX_COLUMNS.",
        )
    if n_rows * n_columns > settings.max_dense_cells:
        raise ServiceError(
            Code.LIMIT_EXCEEDED,
            f"The table has {n_rows * n_columns} cells and the limit is "
            f"{settings.max_dense_cells}; send less, or raise SVMD_MAX_DENSE_CELLS.",
        )


def check_names(names: Sequence[str], options: ReadOptions) -> None:
    require_distinct(names)
    if unknown := sorted(options.column_types().keys() - set(names)):
        raise ServiceError(
            Code.UNKNOWN_COLUMN,
            f"`types` names {listed(unknown)}, which the data lacks; use one of {listed(names)}.",
        )
