"""Any affine map of the encoded columns. Only an imported model has one."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, Self

import numpy as np

from solver.arrays import Floats, Matrix, Sparse, csr_array
from svmd_core.archive import Archive, pack_matrix, unpack_sparse
from svmd_core.budget import Budget
from svmd_core.damage import are_floats, require_intact
from svmd_core.graph import Tensor
from svmd_core.learners.data import TrainingData
from svmd_core.learners.machine_checks import check_vectors
from svmd_core.limits import Limits
from svmd_core.notices import Notice
from svmd_core.schemas import Body, Reply
from svmd_core.transforms.interface import DescribedTransform, Transform

_FEW_TERMS = 4


class AffineEntry(Reply):
    """Σ weights·x[columns] + offset"""

    columns: list[int]
    weights: list[float]
    offset: float


class AffineStep(DescribedTransform):
    type: Literal["affine"] = "affine"
    entries: list[AffineEntry]


@dataclass(frozen=True, eq=False)
class Affine(Transform[Body]):
    """x·weights + offsets"""

    type = "affine"
    description_type = AffineStep

    weights: Sparse
    offsets: Floats

    @classmethod
    def fit_each(
        cls, options: Sequence[Body], data: TrainingData, budget: Budget, limits: Limits
    ) -> list[tuple[Self, list[Notice]]]:
        raise TypeError("No request can ask for an affine step.")

    def apply(self, x: Matrix) -> Matrix:
        if isinstance(x, np.ndarray):
            return np.asarray(np.asarray(x @ self.weights) + self.offsets, order="C")
        mapped = csr_array(x @ self.weights)
        return mapped.toarray() + self.offsets if self.offsets.any() else mapped.sorted_indices()

    def apply_in_graph(self, x: Tensor) -> Tensor:
        """A graph's matrices are dense, so entries with few terms gather those instead."""
        by_entry = self.weights.tocsc()
        sizes = np.diff(by_entry.indptr)
        if not 0 < sizes.max() <= _FEW_TERMS:
            return x @ self.weights + self.offsets
        has = np.arange(sizes.max()) < sizes[:, np.newaxis]
        columns, weights = np.zeros(has.shape, np.int64), np.zeros(has.shape)
        columns[has], weights[has] = by_entry.indices, by_entry.data
        return (x.take(columns) * weights).sum(axis=2).op("Squeeze", [2]) + self.offsets

    @property
    def width(self) -> int:
        return self.offsets.size

    @property
    def dense_width(self) -> int:
        return self.width

    def pull_back(self, w: Floats) -> tuple[Floats, float]:
        return np.asarray(self.weights @ w), float(self.offsets @ w)

    def describe(self) -> AffineStep:
        by_entry = self.weights.tocsc()
        columns, weights = by_entry.indices.tolist(), by_entry.data.tolist()
        spans = zip(pairwise(by_entry.indptr.tolist()), self.offsets.tolist(), strict=True)
        return AffineStep(
            entries=[
                AffineEntry(columns=columns[start:stop], weights=weights[start:stop], offset=offset)
                for (start, stop), offset in spans
            ]
        )

    def dump(self) -> Archive:
        return Archive({}, {**pack_matrix("weights", self.weights), "offsets": self.offsets})

    @classmethod
    def load(cls, state: Archive) -> Self:
        return cls(unpack_sparse("weights", state.arrays), state.arrays["offsets"])

    def check(self, width: int) -> None:
        require_intact(self.width and are_floats(self.offsets, self.width), "preprocessing")
        require_intact(self.weights.shape[0] == width, "preprocessing")
        check_vectors(self.weights, self.width, "preprocessing")
