"""A fitted RBF network. Its vectors are its centres."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
from pydantic import Field

import solver
from solver.arrays import Floats
from solver.networks.learner import MOST_CENTER_CELLS, SIGMA_RANGE
from svmd_core.archive import Archive
from svmd_core.budget import Budget
from svmd_core.damage import are_floats, require_intact
from svmd_core.errors import Code, ProblemError
from svmd_core.graph import Tensor
from svmd_core.learners.analysis import Analysis, DescribedLearner, History, MachineFigures
from svmd_core.learners.data import TrainingData
from svmd_core.learners.graph_distances import exact_distances, gaussian_distances
from svmd_core.learners.kernels import describe_kernel
from svmd_core.learners.machine_checks import check_machines
from svmd_core.learners.model import Fit, FittedModel, no_distance
from svmd_core.learners.network.request import NetworkFields
from svmd_core.learners.options import UpdateOptions
from svmd_core.learners.outcomes import Training, solver_errors_as_problems, stop_warnings
from svmd_core.learners.stored_machines import dump_machines, load_machines
from svmd_core.schemas import Label, Reply

_LEAST_FLOAT = float(np.finfo(np.float64).min)
_UPDATE_OPTIONS = {"least_squares": {"memory"}, "delta_rule": {"epochs", "learning_rate"}}


class Basis(Reply):
    """In a network, k is exp(−‖x − support_vectors_j‖² / 2·sigmas_j²)."""

    sigmas: list[float]
    normalized: bool = Field(description="Each k is divided by their sum over all centres.")


@dataclass(frozen=True, eq=False)
class NetworkModel(FittedModel):
    type = "rbf_network"
    vectors_are_rows = False

    gram: Floats | None
    """What a least-squares network keeps of its rows, so that it can take in more."""

    @property
    def has_margin(self) -> bool:
        return False

    @property
    def _basis(self) -> solver.Basis:
        assert self.expansion.basis is not None
        return self.expansion.basis

    def distance(self, decision: Floats) -> Floats:
        raise no_distance("an rbf_network has no margin")

    def updater(
        self, learner: DescribedLearner, options: UpdateOptions
    ) -> Callable[[TrainingData, Budget], Fit]:
        assert isinstance(learner, NetworkFields)
        others = set[str]().union(*_UPDATE_OPTIONS.values()) - _UPDATE_OPTIONS[learner.fit]
        if given := list(options.model_dump(include=others, exclude_none=True)):
            raise ProblemError(
                Code.INVALID_REQUEST,
                f"`{given[0]}` does not apply to a network fitted by {learner.fit}; remove it.",
            )
        rate = options.learning_rate or learner.learning_rate
        going_on = learner.model_copy(update={"epochs": options.epochs, "learning_rate": rate})

        @solver_errors_as_problems()
        def update(data: TrainingData, budget: Budget) -> Fit:
            found = solver.update_network(
                going_on.build(),
                self.expansion,
                self.gram,
                data.x,
                data.y,
                data.weights,
                memory=1.0 if options.memory is None else options.memory,
                time_limit=budget.seconds_left(),
                on_progress=budget.progress,
                threads=budget.threads(),
                seed=data.seed,
            )
            return network_fit(going_on, found)

        return update

    def analyse(self, history: History) -> Analysis:
        """Over fixed centres, an output is a hyperplane in the space of the activations."""
        learner, record = history.learner, self.record
        assert isinstance(learner, NetworkFields) and record is not None
        # In a normalised network one activation follows from the rest.
        dimension = self.vectors.shape[0] + 1 - learner.normalized
        machines = [MachineFigures(n_rows) for n_rows in record.n_rows.tolist()]
        if record.n_errors is not None:
            h = None if learner.build().descends else dimension
            counts = zip(record.n_rows.tolist(), record.n_errors.tolist(), strict=True)
            machines = [MachineFigures(n_rows, n_errors, h) for n_rows, n_errors in counts]
        return Analysis(machines, has_kernel_matrix=self._basis.is_kernel)

    def own_parameters(self, classes: Sequence[Label], counts_unseen: bool) -> dict[str, Any]:
        basis = self._basis
        return {
            "kernel": describe_kernel(basis.kernel) if basis.is_kernel else None,
            "basis": Basis(sigmas=basis.sigmas.tolist(), normalized=basis.normalized),
        }

    def decision_in_graph(self, x: Tensor) -> Tensor:
        gammas, coefficients = 0.5 / self._basis.sigmas**2, self.expansion.coefficients()
        if self._basis.normalized:
            # Far from all centres the activations still sum to 1, so every distance matters.
            exponents = (exact_distances(x, self.vectors) * -gammas).op("Max", _LEAST_FLOAT)
            activations = exponents.op("Softmax", axis=1)
        else:
            distances = gaussian_distances(x, self.vectors, gammas.max(), coefficients)
            activations = (distances * -gammas).op("Exp")
        return activations @ coefficients.T + np.array(
            [each.b for each in self.machines], np.float64
        )

    def dump(self) -> Archive:
        state = dump_machines(self.expansion, self.record)
        arrays = {**state.arrays, "basis.sigmas": self._basis.sigmas}
        if self.gram is not None:  # It is symmetric.
            arrays["gram"] = self.gram[np.triu_indices(len(self.gram))]
        return Archive(state.manifest | {"basis": {"normalized": self._basis.normalized}}, arrays)

    @classmethod
    def load(cls, state: Archive) -> Self:
        (model, record), arrays = load_machines(state), state.arrays
        basis = solver.Basis(arrays["basis.sigmas"], state.manifest["basis"]["normalized"])
        gram = _load_symmetric(arrays["gram"]) if "gram" in arrays else None
        return cls(replace(model, basis=basis), record, gram)

    def check(self, learner: DescribedLearner, n_classes: int, width: int) -> None:
        require_intact(isinstance(learner, NetworkFields), "`learner`")
        assert isinstance(learner, NetworkFields) and learner.task is not None
        model, basis, gram = self.expansion, self._basis, self.gram
        check_machines(model, self.record, learner.task, n_classes, width)
        require_intact(self.record, "training record")
        n_centers = self.vectors.shape[0]
        has_room = n_centers * width <= MOST_CENTER_CELLS
        require_intact(learner.n_centers == n_centers and has_room, "centres")
        require_intact(basis.normalized is learner.normalized, "`learner`")
        require_intact(are_floats(basis.sigmas, n_centers), "widths")
        require_intact(np.array_equal(basis.sigmas, basis.sigmas.clip(*SIGMA_RANGE)), "widths")
        require_intact(model.kernel == basis.kernel, "kernel")
        require_intact(model.scheme != "ovo" or model.n_classes == 2, "scheme")
        require_intact(not self.calibrated, "calibration")
        require_intact(all((np.diff(each.support) > 0).all() for each in self.machines), "support")
        require_intact((gram is not None) == (learner.fit == "least_squares"), "normal equations")
        if gram is not None:
            require_intact(are_floats(gram.ravel(), (n_centers + 1) ** 2), "normal equations")
            require_intact(gram[-1, -1] > 0, "normal equations")


def network_fit(learner: NetworkFields, found: solver.NetworkFit) -> Fit:
    training = Training(
        converged=found.stop == "converged",
        iterations=found.iterations,
        objective=found.loss,
        duality_gap=None,
        kkt_violation=None,
        seconds=found.seconds,
    )
    model = NetworkModel(found.model, found.record, found.gram)
    resolved = learner.model_copy(update=asdict(found.learner))
    return Fit(model, resolved, training, stop_warnings(found.stop))


def _load_symmetric(upper: Floats) -> Floats:
    size = math.isqrt(2 * len(upper))
    matrix, (rows, columns) = np.empty((size, size)), np.triu_indices(size)
    matrix[rows, columns] = matrix[columns, rows] = upper
    return matrix
