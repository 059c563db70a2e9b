"""What every fitted model does."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

import solver
from solver import KernelOverflowError, SolverError
from solver.arrays import Floats, Ints, Matrix, csr_array
from solver.cells.prediction import CellPredictor
from solver.shapley.gaussian import is_sum_of_gaussians
from svmd_core.archive import Archive
from svmd_core.budget import Budget
from svmd_core.errors import Code, ProblemError, RowError, not_exportable
from svmd_core.graph import Tensor
from svmd_core.learners import graph_rules
from svmd_core.learners.analysis import Analysis, DescribedLearner, History
from svmd_core.learners.data import TrainingData
from svmd_core.learners.kernels import machines_in_graph
from svmd_core.learners.options import UpdateOptions
from svmd_core.learners.outcomes import Training, as_problem
from svmd_core.notices import Notice
from svmd_core.schemas import Label

_BYTES_PER_MACHINE = 1000
"""The memory that Python's objects take around one machine's arrays."""


@dataclass(frozen=True, eq=False)
class LibsvmForm:
    """A model that LIBSVM's file format can hold."""

    svm_type: str
    model: solver.Model


@dataclass(frozen=True, eq=False)
class FittedModel(ABC):
    """Machines that answer for encoded rows, each by a weighted sum over shared vectors."""

    type: ClassVar[str]
    """Its name in stored models, which never changes."""
    vectors_are_rows: ClassVar[bool]
    """Whether the vectors are training rows, whose coefficients can start another fit."""

    expansion: solver.Model
    record: solver.TrainingRecord | None
    """None in storage format 1, and for a model that LIBSVM trained."""

    @property
    def vectors(self) -> Matrix:
        return self.expansion.support_vectors

    @property
    def machines(self) -> tuple[solver.Machine, ...]:
        return self.expansion.machines

    def starting_machines(self) -> Sequence[solver.Machine]:
        """For a warm start: at most one for each pair of classes."""
        return self.machines

    @property
    def n_outputs(self) -> int:
        """The decision values of one row."""
        return len(self.machines)

    @property
    def n_cells(self) -> int | None:
        return None

    def machine_cell(self, index: int) -> int | None:
        """The cell that a machine belongs to."""
        return None

    @property
    @abstractmethod
    def has_margin(self) -> bool:
        """Whether each decision value is that of one hyperplane, with its margin at ±1."""

    @property
    def vector_rows(self) -> Ints | None:
        """The training row that each vector is, if that is known."""
        return None

    def renumbered(self, rows: Ints) -> Self:
        """The model, if row i of its training matrix was row `rows[i]` of the dataset."""
        return self

    @property
    def is_linear(self) -> bool:
        """Whether each machine is w·x + b."""
        return isinstance(self.expansion.kernel, solver.Linear)

    @property
    def is_sum_of_gaussians(self) -> bool:
        """Whether each machine is a weighted sum of Gaussians around the vectors, plus b."""
        return is_sum_of_gaussians(self.expansion)

    @property
    def takes_kernel_values(self) -> bool:
        """If so, each vector is just the unit vector that picks its kernel value out of a row."""
        return isinstance(self.expansion.kernel, solver.Precomputed)

    @cached_property
    def geometry(self) -> solver.Geometry:
        return solver.Geometry(self.expansion, self.record)

    @cached_property
    def _predictor(self) -> solver.Predictor | CellPredictor:
        return solver.Predictor(self.expansion)

    def decision(self, x: Matrix) -> Floats:
        """f(x) for each row and output."""
        try:
            return self._predictor.decision(x)
        except SolverError as error:
            if not isinstance(error, KernelOverflowError) or error.row is None:
                raise as_problem(error) from error
            complaint = "overflows the kernel: its values are far outside the training data."
            raise RowError.at(Code.KERNEL_OVERFLOW, error.row, None, complaint) from error

    def predict(self, decision: Floats) -> Floats:
        """Class codes, regression values, or 1 for an inlier and −1 for an outlier."""
        return np.asarray(self._predictor.predict(decision), dtype=np.float64)

    @property
    def calibrated(self) -> bool:
        """Whether the model has probabilities."""
        return self.machines[0].calibration is not None

    def probability(self, decision: Floats) -> Floats:
        if not self.calibrated:
            raise ProblemError(
                Code.INVALID_REQUEST,
                "This version has no probabilities; train a classifier with "
                "`learner.probability` true.",
            )
        return self._predictor.probability(decision)

    @abstractmethod
    def distance(self, decision: Floats) -> Floats:
        """f(x)/‖w‖. Raises `no_distance` if the model has none."""

    def updater(
        self, learner: DescribedLearner, options: UpdateOptions
    ) -> Callable[[TrainingData, Budget], "Fit"]:
        """A function that goes on training from new rows alone, if the family can."""
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"The version is a {learner.type}, and only an rbf_network learns from new rows "
            "alone; train on a dataset that `extends` the old one, with `warm_start`.",
        )

    @abstractmethod
    def analyse(self, history: History) -> Analysis: ...

    @abstractmethod
    def own_parameters(self, classes: Sequence[Label], counts_unseen: bool) -> dict[str, Any]:
        """The fields of `/parameters` that differ between families."""

    def as_libsvm(self, learner: DescribedLearner) -> LibsvmForm:
        raise not_exportable(f"LIBSVM has no `{learner.type}`", "train an SVM")

    def decision_in_graph(self, x: Tensor) -> Tensor:
        """`decision` for ONNX."""
        return machines_in_graph(self.expansion, x)

    def probability_in_graph(self, decision: Tensor) -> Tensor:
        if (rules := self.expansion.libsvm) and rules.density_marks:
            return graph_rules.inlier_probability(rules, decision)
        odds = graph_rules.log_odds(self.machines, decision)
        return graph_rules.probabilities(self.expansion, odds)

    def codes_in_graph(self, decision: Tensor, probability: Tensor | None) -> Tensor:
        """Each row's class; without classes, 0 for an outlier and 1 for an inlier."""
        return graph_rules.class_codes(self.expansion, decision, probability)

    def lay_out(self) -> int:
        """Prepare for the first prediction, and return about how many bytes are then in use."""
        self.decision(csr_array((1, self.vectors.shape[1])))
        stored = sum(array.nbytes for array in self.dump().arrays.values())
        return stored + self._predictor.nbytes + _BYTES_PER_MACHINE * len(self.machines)

    @abstractmethod
    def dump(self) -> Archive: ...

    @classmethod
    @abstractmethod
    def load(cls, state: Archive) -> Self: ...

    @abstractmethod
    def check(self, learner: DescribedLearner, n_classes: int, width: int) -> None:
        """Refuse what `learner` could not have fitted, since users upload stored models."""


@dataclass(frozen=True, eq=False)
class Fit:
    model: FittedModel
    learner: DescribedLearner
    """With every default resolved."""
    training: Training
    warnings: list[Notice]


def no_distance(reason: str) -> ProblemError:
    return ProblemError(
        Code.INVALID_REQUEST,
        f"This version has no `distance`, because {reason}; ask for `decision` instead.",
    )
