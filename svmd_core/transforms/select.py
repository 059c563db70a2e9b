"""Feature selection: the k columns that say most about the target."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import Field

from solver.arrays import Floats, Ints, Matrix, csr_array
from svmd_core.archive import Archive
from svmd_core.budget import Budget
from svmd_core.damage import are_positions, require_intact
from svmd_core.graph import Tensor
from svmd_core.learners.data import TrainingData
from svmd_core.limits import Limits
from svmd_core.notices import Notice
from svmd_core.schemas import Body, Omitted
from svmd_core.transforms.elimination import rank_by_elimination
from svmd_core.transforms.f_score import explained_shares
from svmd_core.transforms.interface import DescribedTransform, Transform


class SelectOptions(Body):
    k: Omitted[int] = Field(
        default=None, ge=1, le=10**9, description="Columns to keep, unless `cv.grid` varies it."
    )
    method: Literal["f_score", "rfe"] = Field(
        default="f_score", description="`rfe` is recursive elimination by a linear SVM's weights."
    )


class SelectStep(DescribedTransform):
    """Keeps the entries at these positions, counted from 0."""

    type: Literal["select"] = "select"
    columns: list[int]


@dataclass(frozen=True, eq=False)
class Select(Transform[SelectOptions]):
    type = "select"
    description_type = SelectStep

    columns: Ints
    out_of: int

    @classmethod
    def fit_each(
        cls, options: Sequence[SelectOptions], data: TrainingData, budget: Budget, limits: Limits
    ) -> list[tuple[Self, list[Notice]]]:
        width = data.x.shape[1]
        sizes = [each.k or width for each in options]
        if options[0].method == "rfe":
            ranking, warnings = rank_by_elimination(data, min(sizes), budget)
        else:
            ranking, warnings = np.argsort(-explained_shares(data), kind="stable"), []
        return [(cls(np.sort(ranking[:k]), width), warnings) for k in sizes]

    @cached_property
    def _new_positions(self) -> Ints:
        """Of each column, or −1. SciPy's indexing would work these out again for every request."""
        positions = np.full(self.out_of, -1)
        positions[self.columns] = np.arange(self.width)
        return positions

    def apply(self, x: Matrix) -> Matrix:
        if isinstance(x, np.ndarray):
            return x.take(self.columns, axis=1)
        moved = self._new_positions[x.indices]
        entries = np.flatnonzero(moved >= 0)
        indices = moved[entries].astype(x.indices.dtype)
        starts = np.searchsorted(entries, x.indptr).astype(x.indptr.dtype)
        return csr_array((x.data[entries], indices, starts), shape=(x.shape[0], self.width))

    def apply_in_graph(self, x: Tensor) -> Tensor:
        return x.take(self.columns)

    @property
    def width(self) -> int:
        return len(self.columns)

    @property
    def kept(self) -> Ints:
        return self.columns

    def pull_back(self, w: Floats) -> tuple[Floats, float]:
        spread = np.zeros(self.out_of)
        spread[self.columns] = w
        return spread, 0.0

    def describe(self) -> SelectStep:
        return SelectStep(columns=self.columns.tolist())

    def dump(self) -> Archive:
        return Archive({"out_of": self.out_of}, {"columns": self.columns})

    @classmethod
    def load(cls, state: Archive) -> Self:
        return cls(state.arrays["columns"], state.manifest["out_of"])

    def check(self, width: int) -> None:
        require_intact(type(self.out_of) is int and self.out_of == width, "selection")
        require_intact(are_positions(self.columns, width) and self.columns.size, "selection")
        require_intact((np.diff(self.columns) > 0).all(), "selection")
