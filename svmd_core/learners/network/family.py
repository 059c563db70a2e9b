"""How RBF networks are fitted, swept and searched."""

from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, Literal, Self

import solver
from solver.arrays import Matrix
from solver.networks.learner import MOST_CENTER_CELLS, SIGMA_RANGE
from solver.networks.training import default_sigma
from svmd_core.budget import Budget
from svmd_core.errors import Code, ProblemError
from svmd_core.learners.data import TrainingData
from svmd_core.learners.learner import Learner
from svmd_core.learners.model import Fit
from svmd_core.learners.network.model import network_fit
from svmd_core.learners.network.request import NetworkFields
from svmd_core.learners.outcomes import Sweep, solver_errors_as_problems
from svmd_core.learners.search_space import Axis, SearchSpace
from svmd_core.learners.tasks import guess_task, require_target
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.schemas import Label
from svmd_core.tables.table import Column


class RbfNetwork(NetworkFields, Learner):
    """f(x) = Σ a_j·exp(−‖x − c_j‖² / 2σ_j²) + b"""

    remedies: ClassVar[Mapping[str, str]] = dict.fromkeys(
        ("kernel", "gamma"), "a network has only Gaussians, whose width is `learner.sigma`"
    )

    type: Literal["rbf_network"]

    def for_target(self, column: Column | None) -> tuple[Learner, list[Notice]]:
        column = require_target(column)
        if self.task is not None:
            return self, []
        task, warnings = guess_task(column, "`learner.task` to regression")
        return self.model_copy(update={"task": task}), warnings

    def check(self, n_rows: int, width: int, labels: Sequence[Label]) -> None:
        if (self.n_centers or 1) > n_rows:
            raise ProblemError(
                Code.INVALID_REQUEST,
                f"`n_centers` is {self.n_centers}, but there are only {n_rows} rows to train on; "
                "lower it, or leave it out.",
            )
        if (self.n_centers or 1) * width > MOST_CENTER_CELLS:
            raise ProblemError(
                Code.LIMIT_EXCEEDED,
                f"`n_centers` × {width} preprocessed columns may be at most {MOST_CENTER_CELLS}; "
                "lower it, or use an SVM, whose vectors stay sparse.",
            )

    @property
    def imbalance_remedy(self) -> str:
        return "a `weight` column, or an SVM with `class_weight`"

    @solver_errors_as_problems()
    def train(
        self, data: TrainingData, budget: Budget, start: Sequence[solver.Machine] = ()
    ) -> Fit:
        found = solver.fit_network(
            self.build(),
            data.x,
            data.y,
            data.weights,
            time_limit=budget.seconds_left(),
            on_progress=budget.progress,
            threads=budget.threads(),
            seed=data.seed,
        )
        fit = network_fit(self, found)
        if found.learner.n_centers == 1 and self.n_centers != 1:
            message = (
                "No feature varies between rows, so the network has one centre and is a constant."
            )
            fit.warnings.append(notice(WarningCode.CONSTANT_FEATURES, message))
        return fit

    @classmethod
    @solver_errors_as_problems()
    def sweep(
        cls, learners: Sequence[Self], data: TrainingData, held_out: Matrix | None, budget: Budget
    ) -> Sweep:
        attempts = solver.sweep_networks(
            [learner.build() for learner in learners],
            data.x,
            data.y,
            data.weights,
            held_out=held_out,
            time_limit=budget.seconds_left(),
            on_progress=budget.progress,
            threads=budget.threads(),
            seed=data.seed,
        )
        return Sweep.of(attempts, [])

    def check_leave_one_out(self) -> None:
        if not self.build().can_leave_one_out:
            raise ProblemError(
                Code.INVALID_REQUEST,
                '`cv.folds` "loo" needs a network fitted by least_squares, without `learn_centers` '
                "or `learn_widths`; give a number of folds.",
            )

    def complexity(self) -> tuple[float, ...]:
        learnt = self.learn_centers + self.learn_widths
        return learnt, self.n_centers or 0, -(self.sigma or 0), -self.build().penalty

    @solver_errors_as_problems()
    def search_space(self, data: Callable[[], TrainingData], budget: Budget) -> SearchSpace:
        built, sigma = self.build(), self.sigma
        if sigma is None:
            seconds, rows = budget.seconds_left(), data()
            sigma = float(f"{default_sigma(built, rows.x, rows.weights, rows.seed, seconds):.2g}")
        axes = [Axis("sigma", sigma, (1 / 2, 1, 2, 4), *SIGMA_RANGE)]
        if built.penalty:
            axes.append(Axis("ridge", built.penalty, (1 / 4096, 1 / 64, 1, 64), step=8))
        return SearchSpace.of(axes)
