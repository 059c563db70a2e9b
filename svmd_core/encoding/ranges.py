"""The ranges of the training rows' numbers, and the rows that lie far outside them.

Distances are in scaled units, as the model sees them. A row is far out if its distance from the
box of the ranges exceeds `diameter`, which no distance between two training rows does. A few cells
a little beyond their ranges are therefore not enough, however many columns there are.
"""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from solver.arrays import Bools, Floats, Ints, Matrix, csr_array
from svmd_core.archive import Archive
from svmd_core.damage import are_floats, are_numbers, require_intact
from svmd_core.encoding.table_encoder import Inputs, TableEncoder

_LARGEST = float(np.finfo(np.float64).max)
_BLOCK_CELLS = 2**18
"""A whole copy of the rows would set the peak of a fit's memory."""


@dataclass(frozen=True, eq=False)
class Box:
    """The least and the greatest of each of one encoder's amounts."""

    low: Floats
    high: Floats
    factors: Floats
    """From amounts to scaled units; 0 where an amount's size does not matter to the model."""

    @classmethod
    def around(cls, amounts: Matrix, factors: Floats) -> Self:
        """A column with no value gets the range of its fill, 0."""
        if isinstance(amounts, np.ndarray):
            low, high = np.fmin.reduce(amounts), np.fmax.reduce(amounts)
            return cls(np.nan_to_num(low), np.nan_to_num(high), factors)
        # Any sparse feature may be absent, so its range includes 0.
        low, high = np.zeros((2, amounts.shape[1]))
        np.fmin.at(low, amounts.indices, amounts.data)
        np.fmax.at(high, amounts.indices, amounts.data)
        return cls(low, high, factors)

    def joined(self, other: Self) -> Self:
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return replace(self, low=low, high=high)

    def cells_outside(self, amounts: Matrix) -> tuple[Ints, Ints, Floats] | None:
        """Their rows, columns and amounts. Every prediction runs this, and most find none."""
        if isinstance(amounts, np.ndarray):
            # NumPy takes a shortcut for operands of one shape, which halves the cost of one row.
            cells = amounts[0] if len(amounts) == 1 else amounts
            if not np.count_nonzero(outside := (cells < self.low) | (cells > self.high)):
                return None
            rows, columns = np.divmod(np.flatnonzero(outside), amounts.shape[1])
            return rows, columns, amounts[rows, columns]
        data, indices = amounts.data, amounts.indices
        (at,) = ((data < self.low.take(indices)) | (data > self.high.take(indices))).nonzero()
        if not len(at):
            return None
        return amounts.indptr.searchsorted(at, "right") - 1, indices[at].astype(np.int64), data[at]

    def squared_radii(self, amounts: Matrix) -> Floats:
        """Each row's squared distance from the rows' mean or, if they are sparse, from 0."""
        if not isinstance(amounts, np.ndarray):
            squares = np.square(np.nan_to_num(amounts.data) * self.factors[amounts.indices])
            parts = squares, amounts.indices, amounts.indptr
            return np.asarray(csr_array(parts, shape=amounts.shape).sum(axis=1))
        blocks = np.array_split(amounts, amounts.size // _BLOCK_CELLS + 1)
        if any(np.isnan(block).any() for block in blocks):
            total = sum(np.nansum(block * self.factors, axis=0) for block in blocks)
            n_given = sum(len(block) - np.isnan(block).sum(axis=0) for block in blocks)
            mean = total / np.maximum(n_given, 1)
            offsets = (np.where(np.isnan(each), 0, each * self.factors - mean) for each in blocks)
        else:
            mean = sum(np.einsum("ij,j->j", b, self.factors) for b in blocks) / max(len(amounts), 1)
            offsets = (each * self.factors - mean for each in blocks)
        return np.concatenate([np.einsum("ij,ij->i", each, each) for each in offsets])


@dataclass(frozen=True)
class FarRows:
    """How many rows are far out, and the cell that is furthest."""

    count: int
    excess: float
    encoder: int
    column: int
    amount: float

    def joined(self, later: "FarRows") -> "FarRows":
        """For these rows and some later ones together."""
        furthest = max(self, later, key=lambda each: (each.excess, each.encoder))
        return replace(furthest, count=self.count + later.count)


@dataclass(frozen=True, eq=False)
class Ranges:
    boxes: dict[int, Box]
    """By the position of each encoder that has amounts."""
    diameter: float

    @classmethod
    def of(cls, encoder: TableEncoder, inputs: Inputs, matters: Bools) -> Self:
        """`matters` tells for each encoded column whether its size reaches the model."""
        boxes, start = {}, 0
        for at, each in enumerate(encoder.encoders):
            own, start = matters[start : start + each.width], start + each.width
            if (factors := each.amount_factors) is not None:
                boxes[at] = Box.around(each.amounts(inputs.values[at]), factors * own)
        return cls(boxes, _diameter(boxes, encoder, inputs))

    def widened(self, encoder: TableEncoder, inputs: Inputs) -> Self:
        """For a model that has gone on to learn from these rows too."""
        boxes = {
            at: box.joined(Box.around(encoder.encoders[at].amounts(inputs.values[at]), box.factors))
            for at, box in self.boxes.items()
        }
        return type(self)(boxes, max(self.diameter, _diameter(boxes, encoder, inputs)))

    def far_rows(self, encoder: TableEncoder, inputs: Inputs) -> FarRows | None:
        """None if every cell is within its range."""
        squares, furthest = None, (0.0, 0, 0, 0.0)
        for at, box in self.boxes.items():
            outside = box.cells_outside(encoder.encoders[at].amounts(inputs.values[at]))
            if outside is None:
                continue
            rows, columns, amounts = outside
            with np.errstate(all="ignore"):
                beyond = np.maximum(box.low[columns] - amounts, amounts - box.high[columns])
                excess = np.fmax(np.square(beyond * box.factors[columns]), 0)
                own = np.bincount(rows, excess, inputs.n_rows)
                squares = own if squares is None else squares + own
            cell = excess.argmax()
            furthest = max(furthest, (excess[cell], at, int(columns[cell]), float(amounts[cell])))
        if squares is None:
            return None
        return FarRows(int(np.count_nonzero(np.sqrt(squares) > self.diameter)), *furthest)

    @property
    def n_bytes(self) -> int:
        return sum(array.nbytes for array in self.dump().arrays.values())

    def dump(self) -> Archive:
        arrays = {
            f"{at}/{name}": array
            for at, box in self.boxes.items()
            for name, array in vars(box).items()
        }
        return Archive({"encoders": list(self.boxes), "diameter": self.diameter}, arrays)

    @classmethod
    def load(cls, state: Archive) -> Self:
        boxes = {
            at: Box(*(state.arrays[f"{at}/{field.name}"] for field in fields(Box)))
            for at in state.manifest["encoders"]
        }
        return cls(boxes, state.manifest["diameter"])

    def check(self, encoder: TableEncoder) -> None:
        require_intact(are_numbers([self.diameter]) and self.diameter >= 0, "ranges")
        for at, box in self.boxes.items():
            require_intact(type(at) is int and 0 <= at < len(encoder.encoders), "ranges")
            own = encoder.encoders[at]
            require_intact(own.amount_factors is not None, "ranges")
            require_intact(all(are_floats(a, own.width) for a in vars(box).values()), "ranges")
            require_intact((box.low <= box.high).all(), "ranges")


def _diameter(boxes: dict[int, Box], encoder: TableEncoder, inputs: Inputs) -> float:
    """Twice the greatest distance of a row from the centre."""
    squares = np.zeros(inputs.n_rows)
    with np.errstate(all="ignore"):
        for at, box in boxes.items():
            squares += box.squared_radii(encoder.encoders[at].amounts(inputs.values[at]))
    return float(np.fmin(2 * np.sqrt(squares.max()), _LARGEST))
