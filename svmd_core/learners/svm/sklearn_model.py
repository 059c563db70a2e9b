"""SVMs that scikit-learn trained, which go on answering by its rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field
from scipy.special import expit

import solver
from solver.arrays import Floats, Ints
from solver.libsvm_rules import iterate_coupling
from svmd_core.archive import Archive
from svmd_core.damage import require_intact
from svmd_core.errors import not_exportable
from svmd_core.graph import Tensor
from svmd_core.learners import graph_rules
from svmd_core.learners.analysis import Analysis, DescribedLearner, History, MachineFigures
from svmd_core.learners.class_scores import class_scores
from svmd_core.learners.kernels import KernelSpec
from svmd_core.learners.model import LibsvmForm
from svmd_core.learners.svm.libsvm import LibsvmType
from svmd_core.learners.svm.model import SvmModel
from svmd_core.learners.tasks import Task
from svmd_core.schemas import ClosedReply, Label, Omitted, Reply

_LEAST_PAIRWISE = 1e-7


class SklearnLearner(ClosedReply):
    """An estimator's arguments, as far as svmd's learners have them too."""

    type: Literal[LibsvmType, "linear_svc", "linear_svr"]
    estimator: str = Field(max_length=100, description="The name of its class.")
    kernel: KernelSpec
    probability: bool
    C: Omitted[float] = None
    nu: Omitted[float] = None
    epsilon: Omitted[float] = None
    tol: float

    @property
    def task(self) -> Task:
        if self.type == "one_class":
            return "one_class"
        return "classification" if self.type.endswith("svc") else "regression"


class SklearnRules(Reply):
    """How a model from scikit-learn departs from `libsvm`. Its label always follows the votes."""

    break_ties: bool = Field(description="The label is that of the largest `class_score`.")
    iterates_two_classes: bool = Field(
        description="Two classes' probabilities come from LIBSVM's iteration too."
    )


@dataclass(frozen=True, eq=False)
class SklearnModel(SvmModel):
    """scikit-learn has an early copy of LIBSVM, with the classes in sorted order."""

    type = "sklearn_svm"

    rules: SklearnRules

    def predict(self, decision: Floats) -> Floats:
        model = self.expansion
        if not model.n_classes:
            return super().predict(decision)
        if self.rules.break_ties:
            return np.asarray(class_scores(decision, model.n_classes).argmax(axis=1), np.float64)
        assert model.libsvm is not None
        return model.libsvm.vote(decision).astype(np.float64)

    def codes_in_graph(self, decision: Tensor, probability: Tensor | None) -> Tensor:
        if self.rules.break_ties:
            return graph_rules.vote(decision, self.expansion.n_classes)
        return super().codes_in_graph(decision, None)

    def probability(self, decision: Floats) -> Floats:
        sigmoid = self.machines[0].calibration
        if not (sigmoid and self.rules.iterates_two_classes):
            return super().probability(decision)
        later = expit(sigmoid.slope * decision[:, 0] + sigmoid.intercept)
        later = later.clip(_LEAST_PAIRWISE, 1 - _LEAST_PAIRWISE)
        pairwise = np.zeros((len(later), 2, 2))
        pairwise[:, 1, 0], pairwise[:, 0, 1] = later, 1 - later
        return iterate_coupling(pairwise)

    def probability_in_graph(self, decision: Tensor) -> Tensor:
        if not self.rules.iterates_two_classes:
            return super().probability_in_graph(decision)
        later = graph_rules.log_odds(self.machines, decision).op("Sigmoid")
        return graph_rules.iterate_coupling(later, (0, 1))

    def analyse(self, history: History) -> Analysis:
        """An estimator does not say whether its rows had weights, so C may not bound each alpha."""
        return super().analyse(replace(history, weighted=True))

    def own_parameters(self, classes: Sequence[Label], counts_unseen: bool) -> dict[str, Any]:
        return super().own_parameters(classes, counts_unseen) | {"sklearn": self.rules}

    def as_libsvm(self, learner: DescribedLearner) -> LibsvmForm:
        if self.calibrated or self.rules.break_ties:
            option = "probability" if self.calibrated else "break_ties"
            raise not_exportable(
                f"LIBSVM gives other labels than scikit-learn does with `{option}`",
                "import an estimator without it",
                is_training=False,
            )
        return super().as_libsvm(learner)

    def dump(self) -> Archive:
        state = super().dump()
        return Archive(state.manifest | {"sklearn": self.rules.model_dump()}, state.arrays)

    @classmethod
    def load(cls, state: Archive) -> Self:
        rules = SklearnRules.model_validate(state.manifest["sklearn"])
        return cls(SvmModel.load(state).expansion, None, rules)

    def check(self, learner: DescribedLearner, n_classes: int, width: int) -> None:
        super().check(learner, n_classes, width)
        is_ours = isinstance(learner, SklearnLearner) and not learner.type.startswith("linear")
        require_intact(is_ours and self.expansion.libsvm, "`learner`")
        require_intact(n_classes > 2 or not self.rules.break_ties, "rules")
        require_intact(n_classes == 2 or not self.rules.iterates_two_classes, "rules")


@dataclass(frozen=True, eq=False)
class WeightsModel(SvmModel):
    """LinearSVC and LinearSVR keep no support vectors, so each machine's one vector is its w."""

    type = "linear_weights"
    vectors_are_rows = False

    @property
    def vector_rows(self) -> Ints | None:
        return None

    def analyse(self, history: History) -> Analysis:
        assert self.geometry.w_norms is not None
        figures = [MachineFigures(None, w_norm=norm) for norm in self.geometry.w_norms.tolist()]
        note = "The version keeps only each machine's w, so there are no slacks or bounds."
        return Analysis(figures, has_kernel_matrix=False, notes=[note])

    def as_libsvm(self, learner: DescribedLearner) -> LibsvmForm:
        raise not_exportable(
            "LIBSVM needs support vectors, and the version has only w",
            "format=onnx",
            is_training=False,
        )

    def check(self, learner: DescribedLearner, n_classes: int, width: int) -> None:
        super().check(learner, n_classes, width)
        is_linear = isinstance(self.expansion.kernel, solver.Linear)
        require_intact(is_linear and learner.type.startswith("linear"), "`learner`")
        require_intact(self.record is None and self.expansion.libsvm is None, "`learner`")
