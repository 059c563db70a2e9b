"""What a reader is given: the file, the caller's options, and what its rows are meant to match."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from solver.arrays import Bools
from svmd_core.errors import Code, ProblemError, listed
from svmd_core.limits import Limits, check_prediction_size, check_size
from svmd_core.readers.choices import GivenChoices, MadeChoices
from svmd_core.tables.cells import MISSING_MARKERS, UPLOAD_MISSING_MARKERS, Notation
from svmd_core.tables.column_types import Rules
from svmd_core.tables.dates import DateOrder
from svmd_core.tables.names import NameIndex, require_distinct
from svmd_core.tables.numbers import Decimals
from svmd_core.tables.table import ColumnType

_BLOCK_BYTES = 2**18


@dataclass(frozen=True)
class Expected:
    """The dataset that the rows extend, or the version that predicts on them."""

    types: Mapping[str, ColumnType] = field(default_factory=dict)
    """In the order of a file that has just these columns and no header."""
    date_orders: Mapping[str, DateOrder | None] = field(default_factory=dict)
    other_names: frozenset[str] = frozenset()
    read_as: MadeChoices | None = None
    """How the earlier file was read, used where this file is ambiguous."""
    predicting: bool = False
    units: Mapping[str, str | None] = field(default_factory=dict)
    widths: Mapping[str, int | None] = field(default_factory=dict)

    @cached_property
    def names(self) -> NameIndex:
        return NameIndex(self.other_names.union(self.types))


@dataclass(frozen=True)
class Source:
    data: bytes
    """Unpacked. Text is in UTF-8, and its lines end in LF."""
    options: GivenChoices
    limits: Limits
    expected: Expected
    declared: Mapping[str, ColumnType] = field(default_factory=dict)
    """The types that the file itself states. The caller's go before them."""

    @cached_property
    def _given_types(self) -> dict[str, ColumnType]:
        given = self.options.column_types()
        return {self.expected.names.find(name) or name: type_ for name, type_ in given.items()}

    @cached_property
    def given_decimals(self) -> Decimals:
        """The decimal mark for numbers in strings, in formats that have typed numbers."""
        return Decimals(self.options.decimal, doubted="") if self.options.decimal else Decimals()

    def settle_names(self, given: Sequence[str]) -> list[str]:
        """A file's column names, spelt as they are expected."""
        require_distinct(given)
        corrections = self.expected.names.corrections(given)
        names = [corrections.get(name, name) for name in given] if corrections else list(given)
        if self._given_types and (unknown := sorted(self._given_types.keys() - set(names))):
            raise ProblemError(
                Code.UNKNOWN_COLUMN,
                f"The call needs {listed(unknown)}, which the data lacks; "
                f"use one of {listed(names)}.",
                column=unknown[0],
            )
        return names

    def names_without_header(self, n_columns: int) -> list[str]:
        if len(self.expected.types) == n_columns:
            return list(self.expected.types)
        return [f"c{position}" for position in range(1, n_columns + 1)]

    def declaring(self, types: Mapping[str, ColumnType]) -> "Source":
        return replace(self, declared=types) if types else self

    def notation(self, decimals: Decimals, name: str | None = None) -> Notation:
        expected = self.expected
        order = self.options.date_order or expected.date_orders.get(name or "")
        markers = MISSING_MARKERS if expected.predicting else UPLOAD_MISSING_MARKERS
        unit, width = expected.units.get(name or ""), expected.widths.get(name or "")
        return Notation(decimals, order, markers, unit, in_file=True, width=width)

    def rules(self, name: str, decimals: Decimals) -> Rules:
        given = self._given_types.get(name)
        type_, notation = self.expected.types.get(name, given), self.notation(decimals, name)
        if self.expected.predicting:
            return Rules(type_, notation, "feature" if type_ else "echoed")
        type_ = type_ or self.declared.get(name)
        return Rules(type_, notation, keeps_unknown_mark=given == "category")

    def may_be(self, type_: ColumnType, names: Sequence[str]) -> Bools:
        """For each column, whether its rules let it have the type."""
        types = {**self.declared, **self._given_types, **self.expected.types}
        if not types:
            return np.full(len(names), not self.expected.predicting)
        unnamed = None if self.expected.predicting else type_
        return np.array([types.get(name, unnamed) == type_ for name in names], dtype=np.bool_)

    def check_size(self, n_rows: int, n_columns: int) -> None:
        check_size(n_rows, n_columns, self.limits)
        if self.expected.predicting:
            check_prediction_size(n_rows, self.limits, "split the file")


def count_bytes(data: bytes, character: str) -> int:
    """`data.count`, several times faster for one ASCII character."""
    codes = np.frombuffer(data, dtype=np.uint8)
    blocks = (codes[at : at + _BLOCK_BYTES] for at in range(0, len(codes), _BLOCK_BYTES))
    return sum(int(np.count_nonzero(block == ord(character))) for block in blocks)
