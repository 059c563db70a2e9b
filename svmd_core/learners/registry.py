"""Every learner that a request can name, and every kind of fitted model."""

from typing import Annotated, TypeAlias

from pydantic import Discriminator

from svmd_core.learners.learner import Learner, LearnerRequest
from svmd_core.learners.model import FittedModel
from svmd_core.learners.network.family import RbfNetwork
from svmd_core.learners.network.model import NetworkModel
from svmd_core.learners.svm.cell_model import CellModel
from svmd_core.learners.svm.model import SvmModel
from svmd_core.learners.svm.sklearn_model import SklearnModel, WeightsModel
from svmd_core.learners.svm.types import (
    CSvc,
    EpsilonSvr,
    HardMargin,
    NuSvc,
    NuSvr,
    OneClass,
    UntypedLearner,
)
from svmd_core.schemas import by_type, type_of, union_of

LEARNERS: dict[str, type[Learner]] = {
    type_of(learner): learner
    for learner in (CSvc, HardMargin, NuSvc, EpsilonSvr, NuSvr, OneClass, RbfNetwork)
}
MODELS: dict[str, type[FittedModel]] = {
    model.type: model for model in (SvmModel, CellModel, NetworkModel, SklearnModel, WeightsModel)
}

RequestedLearner: TypeAlias = Annotated[
    LearnerRequest, by_type({"untyped": UntypedLearner} | LEARNERS, default="untyped")
]
AnyLearner: TypeAlias = Annotated[Learner, union_of(LEARNERS.values(), Discriminator("type"))]
