"""What every reader returns, or raises for a file without rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from service.datasets.inference import Typed
from service.datasets.schemas import ReadAs
from service.datasets.table import Table
from service.errors import Code, ServiceError
from service.notices import Notice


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


def no_rows() -> ServiceError:
    return ServiceError(Code.NO_ROWS, "The data has no rows; send at least one row with a value.")
