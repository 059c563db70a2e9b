"""Each row divided by its Euclidean length."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from solver.arrays import Floats, Matrix, csr_array
from svmd_core.archive import Archive
from svmd_core.budget import Budget
from svmd_core.damage import require_intact
from svmd_core.graph import Tensor
from svmd_core.learners.data import TrainingData
from svmd_core.limits import Limits
from svmd_core.notices import Notice
from svmd_core.schemas import Body
from svmd_core.transforms.interface import DescribedTransform, Transform


class UnitLengthOptions(Body):
    pass


class UnitLengthStep(DescribedTransform):
    """x/‖x‖. A row of zeros stays as it is."""

    type: Literal["l2"] = "l2"


@dataclass(frozen=True, eq=False)
class UnitLength(Transform[UnitLengthOptions]):
    type = "l2"
    description_type = UnitLengthStep
    is_affine = False

    n_columns: int

    @classmethod
    def fit_each(
        cls,
        options: Sequence[UnitLengthOptions],
        data: TrainingData,
        budget: Budget,
        limits: Limits,
    ) -> list[tuple[Self, list[Notice]]]:
        return [(cls(data.x.shape[1]), []) for _ in options]

    def apply(self, x: Matrix) -> Matrix:
        # Each row is first divided by its largest entry, so that its squares stay in range.
        if isinstance(x, np.ndarray):
            z: Floats = np.divide(x, _or_one(np.abs(x).max(axis=1, keepdims=True)), order="C")
            z /= _or_one(np.linalg.norm(z, axis=1, keepdims=True))
            return z
        rows = np.repeat(np.arange(x.shape[0]), np.diff(x.indptr))
        largest = np.zeros(x.shape[0])
        np.maximum.at(largest, rows, np.abs(x.data))
        values = x.data / _or_one(largest)[rows]
        values /= _or_one(np.sqrt(np.bincount(rows, values**2)))[rows]
        return csr_array((values, x.indices, x.indptr), shape=x.shape)

    def apply_in_graph(self, x: Tensor) -> Tensor:
        return x.unit_rows()

    @property
    def width(self) -> int:
        return self.n_columns

    def pull_back(self, w: Floats) -> tuple[Floats, float]:
        return w, 0.0

    def describe(self) -> UnitLengthStep:
        return UnitLengthStep()

    def dump(self) -> Archive:
        return Archive({"n_columns": self.n_columns}, {})

    @classmethod
    def load(cls, state: Archive) -> Self:
        return cls(state.manifest["n_columns"])

    def check(self, width: int) -> None:
        require_intact(type(self.n_columns) is int and self.n_columns == width, "scaling")


def _or_one(divisors: Floats) -> Floats:
    return np.where(divisors > 0, divisors, 1.0)
