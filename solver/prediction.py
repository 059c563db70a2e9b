"""A model's decision values, labels and probabilities."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from solver.arrays import Floats, Ints, Matrix, csr_array
from solver.errors import SolverError
from solver.expansion import Expansion
from solver.inputs import checked_matrix
from solver.libsvm_rules import LibsvmRules
from solver.model import Calibration, Model, Scheme
from solver.multiclass import couple, vote
from solver.networks.expansion import NetworkExpansion
from solver.threads import Team


class Rule:
    """From the machines' decision values, (rows, machines), to answers."""

    def __init__(
        self,
        scheme: Scheme,
        n_classes: int,
        class_weight: tuple[float, ...] | None,
        calibrations: Sequence[Calibration | None],
        libsvm: LibsvmRules | None = None,
    ) -> None:
        self._scheme, self._n_classes, self._libsvm = scheme, n_classes, libsvm
        self._class_weight = np.array(class_weight or 1.0)
        self._sigmoids = np.array([(each.slope, each.intercept) for each in calibrations if each])

    def predict(self, decision: Floats) -> Ints | Floats:
        """Class codes, regression values, or 1 for an inlier and −1 for an outlier."""
        if self._scheme == "regression":
            return decision[:, 0]
        if self._scheme == "one_class":
            return np.where(decision[:, 0] > 0 if self._libsvm else decision[:, 0] >= 0, 1, -1)
        if len(self._sigmoids):
            return self._most_probable(self.probability(decision))
        if self._libsvm:
            return self._libsvm.vote(decision)
        if self._scheme == "ovr":
            return np.asarray(decision.argmax(axis=1))
        return vote(np.require(decision, np.float64, ["C", "W"]), self._n_classes)

    def answer(self, decision: Floats) -> tuple[Floats, Floats | None]:
        """The predictions and, if the model has them, the probabilities that they follow from."""
        if not len(self._sigmoids):
            return self.predict(decision).astype(np.float64), None
        probability = self.probability(decision)
        return self._most_probable(probability).astype(np.float64), probability

    def _most_probable(self, probability: Floats) -> Ints:
        if self._libsvm:
            return self._libsvm.first_largest(probability)
        return np.asarray((probability * self._class_weight).argmax(axis=1))

    def probability(self, decision: Floats) -> Floats:
        """Each class's probability under the training rows' priors: (rows, classes)."""
        if self._libsvm and self._libsvm.density_marks:
            return self._libsvm.inlier_probability(decision)
        if not len(self._sigmoids):
            raise SolverError("The model was trained without probability.")
        slopes, intercepts = self._sigmoids.T
        positive = expit(slopes * decision + intercepts)
        if self._libsvm:
            return self._libsvm.couple(positive)
        if self._n_classes == 2:
            return np.hstack((1 - positive, positive))
        positive = np.clip(positive, 1e-12, 1 - 1e-12)
        if self._scheme == "ovr":
            return np.asarray(positive / positive.sum(axis=1, keepdims=True))
        return couple(positive, self._n_classes)


class Predictor(Rule):
    """A model laid out for prediction. Safe to share between threads."""

    def __init__(self, model: Model, threads: int = 1) -> None:
        machines = model.machines
        calibrations = [machine.calibration for machine in machines]
        super().__init__(
            model.scheme, model.n_classes, model.class_weight, calibrations, model.libsvm
        )
        self.model, self._threads = model, threads
        coefficients = csr_array(
            (
                np.concatenate([machine.alphas * machine.signs for machine in machines]),
                np.concatenate([machine.support for machine in machines]),
                np.cumsum([0] + [len(machine.support) for machine in machines]),
            ),
            shape=(len(machines), model.support_vectors.shape[0]),
        )
        b = np.array([machine.b for machine in machines])
        terms = (model.support_vectors, coefficients, b)
        self._expansion = (
            NetworkExpansion(model.basis, *terms)
            if model.basis
            else Expansion(model.kernel, *terms)
        )

    @property
    def nbytes(self) -> int:
        """What the predictor holds beside the model's own arrays."""
        return self._expansion.nbytes

    def decision(self, x: Matrix) -> Floats:
        """f(x) of each machine, in float64: (rows, machines)."""
        x = checked_matrix(x, self.model.support_vectors.shape[1])
        with Team(self._threads) as team:
            return self._expansion.at(x, team)
