"""The result of reading a file."""

from dataclasses import dataclass, field

from svmd_core.notices import Notice
from svmd_core.readers.options import ReadAs
from svmd_core.readers.row_lines import RowLines
from svmd_core.tables.table import Table


@dataclass(frozen=True)
class Parsed:
    table: Table
    read_as: ReadAs
    warnings: list[Notice] = field(default_factory=list)
    name: str | None = None
    extends: str | None = None
    lines: RowLines | None = None
