"""A row's kernel values against the dataset's rows, cut down to those that were trained on."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from solver.arrays import Floats, Ints
from svmd_core.archive import Archive
from svmd_core.damage import are_positions, require_intact
from svmd_core.encoding.interface import ColumnEncoder, EncodedColumn, EncoderOptions
from svmd_core.encoding.scaling import Scale
from svmd_core.encoding.schema import Feature
from svmd_core.encoding.vector import VectorRows
from svmd_core.errors import Code, RowError
from svmd_core.graph import Graph, Tensor
from svmd_core.notices import Notice
from svmd_core.schemas import Value
from svmd_core.tables.table import Table


class PrecomputedColumn(EncodedColumn):
    """vector[index], as it is: the kernel value against one training row."""

    type: Literal["precomputed"] = "precomputed"
    index: int

    def qualifiers(self) -> dict[str, Any]:
        return {"index": self.index}


@dataclass(frozen=True, eq=False)
class PrecomputedEncoder(ColumnEncoder[VectorRows]):
    """The training rows of any fold thus give the square matrix that the solver takes."""

    type = "precomputed"
    accepts = ("vector",)
    column_type = PrecomputedColumn

    indices: Ints
    """Where a vector has its value against each training row; before `fit`, each dataset row."""

    @classmethod
    def unfitted(cls, features: tuple[Feature, ...], options: EncoderOptions | None = None) -> Self:
        return cls(features, np.arange(features[0].width or 0))

    def read(self, table: Table, warnings: list[Notice]) -> VectorRows:
        return VectorRows.of(table, self.features[0])

    def bytes_held(self, values: VectorRows) -> int:
        return values.n_bytes

    def fit(self, values: VectorRows, weights: Floats, scale: Scale) -> Self:
        return replace(self, indices=self.indices[values.rows])

    def encode(self, values: VectorRows) -> Floats:
        column = values.column
        if (missing := column.missing).any():
            complaint = "is missing; a precomputed kernel needs every row's kernel values."
            raise RowError.at(Code.INVALID_VALUE, missing.argmax(), column.name, complaint)
        return column.matrix(self.indices)

    def encode_in_graph(self, graph: Graph) -> Tensor:
        return graph.vector(self.features[0].name).take(self.indices)

    @property
    def width(self) -> int:
        return len(self.indices)

    def columns(self) -> list[PrecomputedColumn]:
        name = self.features[0].name
        return [PrecomputedColumn(feature=name, index=index) for index in self.indices.tolist()]

    def typical_row(self) -> dict[str, Value | None]:
        return {self.features[0].name: [0.0] * (self.features[0].width or 0)}

    def dump(self) -> Archive:
        return Archive({}, {"indices": self.indices})

    @classmethod
    def load(cls, features: tuple[Feature, ...], state: Archive) -> Self:
        return cls(features, state.arrays["indices"])

    def check(self) -> None:
        in_range = are_positions(self.indices, self.features[0].width or 0)
        require_intact(in_range and self.width, "kernel values")
