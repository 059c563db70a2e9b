"""What every reader returns, or raises for a file without rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from svmd_core.errors import Code, ProblemError
from svmd_core.notices import Notice
from svmd_core.readers.options import ReadAs
from svmd_core.tables.column_types import Typed
from svmd_core.tables.table import Table


@dataclass(frozen=True)
class Parsed:
    table: Table
    read_as: ReadAs
    warnings: list[Notice] = field(default_factory=list)
    name: str | None = None
    extends: str | None = None

    @classmethod
    def of_columns(
        cls, typed: Sequence[Typed], read_as: ReadAs, name: str | None = None
    ) -> "Parsed":
        columns = tuple(column for column, _ in typed)
        warnings = [warning for _, warnings in typed for warning in warnings]
        return cls(Table(len(columns[0].values), columns), read_as, warnings, name)

    def noting(self, warnings: Sequence[Notice] = (), **read_as: object) -> "Parsed":
        """With what an outer layer of reading has to add."""
        described = self.read_as.model_copy(update=read_as)
        return replace(self, read_as=described, warnings=[*warnings, *self.warnings])


def no_rows() -> ProblemError:
    return ProblemError(Code.NO_ROWS, "The data has no rows; send at least one row with a value.")
