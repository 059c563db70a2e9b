"""Numbers, dates and booleans: gaps filled with the median, then scaled."""

import builtins
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np

from solver.arrays import Floats, Ints
from svmd_core.archive import Archive
from svmd_core.damage import are_floats, require_intact
from svmd_core.encoding.interface import ColumnEncoder, EncodedColumn, EncoderOptions
from svmd_core.encoding.scaling import Scale, Scaler, fit_scaler, weighted_medians
from svmd_core.encoding.schema import Feature
from svmd_core.encoding.transposing import TILE_ROWS, side_by_side
from svmd_core.errors import Code, RowError
from svmd_core.graph import Graph, Tensor
from svmd_core.notices import Notice
from svmd_core.schemas import Label
from svmd_core.tables.dates import FIRST_SECOND, iso_text
from svmd_core.tables.table import Column, ColumnType, Table


class NumberOptions(EncoderOptions):
    """A missing value becomes the median, and then the number is scaled."""

    type: Literal["number"]


class NumberColumn(EncodedColumn):
    """(value − center)·factor, where a missing value is `fill` and a boolean is 0 or 1."""

    type: Literal["number"] = "number"
    fill: float
    center: float
    factor: float


@dataclass(frozen=True, eq=False)
class NumberEncoder(ColumnEncoder[Floats]):
    """A date is its seconds since 1970. Booleans stay 0 and 1, like one-hot columns."""

    type = "number"
    options_type: ClassVar[builtins.type[EncoderOptions]] = NumberOptions
    accepts: ClassVar[tuple[ColumnType, ...]] = ("number", "datetime", "boolean")
    default_for: ClassVar[tuple[ColumnType, ...]] = accepts
    takes_several = True
    column_type: ClassVar[builtins.type[EncodedColumn]] = NumberColumn

    fill: Floats
    center: Floats
    factor: Floats
    required: bool = False
    """Whether a gap is refused, as it is by an imported model that has no imputer."""

    @classmethod
    def unfitted(cls, features: tuple[Feature, ...], options: EncoderOptions | None = None) -> Self:
        zeros = np.zeros(len(features))
        return cls(features, fill=zeros, center=zeros, factor=zeros + 1)

    def read(self, table: Table, warnings: list[Notice]) -> Floats:
        columns = (feature.column_in(table).values for feature in self.features)
        return side_by_side(columns, (table.n_rows, self.width))

    def check_table(self, table: Table, warnings: list[Notice]) -> None:
        for feature in self.features:
            feature.column_in(table)

    def read_numbers(self, numbers: Floats) -> Floats:
        return numbers

    def fit(self, values: Floats, weights: Floats, scale: Scale) -> Self:
        fill = weighted_medians(values, weights)
        gaps = np.isnan(values)
        scaler = fit_scaler(scale, np.where(gaps, fill, values) if gaps.any() else values, weights)
        scaled = np.array([feature.type != "boolean" for feature in self.features])
        center, factor = np.where(scaled, scaler.center, 0.0), np.where(scaled, scaler.factor, 1.0)
        return replace(self, fill=fill, center=center, factor=factor)

    def encode(self, values: Floats) -> Floats:
        gaps = np.isnan(values)
        has_gaps = np.count_nonzero(gaps)
        if len(values) > TILE_ROWS and self.keeps_values and not has_gaps:
            return np.ascontiguousarray(values)  # A copy would double a large fit's memory.
        block = values.copy()
        if has_gaps:
            if self.required:
                row, column = np.argwhere(gaps)[0]
                raise gap_refused(row, self.features[column])
            np.copyto(block, self.fill, where=gaps)
        # NumPy takes a shortcut for operands of one shape.
        cells = block[0] if len(block) == 1 else block
        cells -= self.center
        cells *= self.factor
        return block

    @property
    def keeps_values(self) -> bool:
        """Whether many rows without gaps are encoded as the very array that was read."""
        return not self.center.any() and bool((self.factor == 1).all())

    def read_in_graph(self, graph: Graph) -> Tensor:
        return graph.join([graph.column(feature.name) for feature in self.features])

    def encode_in_graph(self, graph: Graph) -> Tensor:
        values = self.read_in_graph(graph)
        return ((values if self.required else values.filled(self.fill)) - self.center) * self.factor

    @property
    def width(self) -> int:
        return len(self.features)

    def columns(self) -> list[EncodedColumn]:
        states = zip(self.features, self.fill, self.center, self.factor, strict=True)
        return [
            self.column_type.model_validate(
                {"feature": feature.name, "fill": fill, "center": center, "factor": factor}
            )
            for feature, fill, center, factor in states
        ]

    def columns_at(self, positions: Ints) -> list[EncodedColumn]:
        features = tuple(self.features[at] for at in positions.tolist())
        arrays = {name: array[positions] for name, array in self.dump().arrays.items()}
        return self.load(features, Archive({}, arrays)).columns()

    @property
    def scaler(self) -> Scaler | None:
        return Scaler(self.center, self.factor)

    @cached_property
    def amount_factors(self) -> Floats:
        return np.where([each.type == "boolean" for each in self.features], 0.0, self.factor)

    def amounts(self, values: Floats) -> Floats:
        return values

    def value_of(self, column: int, amount: float) -> Label:
        feature = self.features[column]
        return iso_text(max(amount, FIRST_SECOND)) if feature.type == "datetime" else amount

    def typical_row(self) -> dict[str, Label | None]:
        return {
            feature.name: Column(feature.name, feature.type, self.fill).label(median)
            for feature, median in zip(self.features, self.fill.tolist(), strict=True)
        }

    @property
    def knows_typical_row(self) -> bool:
        return not self.required

    def dump(self) -> Archive:
        arrays = {"fill": self.fill, "center": self.center, "factor": self.factor}
        return Archive({"required": True} if self.required else {}, arrays)

    @classmethod
    def load(cls, features: tuple[Feature, ...], state: Archive) -> Self:
        fill, center, factor = (state.arrays[name] for name in ("fill", "center", "factor"))
        return cls(features, fill, center, factor, state.manifest.get("required") is True)

    def check(self) -> None:
        arrays = (self.fill, self.center, self.factor)
        require_intact(all(are_floats(array, self.width) for array in arrays), "scaling")


def gap_refused(row: int, feature: Feature) -> RowError:
    complaint = "is missing, and the imported model has no imputer for it; give a value."
    return RowError.at(Code.INVALID_VALUE, row, feature.name, complaint)
