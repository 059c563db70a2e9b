"""A model's input columns, and reading any table by them.

The result is the *input matrix*, with one column per feature: a number, 0 or 1 for a boolean, or
the position of a category (UNKNOWN for one that training never saw). NaN marks a missing value.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from service.datasets.cells import convert
from service.datasets.table import Column, ColumnType, Table, sparse_index
from service.errors import Code, ServiceError, listed, quoted
from service.notices import Notice, WarningCode, notice
from service.preprocessing.labels import LabelIndex
from service.schemas import Omitted, Reply
from solver.arrays import Floats, Ints, Matrix, csr_array

UNKNOWN = -2.0


class Feature(Reply):
    name: str
    type: ColumnType
    categories: Omitted[list[str]] = None


@dataclass(frozen=True, eq=False)
class Inputs:
    matrix: Matrix
    warnings: list[Notice]


@dataclass(frozen=True, eq=False)
class InputSchema:
    features: tuple[Feature, ...]
    sparse: bool
    """The features are LIBSVM indices, and an absent one is 0."""
    other_columns: frozenset[str]
    """Columns that training saw but did not use, such as the target."""

    @cached_property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def all_numbers(self) -> bool:
        return all(feature.type == "number" for feature in self.features)

    @cached_property
    def _indices(self) -> Ints:
        return np.array([sparse_index(name) for name in self.names], dtype=np.int64)

    @cached_property
    def _categories(self) -> dict[str, LabelIndex]:
        return {f.name: LabelIndex(f.categories) for f in self.features if f.categories}

    def read(self, table: Table, keep: Sequence[str] = ()) -> Inputs:
        warnings = self.unknown_columns(table.names, keep)
        if self.sparse and table.sparse is not None:
            return Inputs(table.sparse.select(self._indices), warnings)
        if self.sparse:
            return Inputs(self._read_as_sparse(table), warnings)
        found = {name: table.find(name) for name in self.names}
        if absent := [name for name, column in found.items() if column is None]:
            raise missing_features("The data", absent)
        inputs = self.read_columns([column for column in found.values() if column is not None])
        return Inputs(inputs.matrix, warnings + inputs.warnings)

    def read_columns(self, columns: Sequence[Column]) -> Inputs:
        """Read one column per feature, in order."""
        matrix = np.empty((len(columns[0].values), len(columns)))
        warnings: list[Notice] = []
        for position, (feature, given) in enumerate(zip(self.features, columns, strict=True)):
            column = convert(given, feature.type)
            is_category = feature.type == "category"
            matrix[:, position] = self._recode(column, warnings) if is_category else column.values
        return Inputs(matrix, warnings)

    def unknown_columns(self, names: Iterable[str], keep: Sequence[str]) -> list[Notice]:
        """A warning of likely typos; a column that the caller asks to `keep` is none."""
        expected = self.other_columns.union(keep)
        unknown = [name for name in names if name not in self.positions and name not in expected]
        if not unknown:
            return []
        message = f"Training never saw the columns {listed(unknown)}, so they are ignored."
        return [notice(WarningCode.UNKNOWN_COLUMNS, message)]

    def _recode(self, column: Column, warnings: list[Notice]) -> Floats:
        index = self._categories.get(column.name) or LabelIndex([])
        present = ~column.missing
        used, inverse = np.unique(column.values[present].astype(np.int64), return_inverse=True)
        found = {column.categories[code]: index.find(column.categories[code]) for code in used}
        if unknown := [category for category, position in found.items() if position is None]:
            message = (
                f"Training never saw {listed(unknown)} in column {quoted(column.name)}, "
                "so it counts as none of the known categories."
            )
            warnings.append(notice(WarningCode.UNKNOWN_CATEGORY, message))
        positions = np.array([UNKNOWN if at is None else at for at in found.values()])
        recoded = column.values.copy()
        recoded[present] = positions[inverse]
        return recoded

    def _read_as_sparse(self, table: Table) -> Matrix:
        columns = [convert(c, "number") for c in table.columns if c.name in self.positions]
        if not columns:
            raise missing_features("The data", self.names)
        given = csr_array(np.column_stack([column.values for column in columns])).tocoo()
        positions = np.array([self.positions[column.name] for column in columns])
        shape = (table.n_rows, len(self.features))
        return csr_array((given.data, (given.row, positions[given.col])), shape=shape)


def missing_features(subject: str, names: Sequence[str]) -> ServiceError:
    return ServiceError(
        Code.MISSING_FEATURE,
        f"{subject} lacks the feature {listed(names)}; add it, with null for a missing value.",
    )
