"""What a reader is given: the file, the caller's options, and what its rows are meant to match."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from service.datasets.cells import MISSING_MARKERS, UPLOAD_MISSING_MARKERS, Notation
from service.datasets.dates import DateOrder
from service.datasets.inference import Rules
from service.datasets.names import NameIndex, require_distinct
from service.datasets.numbers import Decimals
from service.datasets.schemas import FileOptions, ReadAs
from service.datasets.table import ColumnType
from service.errors import Code, ServiceError, listed
from service.settings import Settings

_BLOCK_BYTES = 2**18


@dataclass(frozen=True)
class Expected:
    """The dataset that the rows extend, or the version that predicts on them."""

    types: Mapping[str, ColumnType] = field(default_factory=dict)
    """In the order of a file that has just these columns and no header."""
    date_orders: Mapping[str, DateOrder | None] = field(default_factory=dict)
    other_names: frozenset[str] = frozenset()
    read_as: ReadAs | None = None
    """How the earlier file was read. It settles what this one leaves open."""
    predicting: bool = False

    @cached_property
    def names(self) -> NameIndex:
        return NameIndex(self.other_names.union(self.types))


@dataclass(frozen=True)
class Source:
    data: bytes
    """Unpacked. Text is in UTF-8, and its lines end in LF."""
    options: FileOptions
    settings: Settings
    expected: Expected

    @cached_property
    def _given_types(self) -> dict[str, ColumnType]:
        given = self.options.column_types()
        return {self.expected.names.find(name) or name: type_ for name, type_ in given.items()}

    @cached_property
    def given_decimals(self) -> Decimals:
        """For formats whose numbers have a point, unless they are text."""
        return Decimals(self.options.decimal, doubted="") if self.options.decimal else Decimals()

    def settle_names(self, given: Sequence[str]) -> list[str]:
        """A file's column names, spelt as they are expected."""
        require_distinct(given)
        corrections = self.expected.names.corrections(given)
        names = [corrections.get(name, name) for name in given]
        if unknown := sorted(self._given_types.keys() - set(names)):
            raise ServiceError(
                Code.UNKNOWN_COLUMN,
                f"`types` names {listed(unknown)}, which the data lacks; "
                f"use one of {listed(names)}.",
            )
        return names

    def rules(self, name: str, decimals: Decimals) -> Rules:
        expected, given = self.expected, self._given_types.get(name)
        order = self.options.date_order or expected.date_orders.get(name)
        markers = MISSING_MARKERS if expected.predicting else UPLOAD_MISSING_MARKERS
        type_, notation = expected.types.get(name, given), Notation(decimals, order, markers)
        if expected.predicting:
            return Rules(type_, notation, "feature" if type_ else "echoed")
        return Rules(type_, notation, keeps_unknown_mark=given == "category")

    def count(self, character: str) -> int:
        """`data.count`, several times faster for one ASCII character."""
        codes = np.frombuffer(self.data, dtype=np.uint8)
        blocks = (codes[at : at + _BLOCK_BYTES] for at in range(0, len(codes), _BLOCK_BYTES))
        return sum(int(np.count_nonzero(block == ord(character))) for block in blocks)

    def check_size(self, n_rows: int, n_columns: int) -> None:
        check_size(n_rows, n_columns, self.settings)
        if self.expected.predicting:
            check_prediction_size(n_rows, self.settings, "split the file")


def check_size(n_rows: int, n_columns: int, settings: Settings) -> None:
    for count, what, limit, variable, remedy in (
        (n_columns, "columns", settings.max_columns, "COLUMNS", "use the LIBSVM format"),
        (n_rows, "rows", settings.max_rows, "ROWS", "send fewer"),
        (n_rows * n_columns, "cells", settings.max_dense_cells, "DENSE_CELLS", "send fewer"),
    ):
        if count > limit:
            raise ServiceError(
                Code.LIMIT_EXCEEDED,
                f"The table has at least {count} {what} and the limit is {limit}; "
                f"{remedy}, or raise SVMD_MAX_{variable}.",
            )


def check_prediction_size(n_rows: int, settings: Settings, remedy: str) -> None:
    limit = settings.max_predict_rows
    if n_rows > limit:
        raise ServiceError(
            Code.LIMIT_EXCEEDED, f"The call has {n_rows} rows and the limit is {limit}; {remedy}."
        )
