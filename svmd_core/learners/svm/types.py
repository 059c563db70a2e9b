"""The types of SVM, as a request gives them."""

from collections.abc import Sequence
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field

import solver
from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.learners.data import TrainingData
from svmd_core.learners.learner import Learner
from svmd_core.learners.options import LARGEST_MAGNITUDE, SMALLEST_NU
from svmd_core.learners.svm.family import Svm, SvmRequest
from svmd_core.learners.tasks import Task, guess_task, require_target
from svmd_core.notices import Notice
from svmd_core.schemas import Label, type_of
from svmd_core.tables.labels import LabelIndex
from svmd_core.tables.table import Column

Cost: TypeAlias = Annotated[float, Field(gt=0, le=LARGEST_MAGNITUDE)]
Epsilon: TypeAlias = Annotated[float, Field(ge=0, le=LARGEST_MAGNITUDE)]
Nu: TypeAlias = Annotated[float, Field(ge=SMALLEST_NU, le=1)]
Multiclass: TypeAlias = Literal["ovo", "ovr"]
ClassWeight: TypeAlias = dict[str, Cost] | Literal["balanced"]


class _Classifier(Svm):
    multiclass: Multiclass = "ovo"

    @property
    def task(self) -> Task:
        return "classification"


class _Regressor(Svm):
    @property
    def task(self) -> Task:
        return "regression"


class _SoftClassifier(_Classifier):
    class_weight: ClassWeight | None = None
    probability: bool = False

    @property
    def imbalance_remedy(self) -> str | None:
        return '`class_weight`: "balanced"' if self.class_weight is None else None

    @property
    def weights_classes(self) -> bool:
        return bool(self.class_weight)

    @property
    def calibrates(self) -> bool:
        return self.probability

    def check(self, n_rows: int, width: int, labels: Sequence[Label]) -> None:
        self._factors_by_label(labels)

    def class_factors(self, data: TrainingData) -> tuple[float, ...] | None:
        if self.class_weight is None:
            return None
        if self.class_weight == "balanced":
            sizes = np.bincount(np.asarray(data.y, np.int64), data.weights)
            return tuple((sizes.mean() / sizes).tolist())
        factors = self._factors_by_label(data.labels)
        return tuple(factors.get(label, 1.0) for label in data.classes)

    def _factors_by_label(self, labels: Sequence[Label]) -> dict[Label, float]:
        if not isinstance(self.class_weight, dict):
            return {}
        index = LabelIndex(labels)
        factors = {
            labels[index.require(key, "learner.class_weight")]: factor
            for key, factor in self.class_weight.items()
        }
        if len(factors) < len(self.class_weight):
            raise ProblemError(
                Code.INVALID_REQUEST,
                "`learner.class_weight` names a class twice, in different spellings; keep one.",
            )
        return factors


class CSvc(_SoftClassifier):
    solver_type = solver.CSVC

    type: Literal["c_svc"]
    C: Cost = 1.0


class NuSvc(_SoftClassifier):
    solver_type = solver.NuSVC

    type: Literal["nu_svc"]
    nu: Nu = 0.5


class HardMargin(_Classifier):
    solver_type = solver.HardMargin

    type: Literal["hard_margin"]


class EpsilonSvr(_Regressor):
    solver_type = solver.EpsilonSVR

    type: Literal["epsilon_svr"]
    C: Cost = 1.0
    epsilon: Epsilon = 0.1


class NuSvr(_Regressor):
    solver_type = solver.NuSVR

    type: Literal["nu_svr"]
    C: Cost = 1.0
    nu: Nu = 0.5


class OneClass(Svm):
    solver_type = solver.OneClass

    type: Literal["one_class"]
    nu: Nu = 0.5

    @property
    def task(self) -> Task:
        return "one_class"


class UntypedLearner(SvmRequest):
    """`c_svc` or `epsilon_svr`, whichever suits the target; give only the fields of that one."""

    type: None = None
    C: Cost | None = None
    multiclass: Multiclass | None = None
    class_weight: ClassWeight | None = None
    probability: bool | None = None
    epsilon: Epsilon | None = None

    def for_target(self, column: Column | None) -> tuple[Learner, list[Notice]]:
        column = require_target(column)
        task, warnings = guess_task(column, "`learner.type` to epsilon_svr")
        kind = CSvc if task == "classification" else EpsilonSvr
        fields = {field: value for field, value in self if value is not None}
        if foreign := sorted(fields.keys() - kind.model_fields.keys()):
            raise ProblemError(
                Code.INVALID_REQUEST,
                f"`learner.{foreign[0]}` is not a field of {type_of(kind)}, which the target "
                f"{quoted(column.name)} calls for; remove it, or set `learner.type`.",
            )
        return kind.model_validate(fields | {"type": type_of(kind)}), warnings
