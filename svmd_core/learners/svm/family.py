"""What the types of SVM share: how they are fitted, swept and searched."""

import builtins
import math
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import replace
from itertools import product
from typing import ClassVar, Literal, Self, cast

from pydantic import Field, PositiveFloat, model_validator

import solver
from solver.arrays import Matrix
from solver.paths import into_paths
from svmd_core.budget import Budget
from svmd_core.errors import Code, ProblemError
from svmd_core.learners.data import FitSize, TrainingData
from svmd_core.learners.kernels import (
    KERNELS,
    Kernel,
    KernelSpec,
    LinearKernel,
    RbfKernel,
    parse_kernel,
)
from svmd_core.learners.learner import Learner, LearnerRequest
from svmd_core.learners.model import Fit
from svmd_core.learners.options import LARGEST_MAGNITUDE, SMALLEST_NU, Params
from svmd_core.learners.outcomes import Sweep, Training, solver_errors_as_problems, stop_warnings
from svmd_core.learners.search_space import Axis, SearchSpace
from svmd_core.learners.svm import fitting
from svmd_core.learners.svm.memory import least_exact_bytes
from svmd_core.learners.svm.model import SvmModel
from svmd_core.learners.tasks import require_target
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.schemas import Body, Omitted
from svmd_core.tables.table import Column

_KERNEL_FIELDS = {name for kernel in KERNELS.values() for name in kernel.model_fields} - {"type"}
_CONSTANT = "No feature varies between rows, so gamma is 1 and the model is a constant."


class CellOptions(Body):
    max_rows: int = Field(
        ge=2, description="The most rows that a cell trains on, those that it borrows included."
    )


class SvmRequest(LearnerRequest):
    starts_warm = True
    remedies: ClassVar[Mapping[str, str]] = {
        "sigma": "move it into `learner.kernel`, or set `learner.type` to rbf_network"
    }

    kernel: KernelSpec = Field(default=RbfKernel(), description="With text, linear by default.")
    tol: PositiveFloat = Field(default=1e-3, description="The KKT violation to stop at.")
    cells: Omitted[CellOptions | Literal["auto"]] = Field(
        default=None,
        description="Split the rows into cells of nearby rows, each with its machines.",
    )

    @model_validator(mode="after")
    def _cells_need_features(self) -> Self:
        if self.cells and self.kernel.is_precomputed:
            raise ValueError(
                "`cells` split rows by their features, which a precomputed kernel lacks"
            )
        return self

    def for_text(self) -> Self:
        if "kernel" in self.model_fields_set:
            return self
        return self.model_copy(update={"kernel": LinearKernel(type="linear")})


class Svm(SvmRequest, Learner):
    """A type of SVM has the fields of its `solver_type`, under the same names."""

    solver_type: ClassVar[builtins.type[solver.Learner]]

    type: str

    def for_target(self, column: Column | None) -> tuple[Learner, list[Notice]]:
        if self.task != "one_class":
            require_target(column)
        return self, []

    @property
    def imbalance_remedy(self) -> str | None:
        return None

    @property
    def takes_kernel_values(self) -> bool:
        return self.kernel.is_precomputed

    @property
    def cell_size(self) -> fitting.CellSize:
        return self.cells.max_rows if isinstance(self.cells, CellOptions) else self.cells

    def least_bytes(self, size: FitSize) -> int:
        if self.cells or self.takes_kernel_values:
            return 0
        return least_exact_bytes(size, self.kernel.type == "linear")

    def class_factors(self, data: TrainingData) -> tuple[float, ...] | None:
        """One factor on the rows' weights for each of `data.classes`."""
        return None

    def resolved(self, data: TrainingData) -> tuple[Self, list[Notice]]:
        """The learner with a number for its gamma."""
        if not self.kernel.needs_gamma:
            return self, []
        warnings = [] if data.scale_gamma else [notice(WarningCode.CONSTANT_FEATURES, _CONSTANT)]
        kernel = self.kernel.with_gamma(data.scale_gamma or 1.0)
        return self.model_copy(update={"kernel": kernel}), warnings

    def build(self, kernel: Kernel, class_factors: tuple[float, ...] | None) -> solver.Learner:
        fields = self.model_dump(exclude={"type", "kernel", "class_weight", "cells"})
        if class_factors is not None:
            fields["class_weight"] = class_factors
        return self.solver_type(kernel=kernel.build(), **fields)

    @solver_errors_as_problems()
    def train(
        self, data: TrainingData, budget: Budget, start: Sequence[solver.Machine] = ()
    ) -> Fit:
        learner, warnings = self.resolved(data)
        built = learner.build(learner.kernel, self.class_factors(data))
        model: SvmModel
        if self.cells is None:
            model, report = fitting.fit_whole(built, data, budget, start)
        else:
            model, report, size = fitting.fit_cells(built, self.cell_size, data, budget, start)
            learner = learner.model_copy(update={"cells": CellOptions(max_rows=size)})
        if not math.isfinite(report.objective + report.duality_gap + report.kkt_violation):
            raise ProblemError(
                Code.KERNEL_OVERFLOW,
                "The objective overflows; scale the data, or lower C or the weights.",
            )
        warnings += stop_warnings(report.stop) + model.flaws()
        return Fit(model, learner, Training.model_validate(report, from_attributes=True), warnings)

    @classmethod
    @solver_errors_as_problems()
    def sweep(
        cls, learners: Sequence[Self], data: TrainingData, held_out: Matrix | None, budget: Budget
    ) -> Sweep:
        resolved = [learner.resolved(data) for learner in learners]
        built = [each.build(each.kernel, each.class_factors(data)) for each, _ in resolved]
        sizes = [learner.cell_size for learner in learners]
        attempts = fitting.sweep(built, sizes, data, held_out, budget)
        return Sweep.of(attempts, list({each: None for _, found in resolved for each in found}))

    @classmethod
    def into_paths(cls, learners: Sequence[Self]) -> list[list[int]]:
        # The rows are not at hand, but all that matters here is which learners are alike.
        alike = [learner.build(learner.kernel.with_gamma(math.inf), None) for learner in learners]
        return sorted(map(sorted, into_paths(alike)))

    def can_vary(self, name: str, params: Params) -> bool:
        if name in _KERNEL_FIELDS:
            return name in self._kernel_in(params).__class__.model_fields
        return super().can_vary(name, params)

    def with_params(self, params: Params) -> Self:
        kernel = self._kernel_in(params).model_dump()
        if "sigma" in params:
            del kernel["gamma"]
        fields = self.model_dump() | {"kernel": kernel}
        for name, value in params.items():
            if name != "kernel":
                (kernel if name in _KERNEL_FIELDS else fields)[name] = value
        return self.model_validate(fields)

    def _kernel_in(self, params: Params) -> Kernel:
        """A grid gives a kernel by its type, or in full."""
        given = params.get("kernel", self.kernel.type)
        if given == self.kernel.type:
            return self.kernel
        return parse_kernel(given if isinstance(given, dict) else {"type": str(given)})

    def complexity(self) -> tuple[float, ...]:
        own, kernel = dict(self), self.kernel.with_gamma(math.inf).parameters
        # A larger ν makes a regression fit more closely, and the other types less so.
        nu = own.get("nu", 0.0) * (1 if self.task == "regression" else -1)
        return (
            self.kernel.type != "linear",
            kernel.get("degree", 1),
            own.get("C", 0.0),
            nu,
            kernel.get("gamma", 0.0),
            -own.get("epsilon", 0.0),
        )

    def search_space(self, data: Callable[[], TrainingData], budget: Budget) -> SearchSpace:
        own, gamma, axes = dict(self), self.kernel.parameters.get("gamma"), []
        if "C" in own:
            # Without a kernel width to trade against, a large C only takes longer.
            coarse = (1, 8, 64, 512) if gamma else (1 / 64, 1 / 8, 1, 8)
            axes.append(Axis("C", own["C"], coarse, stride=4))
        elif "nu" in own and self.task != "one_class":  # There, ν is the share of rows to flag.
            axes.append(Axis("nu", own["nu"], (1 / 64, 1 / 16, 1 / 4, 1), SMALLEST_NU, 1))
        if gamma is None:
            return SearchSpace.of(axes)
        if gamma == "scale":
            gamma = 2.0 ** round(math.log2(data().scale_gamma or 1.0))
        space = SearchSpace.of([*axes, Axis("gamma", gamma, (1 / 16, 1 / 4, 1, 4))])
        if "C" not in own:
            return space
        # A wide kernel is nearly linear, with a cost of C·gamma: good models lie on that ridge.
        pairs = product(*(axis.around(axis.centre, axis.coarse) for axis in space.axes))
        grid: list[Params] = [
            {"C": min(cost * max(1, gamma / tried), LARGEST_MAGNITUDE), "gamma": tried}
            for cost, tried in pairs
        ]
        return replace(space, coarse_grid=grid, gains_from_rows=_is_more_flexible)

    def usual_values(self, names: Set[str], data: Callable[[], TrainingData]) -> dict[str, float]:
        return {"C": 1.0} | ({"gamma": data().scale_gamma or 1.0} if "gamma" in names else {})


def _is_more_flexible(first: Params, second: Params) -> bool:
    """More rows bear a narrower kernel, or a higher cost at the same width."""
    gamma, cost = (cast(float, second[name]) / cast(float, first[name]) for name in ("gamma", "C"))
    return gamma > 1 or (gamma == 1 and cost > 1)
