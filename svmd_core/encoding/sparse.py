"""LIBSVM's numbered features, which stay sparse unless the scaling moves their zeros."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from solver.arrays import Floats, Ints, Matrix, Sparse, csr_array
from svmd_core.archive import Archive
from svmd_core.damage import are_floats, require_intact
from svmd_core.encoding.interface import ColumnEncoder, EncoderOptions
from svmd_core.encoding.number import NumberColumn
from svmd_core.encoding.scaling import Scale, Scaler, fit_scaler, weighted_medians
from svmd_core.encoding.schema import Feature
from svmd_core.graph import Graph, Tensor
from svmd_core.notices import Notice
from svmd_core.schemas import Label
from svmd_core.tables.cells import convert
from svmd_core.tables.table import Column, SparseFeatures, Table, sparse_index


@dataclass(frozen=True, eq=False)
class SparseEncoder(ColumnEncoder[Sparse]):
    """An absent or missing value is 0."""

    type = "sparse"
    accepts = ("number",)
    takes_several = True
    column_type = NumberColumn

    center: Floats
    factor: Floats
    keeps_unseen: bool = False
    """Whether a last column holds the norm of each row's values at indices that are not features.
    That is all that a Gaussian's distance needs of them."""
    medians: Floats | None = None
    """None before storage format 3, and for a model that LIBSVM trained."""

    @classmethod
    def unfitted(
        cls,
        features: tuple[Feature, ...],
        options: EncoderOptions | None = None,
        *,
        keeps_unseen: bool = False,
    ) -> Self:
        zeros = np.zeros(len(features) + keeps_unseen)
        return cls(features, zeros, zeros + 1, keeps_unseen)

    @cached_property
    def _sorted_indices(self) -> tuple[Ints, Ints]:
        """The features' indices in ascending order, and the column of each."""
        indices = np.array([int(feature.name) for feature in self.features], dtype=np.int64)
        return np.sort(indices), np.argsort(indices)

    def read(self, table: Table, warnings: list[Notice]) -> Sparse:
        given = table.sparse or self._from_columns(table)
        indices, columns = self._sorted_indices
        at = np.searchsorted(indices, given.indices).clip(max=len(indices) - 1)
        known, matrix = indices[at] == given.indices, given.matrix
        if known.all():
            moved = columns[at].astype(matrix.indices.dtype)[matrix.indices]
            parts = matrix.data.copy(), moved, matrix.indptr
            values = csr_array(parts, shape=(table.n_rows, self.width))
            values.sort_indices()
            return values
        rows = np.repeat(np.arange(table.n_rows), np.diff(matrix.indptr))
        kept = known[matrix.indices]
        entries = [matrix.data[kept], rows[kept], columns[at][matrix.indices[kept]]]
        if self.keeps_unseen:
            norms = np.zeros(table.n_rows)
            with np.errstate(over="ignore"):
                np.hypot.at(norms, rows[~kept], np.nan_to_num(matrix.data[~kept]))
            some = np.flatnonzero(norms)
            # The largest float stands for a norm that overflows: the Gaussian is 0 at both.
            more = np.nan_to_num(norms[some]), some, np.full(len(some), len(indices))
            entries = [np.concatenate(pair) for pair in zip(entries, more, strict=True)]
        places = entries[1].astype(np.int32), entries[2].astype(np.int32)
        return csr_array((entries[0], places), shape=(table.n_rows, self.width))

    def check_table(self, table: Table, warnings: list[Notice]) -> None:
        for column in self._used_columns(table).values() if table.sparse is None else ():
            convert(column, "number")

    def _used_columns(self, table: Table) -> dict[int, Column]:
        """A table may name its columns by index, as a CSV file of LIBSVM data does."""
        named = {sparse_index(column.name): column for column in table.columns}
        indices = np.array(sorted(index for index in named if index is not None), dtype=np.int64)
        if not self.keeps_unseen:
            indices = indices[np.isin(indices, self._sorted_indices[0])]
        return {index: named[index] for index in indices.tolist()}

    def _from_columns(self, table: Table) -> SparseFeatures:
        used = self._used_columns(table)
        values = [convert(column, "number").values for column in used.values()]
        return SparseFeatures(np.array(list(used), np.int64), csr_array(np.column_stack(values)))

    def bytes_held(self, values: Sparse) -> int:
        """The table's own entries, and their copy."""
        return 2 * (values.data.nbytes + values.indices.nbytes)

    def read_numbers(self, numbers: Floats) -> Sparse:
        return csr_array(np.pad(numbers, ((0, 0), (0, int(self.keeps_unseen)))))

    def fit(self, values: Sparse, weights: Floats, scale: Scale) -> Self:
        scaler = fit_scaler(scale, values, weights)
        medians = _medians(values, weights)
        return replace(self, center=scaler.center, factor=scaler.factor, medians=medians)

    def encode(self, values: Sparse) -> Matrix:
        if not self.sparse:
            dense = np.nan_to_num(values.toarray(), copy=False)
            dense -= self.center
            dense *= self.factor
            return dense
        data = np.where(np.isnan(values.data), 0.0, values.data) * self.factor[values.indices]
        block = csr_array((data, values.indices.copy(), values.indptr.copy()), shape=values.shape)
        if not data.all():
            block.eliminate_zeros()
        return block

    def encode_in_graph(self, graph: Graph) -> Tensor:
        """A graph has no input for an index that is not a feature."""
        values = graph.join([graph.column(feature.name) for feature in self.features]).filled(0)
        return (values.op("Pad", [0, 0, 0, int(self.keeps_unseen)]) - self.center) * self.factor

    @property
    def width(self) -> int:
        return len(self.features) + self.keeps_unseen

    @cached_property
    def sparse(self) -> bool:
        return not self.center.any()

    def stays_sparse(self, scale: Scale) -> bool:
        return scale in ("maxabs", "none")

    def columns(self) -> list[NumberColumn]:
        """Without the column for unseen indices, which is not a feature."""
        return [
            NumberColumn(feature=feature.name, fill=0, center=center, factor=factor)
            for feature, center, factor in zip(
                self.features, self.center, self.factor, strict=False
            )
        ]

    @property
    def scaler(self) -> Scaler:
        return Scaler(self.center, self.factor)

    @property
    def amount_factors(self) -> Floats | None:
        return None if self.keeps_unseen else self.factor

    def amounts(self, values: Sparse) -> Sparse:
        return values

    def value_of(self, column: int, amount: float) -> Label:
        return amount

    def typical_row(self) -> dict[str, Label | None]:
        if self.medians is None:
            return {}
        used = np.flatnonzero(self.medians[: len(self.features)]).tolist()
        return {self.features[at].name: float(self.medians[at]) for at in used}

    @property
    def knows_typical_row(self) -> bool:
        return self.medians is not None

    def dump(self) -> Archive:
        arrays = {"center": self.center, "factor": self.factor}
        if self.medians is not None:
            arrays["medians"] = self.medians
        return Archive({"keeps_unseen": self.keeps_unseen}, arrays)

    @classmethod
    def load(cls, features: tuple[Feature, ...], state: Archive) -> Self:
        arrays, unseen = state.arrays, state.manifest["keeps_unseen"]
        return cls(features, arrays["center"], arrays["factor"], unseen, arrays.get("medians"))

    def check(self) -> None:
        require_intact(type(self.keeps_unseen) is bool, "features")
        arrays = (self.center, self.factor)
        require_intact(all(are_floats(array, self.width) for array in arrays), "scaling")
        require_intact(self.medians is None or are_floats(self.medians, self.width), "medians")


def _medians(values: Sparse, weights: Floats) -> Floats:
    """The median is 0 unless rows with half the weight store a value, so few columns are sorted."""
    stored = csr_array((np.ones(values.nnz), values.indices, values.indptr), values.shape)
    # A little under half, since the two sums round differently.
    full = np.flatnonzero(weights @ stored > 0.49 * weights.sum())
    medians = np.zeros(values.shape[1])
    if len(full):
        medians[full] = weighted_medians(np.nan_to_num(values[:, full].toarray()), weights)
    return medians
