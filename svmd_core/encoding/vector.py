"""Lists of numbers of one length, such as embeddings and spectra."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from solver.arrays import Floats, Ints
from svmd_core.archive import Archive
from svmd_core.damage import are_floats, require_intact
from svmd_core.encoding.interface import ColumnEncoder, EncodedColumn, EncoderOptions
from svmd_core.encoding.scaling import Scale, Scaler, fit_scaler
from svmd_core.encoding.schema import Feature
from svmd_core.graph import Graph, Tensor
from svmd_core.notices import Notice
from svmd_core.schemas import Omitted, Value
from svmd_core.tables.table import Column, Table


class VectorOptions(EncoderOptions):
    """A vector's numbers, each scaled like any other number."""

    type: Literal["vector"]
    normalize: bool = Field(default=False, description="Give the unit vector, and do not scale it.")


class VectorColumn(EncodedColumn):
    """(vector[index] − center)·factor, or the same of `fill` if the vector is missing."""

    type: Literal["vector"] = "vector"
    index: int
    fill: float
    center: float
    factor: float
    normalize: Omitted[Literal[True]] = Field(
        default=None, description="The vector is first divided by its length, unless that is 0."
    )

    def qualifiers(self) -> dict[str, Any]:
        return {"index": self.index}


@dataclass(frozen=True, eq=False, slots=True)
class VectorRows:
    """Some rows of a column, whose numbers are not copied until they are encoded."""

    column: Column
    rows: Ints

    @classmethod
    def of(cls, table: Table, feature: Feature) -> Self:
        return cls(feature.column_in(table), np.arange(table.n_rows))

    @property
    def n_bytes(self) -> int:
        return 8 * (self.column.n_rows - self.column.n_missing) * (self.column.width or 0)

    def __getitem__(self, rows: Ints) -> "VectorRows":
        return VectorRows(self.column.take(rows), self.rows[rows])


@dataclass(frozen=True, eq=False)
class VectorEncoder(ColumnEncoder[VectorRows]):
    """A missing vector becomes the mean, since medians would take longer than most fits."""

    type = "vector"
    options_type = VectorOptions
    accepts = default_for = ("vector",)
    column_type = VectorColumn

    normalize: bool
    fill: Floats
    center: Floats
    factor: Floats

    @classmethod
    def feature_of(cls, column: Column) -> Feature:
        return Feature(name=column.name, type="vector", width=column.width)

    @classmethod
    def unfitted(cls, features: tuple[Feature, ...], options: EncoderOptions | None = None) -> Self:
        zeros = np.zeros(features[0].width or 0)
        normalize = isinstance(options, VectorOptions) and options.normalize
        return cls(features, normalize, fill=zeros, center=zeros, factor=zeros + 1)

    def read(self, table: Table, warnings: list[Notice]) -> VectorRows:
        return VectorRows.of(table, self.features[0])

    def bytes_held(self, values: VectorRows) -> int:
        return values.n_bytes

    def fit(self, values: VectorRows, weights: Floats, scale: Scale) -> Self:
        block, missing = self._numbers(values), values.column.missing
        shares = np.where(missing, 0.0, weights)
        # The clip undoes rounding, which would make a constant number vary once it fills a gap.
        fill = np.einsum("i,ij->j", shares / (shares.sum() or 1.0), block)
        if missing.any() and not missing.all():
            fill = fill.clip(block[~missing].min(axis=0), block[~missing].max(axis=0))
        block[missing] = fill
        scaler = fit_scaler("none" if self.normalize else scale, block, weights)
        return replace(self, fill=fill, center=scaler.center, factor=scaler.factor)

    def encode(self, values: VectorRows) -> Floats:
        block = self._numbers(values)
        block[values.column.missing] = self.fill
        block -= self.center
        block *= self.factor
        return block

    def encode_in_graph(self, graph: Graph) -> Tensor:
        given = graph.vector(self.features[0].name)
        missing = given.op("IsNaN").cast().max() > 0
        block = missing.choose(self.fill, given.unit_rows() if self.normalize else given)
        return (block - self.center) * self.factor

    def _numbers(self, values: VectorRows) -> Floats:
        block = values.column.matrix()
        if self.normalize:
            # Shrink each row to about 1 first, so that its squares neither overflow nor vanish.
            largest = np.maximum(block.max(axis=1), -block.min(axis=1))
            np.ldexp(block, -np.frexp(largest)[1][:, np.newaxis], out=block)
            lengths = np.sqrt(np.einsum("ij,ij->i", block, block))
            block /= np.where(lengths > 0, lengths, 1.0)[:, np.newaxis]
        return block

    @property
    def width(self) -> int:
        return len(self.fill)

    def columns(self) -> list[VectorColumn]:
        name, normalize = self.features[0].name, self.normalize or None
        states = zip(self.fill.tolist(), self.center.tolist(), self.factor.tolist(), strict=True)
        return [
            VectorColumn(
                feature=name, index=at, fill=fill, center=center, factor=factor, normalize=normalize
            )
            for at, (fill, center, factor) in enumerate(states)
        ]

    @property
    def scaler(self) -> Scaler | None:
        return None if self.normalize else Scaler(self.center, self.factor)

    def typical_row(self) -> dict[str, Value | None]:
        return {self.features[0].name: self.fill.tolist()}

    def dump(self) -> Archive:
        arrays = {"fill": self.fill, "center": self.center, "factor": self.factor}
        return Archive({"normalize": self.normalize}, arrays)

    @classmethod
    def load(cls, features: tuple[Feature, ...], state: Archive) -> Self:
        arrays = (state.arrays[name] for name in ("fill", "center", "factor"))
        return cls(features, state.manifest["normalize"], *arrays)

    def check(self) -> None:
        width, arrays = self.features[0].width or 0, (self.fill, self.center, self.factor)
        require_intact(width and type(self.normalize) is bool, "vectors")
        require_intact(all(are_floats(array, width) for array in arrays), "scaling")
