"""Principal component analysis: each row's coordinates along the leading axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import Field

from solver.arrays import Floats, Matrix
from solver.blas import serial_blas
from svmd_core.archive import Archive
from svmd_core.budget import Budget
from svmd_core.damage import are_floats, require_intact
from svmd_core.errors import Code, ProblemError
from svmd_core.graph import Tensor
from svmd_core.learners.data import TrainingData
from svmd_core.limits import Limits
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.schemas import Body, Omitted
from svmd_core.transforms.interface import DescribedTransform, Transform
from svmd_core.transforms.principal_axes import principal_axes


class PcaOptions(Body):
    components: Omitted[int] = Field(
        default=None, ge=1, le=10**9, description="How many, unless `cv.grid` varies it."
    )
    whiten: bool = Field(default=False, description="Give each component the variance 1.")


class PcaStep(DescribedTransform):
    """Entry j of the result is (x − mean)·components[j] × factors[j]."""

    type: Literal["pca"] = "pca"
    mean: list[float]
    components: list[list[float]]
    factors: list[float] = Field(description="1 unless whitened.")
    variance_shares: list[float] = Field(description="Of the training rows' total variance.")


def require_room_for_pca(components: int, n_rows: int, width: int, limits: Limits) -> None:
    """Both the axes and the result are dense, whatever the rows are."""
    size, unit = max((n_rows, "rows"), (width, "columns"))
    if components * size > limits.max_dense_cells:
        raise ProblemError(
            Code.LIMIT_EXCEEDED,
            f"{components} components × {size} {unit} exceed the limit of {limits.max_dense_cells} "
            "cells; lower `preprocess.pca.components`, or raise SVMD_MAX_DENSE_CELLS.",
        )


@dataclass(frozen=True, eq=False)
class Pca(Transform[PcaOptions]):
    type = "pca"
    description_type = PcaStep

    mean: Floats
    axes: Floats
    """One per column, so that a sparse row reads only the lines that it needs."""
    factors: Floats
    variance_shares: Floats

    @classmethod
    def fit_each(
        cls, options: Sequence[PcaOptions], data: TrainingData, budget: Budget, limits: Limits
    ) -> list[tuple[Self, list[Notice]]]:
        n_rows, width = data.x.shape
        sizes = [each.components or width for each in options]
        require_room_for_pca(min(max(sizes), n_rows, width), n_rows, width, limits)
        found = principal_axes(data.x, data.weights, max(sizes))
        factors = np.ones(len(found.deviations))
        if options[0].whiten:
            # The sample variance, as in scikit-learn. Weights may sum to less than two rows.
            factors = np.sqrt(max(1 - 1 / data.weights.sum(), 1 / 2)) / found.deviations
        fits = []
        for size in sizes:
            axes = np.ascontiguousarray(found.axes[:, :size])
            fitted = cls(found.mean, axes, factors[:size], found.variance_shares[:size])
            fits.append((fitted, _shortfall(size, fitted.width)))
        return fits

    @cached_property
    def _projected_mean(self) -> Floats:
        return np.asarray(np.einsum("i,ij->j", self.mean, self.axes))

    def apply(self, x: Matrix) -> Floats:
        if not isinstance(x, np.ndarray):
            return np.asarray((x @ self.axes - self._projected_mean) * self.factors)
        # Row by row, because a matrix product rounds a row differently in different batches.
        with serial_blas():
            projected = np.vecmat(np.subtract(x, self.mean, order="C"), self.axes)
        return np.asarray(projected * self.factors)

    def apply_in_graph(self, x: Tensor) -> Tensor:
        return (x - self.mean) @ self.axes * self.factors

    @property
    def width(self) -> int:
        return len(self.factors)

    @property
    def dense_width(self) -> int:
        return self.width

    def pull_back(self, w: Floats) -> tuple[Floats, float]:
        scaled = w * self.factors
        return np.einsum("ij,j->i", self.axes, scaled), -float(self._projected_mean @ scaled)

    def describe(self) -> PcaStep:
        return PcaStep(
            mean=self.mean.tolist(),
            components=self.axes.T.tolist(),
            factors=self.factors.tolist(),
            variance_shares=self.variance_shares.tolist(),
        )

    def dump(self) -> Archive:
        arrays = {"mean": self.mean, "axes": self.axes, "factors": self.factors}
        return Archive({}, arrays | {"variance_shares": self.variance_shares})

    @classmethod
    def load(cls, state: Archive) -> Self:
        return cls(*(state.arrays[name] for name in ("mean", "axes", "factors", "variance_shares")))

    def check(self, width: int) -> None:
        size = self.factors.size
        require_intact(0 < size <= width and self.axes.shape == (width, size), "components")
        require_intact(are_floats(self.axes.ravel(), width * size), "components")
        require_intact(are_floats(self.mean, width), "components")
        per_axis = (self.factors, self.variance_shares)
        require_intact(all(are_floats(array, size) for array in per_axis), "components")


def _shortfall(asked: int, found: int) -> list[Notice]:
    message = f"PCA kept fewer than {asked} components, since the rows vary in fewer directions."
    return [notice(WarningCode.FEWER_COMPONENTS, message)] if found < asked else []
