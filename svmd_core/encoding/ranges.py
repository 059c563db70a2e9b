"""The ranges of the training rows' numbers, and the rows that lie far outside them.

Distances are in scaled units, as the model sees them. A row is far out if its distance from the
box of the ranges exceeds `diameter`, which no distance between two training rows does. One cell a
little beyond its range is therefore not enough, however many columns there are.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from solver.arrays import Floats, Ints, Matrix, csr_array
from svmd_core.archive import Archive
from svmd_core.damage import are_floats, are_numbers, require_intact
from svmd_core.encoding.table_encoder import Inputs, TableEncoder

_LARGEST = float(np.finfo(np.float64).max)


@dataclass(frozen=True, eq=False)
class Box:
    """The least and the greatest of each of one encoder's amounts."""

    low: Floats
    high: Floats

    @classmethod
    def around(cls, amounts: Matrix) -> Self:
        """A column with no value gets the range of its fill, 0."""
        if isinstance(amounts, np.ndarray):
            low, high = np.fmin.reduce(amounts), np.fmax.reduce(amounts)
            return cls(np.nan_to_num(low), np.nan_to_num(high))
        # Any sparse feature may be absent, so its range includes 0.
        low, high = np.zeros((2, amounts.shape[1]))
        np.fmin.at(low, amounts.indices, amounts.data)
        np.fmax.at(high, amounts.indices, amounts.data)
        return cls(low, high)

    def cells_outside(self, amounts: Matrix) -> tuple[Ints, Ints, Floats] | None:
        """Their rows, columns and amounts. Every prediction runs this, and most find none."""
        if isinstance(amounts, np.ndarray):
            outside = (amounts < self.low) | (amounts > self.high)
            if not np.count_nonzero(outside):
                return None
            rows, columns = np.divmod(np.flatnonzero(outside), amounts.shape[1])
            return rows, columns, amounts[rows, columns]
        data, columns = amounts.data, amounts.indices
        (at,) = ((data < self.low.take(columns)) | (data > self.high.take(columns))).nonzero()
        if not len(at):
            return None
        return amounts.indptr.searchsorted(at, "right") - 1, columns[at].astype(np.int64), data[at]


@dataclass(frozen=True)
class FarRows:
    """How many rows are far out, and the cell that is furthest."""

    count: int
    encoder: int
    column: int
    amount: float


@dataclass(frozen=True, eq=False)
class Ranges:
    boxes: dict[int, Box]
    """By the position of each encoder that has amounts."""
    diameter: float

    @classmethod
    def of(cls, encoder: TableEncoder, inputs: Inputs) -> Self:
        boxes, squares = {}, np.zeros(inputs.n_rows)
        with np.errstate(all="ignore"):
            for position, each in enumerate(encoder.encoders):
                if (factors := each.amount_factors) is not None:
                    boxes[position] = Box.around(amounts := each.amounts(inputs.values[position]))
                    squares += _squared_radii(amounts, factors)
        return cls(boxes, float(np.fmin(2 * np.sqrt(squares.max()), _LARGEST)))

    def widened(self, encoder: TableEncoder, inputs: Inputs) -> Self:
        """For a model that has gone on to learn from these rows too."""
        new = self.of(encoder, inputs)
        boxes = {
            at: Box(np.minimum(box.low, new.boxes[at].low), np.maximum(box.high, new.boxes[at].high))
            for at, box in self.boxes.items()
        }
        return replace(self, boxes=boxes, diameter=max(self.diameter, new.diameter))

    def far_rows(self, encoder: TableEncoder, inputs: Inputs) -> FarRows | None:
        squares, furthest = None, (0.0, 0, 0, 0.0)
        for position, box in self.boxes.items():
            each = encoder.encoders[position]
            if (outside := box.cells_outside(each.amounts(inputs.values[position]))) is None:
                continue
            rows, columns, amounts = outside
            factors = each.amount_factors
            assert factors is not None
            with np.errstate(all="ignore"):
                beyond = np.maximum(box.low[columns] - amounts, amounts - box.high[columns])
                excess = np.fmax(np.square(beyond * factors[columns]), 0)
                own = np.bincount(rows, excess, inputs.n_rows)
                squares = own if squares is None else squares + own
            at = excess.argmax()
            furthest = max(furthest, (excess[at], position, int(columns[at]), float(amounts[at])))
        count = 0 if squares is None else np.count_nonzero(np.sqrt(squares) > self.diameter)
        return FarRows(int(count), *furthest[1:]) if count else None

    def dump(self) -> Archive:
        arrays = {f"{at}/low": box.low for at, box in self.boxes.items()}
        arrays |= {f"{at}/high": box.high for at, box in self.boxes.items()}
        return Archive({"encoders": list(self.boxes), "diameter": self.diameter}, arrays)

    @classmethod
    def load(cls, state: Archive) -> Self:
        arrays, positions = state.arrays, state.manifest["encoders"]
        boxes = {at: Box(arrays[f"{at}/low"], arrays[f"{at}/high"]) for at in positions}
        return cls(boxes, state.manifest["diameter"])

    def check(self, encoder: TableEncoder) -> None:
        require_intact(are_numbers([self.diameter]) and self.diameter >= 0, "ranges")
        for at, box in self.boxes.items():
            require_intact(type(at) is int and 0 <= at < len(encoder.encoders), "ranges")
            own = encoder.encoders[at]
            require_intact(own.amount_factors is not None, "ranges")
            require_intact(all(are_floats(end, own.width) for end in (box.low, box.high)), "ranges")
            require_intact((box.low <= box.high).all(), "ranges")


def _squared_radii(amounts: Matrix, factors: Floats) -> Floats:
    """Each row's squared distance from the mean or, for sparse rows, from the origin."""
    if not isinstance(amounts, np.ndarray):
        squares = np.square(np.nan_to_num(amounts.data) * factors[amounts.indices])
        parts = squares, amounts.indices, amounts.indptr
        return np.asarray(csr_array(parts, shape=amounts.shape).sum(axis=1))
    scaled, gaps = amounts * factors, np.isnan(amounts)
    scaled[gaps] = 0
    scaled -= scaled.sum(axis=0) / np.maximum(len(gaps) - gaps.sum(axis=0), 1)
    scaled[gaps] = 0
    return np.asarray(np.einsum("ij,ij->i", scaled, scaled))
