"""A model's input columns, and reading any table by them.

The result is the *input matrix*, with one column per feature: a number, 0 or 1 for a boolean,
seconds since 1970 for a date, or the position of a category (UNKNOWN for one that training never
saw). NaN marks a missing value.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import hstack

from solver.arrays import Floats, Ints, Matrix, Sparse, csr_array
from svmd_core.errors import Code, ProblemError, listed, quoted
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.schemas import Omitted, Reply
from svmd_core.tables.cells import UNKNOWN_MARK, convert
from svmd_core.tables.dates import DateOrder
from svmd_core.tables.labels import LabelIndex
from svmd_core.tables.names import NameIndex
from svmd_core.tables.table import Column, ColumnType, Table, sparse_index

UNKNOWN = -2.0


class Feature(Reply):
    name: str
    type: ColumnType
    categories: Omitted[list[str]] = None
    date_order: Omitted[DateOrder] = None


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
    keeps_unseen: bool = False
    """Sparse only: a last column holds the norm of each row's values at indices that are no
    features, which is all that a Gaussian's distance needs of them."""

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
    def known_names(self) -> NameIndex:
        return NameIndex(self.other_columns.union(self.names))

    @cached_property
    def _indices(self) -> Ints:
        return np.array([sparse_index(name) for name in self.names], dtype=np.int64)

    @cached_property
    def _categories(self) -> dict[str, LabelIndex]:
        return {f.name: LabelIndex(f.categories) for f in self.features if f.categories}

    def match_names(self, table: Table) -> Table:
        """The table, with its columns spelt as they were in training."""
        corrections = self.known_names.corrections([column.name for column in table.columns])
        return table.renamed(corrections) if corrections else table

    def read(self, table: Table, keep: Sequence[str] = ()) -> Inputs:
        table = self.match_names(table)
        warnings = self.unknown_columns(table.names, keep)
        if self.sparse and table.sparse is not None:
            wanted = self._indices
            if self.keeps_unseen:
                wanted = np.append(wanted, np.setdiff1d(table.sparse.indices, wanted))
            return Inputs(self._fold_unseen(table.sparse.select(wanted)), warnings)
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
            if feature.type == "category":
                matrix[:, position] = self._recode(feature, given, warnings)
            else:
                matrix[:, position] = convert(given, feature.type, feature.date_order).values
        return Inputs(matrix, warnings)

    def unknown_columns(self, names: Iterable[str], keep: Sequence[str]) -> list[Notice]:
        """A warning of likely typos; a column that the caller asks to `keep` is none."""
        expected = self.other_columns.union(keep)
        unknown = [name for name in names if name not in self.positions and name not in expected]
        unknown = [name for name in unknown if not self._counts_unseen(name)]
        if not unknown:
            return []
        message = f"Training never saw the columns {listed(unknown)}, so they are ignored."
        return [notice(WarningCode.UNKNOWN_COLUMNS, message)]

    def sparse_positions(self, names: Iterable[str]) -> dict[str, int]:
        """The column of each name that counts; unseen indices come after the features."""
        unseen = [name for name in names if self._counts_unseen(name)]
        if not unseen:
            return self.positions
        return self.positions | {name: at for at, name in enumerate(unseen, len(self.features))}

    def sparse_matrix(self, values: Floats, rows: Ints, positions: Ints, n_rows: int) -> Sparse:
        """The input matrix of entries placed by `sparse_positions`."""
        width = max(len(self.features), int(positions.max(initial=0)) + 1)
        entries = rows.astype(np.int32), positions.astype(np.int32)
        return self._fold_unseen(csr_array((values, entries), shape=(n_rows, width)))

    def _counts_unseen(self, name: str) -> bool:
        return self.keeps_unseen and name not in self.positions and sparse_index(name) is not None

    def _fold_unseen(self, matrix: Sparse) -> Sparse:
        if not self.keeps_unseen:
            return matrix
        unseen = matrix[:, len(self.features) :].tocoo()
        norms = np.zeros(matrix.shape[0])
        np.hypot.at(norms, unseen.row, np.nan_to_num(unseen.data))
        return csr_array(hstack([matrix[:, : len(self.features)], csr_array(norms[:, None])]))

    def _recode(self, feature: Feature, given: Column, warnings: list[Notice]) -> Floats:
        index = self._categories.get(feature.name) or LabelIndex([])
        if given.date_order is not None:
            index = LabelIndex(feature.categories or (), given.date_order)
        column = convert(given, "category")
        missing = column.missing
        positions, unknown = np.full(len(column.categories), np.nan), []
        for code in np.unique(column.values[~missing]).astype(np.int64).tolist():
            category = column.categories[code]
            if (position := index.find(category)) is not None:
                positions[code] = position
            elif category.strip() != UNKNOWN_MARK:
                positions[code] = UNKNOWN
                unknown.append(category)
        if unknown:
            message = (
                f"Training never saw {listed(unknown)} in column {quoted(column.name)}, "
                "so it counts as none of the known categories."
            )
            warnings.append(notice(WarningCode.UNKNOWN_CATEGORY, message))
        recoded = column.translate(positions)
        # To this version, the file's mark for a gap may be a category.
        if column.missing_marker and (position := index.find(column.missing_marker)) is not None:
            recoded[missing] = position
        return recoded

    def _read_as_sparse(self, table: Table) -> Matrix:
        placed = self.sparse_positions(table.names)
        columns = [convert(c, "number") for c in table.columns if c.name in placed]
        if not columns:
            raise missing_features("The data", self.names)
        given = csr_array(np.column_stack([column.values for column in columns])).tocoo()
        positions = np.array([placed[column.name] for column in columns])
        rows = given.row.astype(np.int64)
        return self.sparse_matrix(given.data, rows, positions[given.col], table.n_rows)


def missing_features(subject: str, names: Sequence[str]) -> ProblemError:
    return ProblemError(
        Code.MISSING_FEATURE,
        f"{subject} lacks the feature {listed(names)}; add it, with null for a missing value.",
    )
