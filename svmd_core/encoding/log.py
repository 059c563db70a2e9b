"""Skewed amounts, such as incomes and counts, on a logarithmic scale."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from solver.arrays import Floats
from svmd_core.encoding.interface import EncodedColumn, EncoderOptions
from svmd_core.encoding.number import NumberEncoder
from svmd_core.graph import Graph, Tensor
from svmd_core.notices import Notice
from svmd_core.schemas import Label
from svmd_core.tables.table import Table


class LogOptions(EncoderOptions):
    """sign(x)·log(1 + |x|), which is then scaled like any number."""

    type: Literal["log"]


class LogColumn(EncodedColumn):
    """(v − center)·factor, where v is sign(value)·log(1 + |value|), or `fill` for a gap."""

    type: Literal["log"] = "log"
    fill: float
    center: float
    factor: float


@dataclass(frozen=True, eq=False)
class LogEncoder(NumberEncoder):
    type = "log"
    options_type = LogOptions
    accepts = ("number",)
    default_for = ()
    column_type = LogColumn

    def read(self, table: Table, warnings: list[Notice]) -> Floats:
        return self.read_numbers(super().read(table, warnings))

    def read_numbers(self, numbers: Floats) -> Floats:
        return np.copysign(np.log1p(np.abs(numbers)), numbers)

    def read_in_graph(self, graph: Graph) -> Tensor:
        """ONNX has no log1p. Kahan's quotient undoes the rounding of 1 + |x|."""
        numbers = super().read_in_graph(graph)
        rounded = numbers.op("Abs") + 1
        return (rounded > 1).choose(rounded.op("Log") * (numbers / (rounded - 1)), numbers)

    @property
    def scaler(self) -> None:
        return None

    def value_of(self, column: int, amount: float) -> Label:
        with np.errstate(over="ignore"):
            return float(f"{np.copysign(np.expm1(abs(amount)), amount):.12g}")

    def typical_row(self) -> dict[str, Label | None]:
        medians = np.copysign(np.expm1(np.abs(self.fill)), self.fill).tolist()
        return {
            each.name: float(f"{median:.12g}")
            for each, median in zip(self.features, medians, strict=True)
        }
