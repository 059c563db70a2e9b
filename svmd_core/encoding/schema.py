"""The columns that a model takes, and finding them in any table."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import Field

from svmd_core.damage import require_intact
from svmd_core.errors import Code, ProblemError, listed
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.schemas import Omitted, Reply
from svmd_core.tables.cells import convert
from svmd_core.tables.dates import DateOrder
from svmd_core.tables.names import NameIndex
from svmd_core.tables.table import LIBSVM_LABEL, Column, ColumnType, Table, sparse_index
from svmd_core.tables.vectors import WIDEST, gather_vector


class Feature(Reply):
    name: str
    type: ColumnType
    categories: Omitted[list[str]] = None
    date_order: Omitted[DateOrder] = None
    unit: Omitted[str] = None
    width: Omitted[int] = Field(default=None, description="The length of a vector.")
    encoder: Omitted[str] = Field(default=None, description="If it is not the default for `type`.")

    def column_in(self, table: Table) -> Column:
        """The feature's column in a table that has one, converted to its type if need be."""
        column = table.find(self.name)
        assert column is not None
        return convert(column, self.type, self.date_order, self.unit, self.width)


@dataclass(frozen=True, eq=False)
class InputSchema:
    features: tuple[Feature, ...]
    sparse: bool
    """The features are LIBSVM indices, and an absent one is 0."""
    other_columns: frozenset[str]
    """Columns that training saw but did not use, such as the target."""
    keeps_unseen: bool = False
    """Sparse only: values at indices that are not features count too, as they do in LIBSVM."""
    libsvm_label: str | None = None
    """Set for a table's model that came in as a LIBSVM export. Its rows may then also be LIBSVM's,
    which number the features from 1, and whose `label` is this column."""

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
    def sole_vector(self) -> Feature | None:
        """The only feature, if that is a vector. Its numbers may then come without its name."""
        first = self.features[0]
        return first if len(self.features) == 1 and first.type == "vector" else None

    @cached_property
    def known_names(self) -> NameIndex:
        return NameIndex(self.other_columns.union(self.names))

    def uses(self, name: str) -> bool:
        """Whether the values in a column of that name reach the model."""
        return name in self.positions or (self.keeps_unseen and sparse_index(name) is not None)

    @cached_property
    def n_numbers(self) -> int:
        return sum(feature.width or 1 for feature in self.features)

    def is_numbered(self, names: Collection[str]) -> bool:
        """Whether rows with these columns give the features by their LIBSVM indices."""
        if self.libsvm_label is None or any(name in self.positions for name in names):
            return False
        return any(sparse_index(name) for name in names)

    def named(self, table: Table) -> Table:
        """A table of LIBSVM's rows, in which an absent or missing value is 0, with our names."""
        numbers = np.zeros((table.n_rows, self.n_numbers))
        if table.sparse is not None:
            numbers = table.sparse.select(np.arange(1, self.n_numbers + 1)).toarray()
        columns = []
        for column in table.columns:
            if 0 < (index := sparse_index(column.name) or 0) <= self.n_numbers:
                numbers[:, index - 1] = convert(column, "number").values
            elif column.name == LIBSVM_LABEL and self.libsvm_label:
                columns.append(column.renamed(self.libsvm_label))
            else:
                columns.append(column)
        np.nan_to_num(numbers, copy=False)
        start, rows = 0, np.arange(table.n_rows, dtype=np.float64)
        for each in self.features:
            own, start = numbers[:, start : start + (each.width or 1)], start + (each.width or 1)
            vector = Column(each.name, "vector", rows, vectors=own)
            columns.append(vector if each.width else Column(each.name, "number", own[:, 0]))
        return Table(table.n_rows, tuple(columns))

    def respelt(self, table: Table) -> Table:
        """The table, with its columns spelt as they were in training."""
        if self.libsvm_label and (table.sparse is not None or self.is_numbered(table.names)):
            return self.named(table)
        corrections = self.known_names.corrections([column.name for column in table.columns])
        return table.renamed(corrections) if corrections else table

    def match_names(self, table: Table) -> Table:
        """`respelt`, and with unnamed numbers gathered into the sole vector."""
        table = self.respelt(table)
        if (vector := self.sole_vector) and table.find(vector.name) is None:
            return gather_vector(table, vector.name, vector.width or 0)
        return table

    def require_features(self, table: Table) -> None:
        """A sparse model needs only one of its features, since an absent one is 0."""
        if not self.sparse:
            if absent := [name for name in self.names if table.find(name) is None]:
                raise _missing_features(absent)
        elif table.sparse is None and not any(map(self.uses, table.names)):
            raise _missing_features(self.names)

    def require_indices(self, names: Collection[str], keep: Sequence[str]) -> None:
        """Rows with only unknown names would all be zeros to a sparse model, and get one answer."""
        unknown = [name for name in names if name not in self.other_columns and name not in keep]
        if unknown and all(sparse_index(name) is None for name in names):
            raise ProblemError(
                Code.MISSING_FEATURE,
                f"The rows have {listed(unknown)}, but the version's features are the LIBSVM "
                f"indices {listed(self.names)}; name the values by those.",
                column=self.names[0],
            )

    def unknown_columns(self, names: Iterable[str], keep: Sequence[str] = ()) -> list[Notice]:
        """A warning of likely typos. A column that the caller asks to `keep` is not a typo."""
        unknown = [
            name
            for name in names
            if not (self.uses(name) or name in self.other_columns or name in keep)
        ]
        if not unknown:
            return []
        message = f"Training never saw the columns {listed(unknown)}, so they are ignored."
        return [notice(WarningCode.UNKNOWN_COLUMNS, message)]

    def check(self) -> None:
        require_intact(0 < len(self.positions) == len(self.features), "features")
        require_intact(all(isinstance(name, str) for name in self.other_columns), "other columns")
        require_intact(type(self.sparse) is bool and type(self.keeps_unseen) is bool, "features")
        require_intact(self.sparse or not self.keeps_unseen, "features")
        if self.libsvm_label is not None:
            require_intact(isinstance(self.libsvm_label, str) and not self.sparse, "features")
        for feature in self.features:
            is_index = feature.type == "number" and sparse_index(feature.name) is not None
            require_intact(is_index or not self.sparse, "feature indices")
            require_intact(feature.type == "category" or feature.categories is None, "categories")
            has_width = feature.width is not None and 0 < feature.width <= WIDEST
            require_intact(has_width if feature.type == "vector" else not feature.width, "vectors")


def lacks_features(names: Sequence[str]) -> str:
    return f"lacks the feature {listed(names)}; add it, with null for a missing value."


def _missing_features(names: Sequence[str]) -> ProblemError:
    return ProblemError(Code.MISSING_FEATURE, f"The data {lacks_features(names)}", column=names[0])
