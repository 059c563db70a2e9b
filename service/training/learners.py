"""Learners as a request gives them, and their counterparts in the solver."""

from typing import Annotated, ClassVar, Literal, TypeAlias

from pydantic import Field, PositiveFloat, Tag

import solver
from service.preprocessing.target import Task
from service.training.kernels import KernelSpec, RbfKernel, by_type
from service.training.networks import RbfNetwork
from svmd_core.schemas import Body

LARGEST_MAGNITUDE = 1e100
"""Of a cost, a weight or a regression target, so that their products stay within float64."""
SMALLEST_NU = 1e-12

Cost: TypeAlias = Annotated[float, Field(gt=0, le=LARGEST_MAGNITUDE)]
Epsilon: TypeAlias = Annotated[float, Field(ge=0, le=LARGEST_MAGNITUDE)]
Nu: TypeAlias = Annotated[float, Field(ge=SMALLEST_NU, le=1)]
Multiclass: TypeAlias = Literal["ovo", "ovr"]
ClassWeight: TypeAlias = dict[str, Cost] | Literal["balanced"]
ClassFactors: TypeAlias = tuple[float, ...] | None


class _Svm(Body):
    type: str | None
    kernel: KernelSpec = RbfKernel()
    tol: PositiveFloat = Field(default=1e-3, description="The KKT violation to stop at.")


class SoftClassifier(_Svm):
    task: ClassVar[Task] = "classification"
    multiclass: Multiclass = "ovo"
    class_weight: ClassWeight | None = None
    probability: bool = False


class CSvc(SoftClassifier):
    type: Literal["c_svc"]
    C: Cost = 1.0

    def build(self, class_weight: ClassFactors) -> solver.Learner:
        return solver.CSVC(
            kernel=self.kernel.build(),
            tol=self.tol,
            C=self.C,
            multiclass=self.multiclass,
            class_weight=class_weight,
            probability=self.probability,
        )


class NuSvc(SoftClassifier):
    type: Literal["nu_svc"]
    nu: Nu = 0.5

    def build(self, class_weight: ClassFactors) -> solver.Learner:
        return solver.NuSVC(
            kernel=self.kernel.build(),
            tol=self.tol,
            nu=self.nu,
            multiclass=self.multiclass,
            class_weight=class_weight,
            probability=self.probability,
        )


class HardMargin(_Svm):
    task: ClassVar[Task] = "classification"
    type: Literal["hard_margin"]
    multiclass: Multiclass = "ovo"

    def build(self, class_weight: ClassFactors) -> solver.Learner:
        kernel = self.kernel.build()
        return solver.HardMargin(kernel=kernel, tol=self.tol, multiclass=self.multiclass)


class EpsilonSvr(_Svm):
    task: ClassVar[Task] = "regression"
    type: Literal["epsilon_svr"]
    C: Cost = 1.0
    epsilon: Epsilon = 0.1

    def build(self, class_weight: ClassFactors) -> solver.Learner:
        kernel = self.kernel.build()
        return solver.EpsilonSVR(kernel=kernel, tol=self.tol, C=self.C, epsilon=self.epsilon)


class NuSvr(_Svm):
    task: ClassVar[Task] = "regression"
    type: Literal["nu_svr"]
    C: Cost = 1.0
    nu: Nu = 0.5

    def build(self, class_weight: ClassFactors) -> solver.Learner:
        return solver.NuSVR(kernel=self.kernel.build(), tol=self.tol, C=self.C, nu=self.nu)


class OneClass(_Svm):
    task: ClassVar[Task] = "one_class"
    type: Literal["one_class"]
    nu: Nu = 0.5

    def build(self, class_weight: ClassFactors) -> solver.Learner:
        return solver.OneClass(kernel=self.kernel.build(), tol=self.tol, nu=self.nu)


class UntypedLearner(_Svm):
    """`c_svc` or `epsilon_svr`, whichever suits the target; give only the fields of that one."""

    type: None = None
    C: Cost | None = None
    multiclass: Multiclass | None = None
    class_weight: ClassWeight | None = None
    probability: bool | None = None
    epsilon: Epsilon | None = None


Svm: TypeAlias = CSvc | NuSvc | HardMargin | EpsilonSvr | NuSvr | OneClass
Learner: TypeAlias = Annotated[Svm | RbfNetwork, Field(discriminator="type")]
RequestedLearner: TypeAlias = Annotated[
    Annotated[UntypedLearner, Tag("untyped")]
    | Annotated[CSvc, Tag("c_svc")]
    | Annotated[NuSvc, Tag("nu_svc")]
    | Annotated[HardMargin, Tag("hard_margin")]
    | Annotated[EpsilonSvr, Tag("epsilon_svr")]
    | Annotated[NuSvr, Tag("nu_svr")]
    | Annotated[OneClass, Tag("one_class")]
    | Annotated[RbfNetwork, Tag("rbf_network")],
    by_type("untyped", "c_svc, hard_margin, nu_svc, epsilon_svr, nu_svr, one_class, rbf_network"),
]
