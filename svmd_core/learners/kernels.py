"""Kernels as a request gives them. A class here and its entry in `KERNELS` define one."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, PositiveFloat, TypeAdapter, model_validator

import solver
from solver.arrays import Floats, Matrix, Sparse
from svmd_core.errors import Code, ProblemError, not_exportable
from svmd_core.graph import Tensor
from svmd_core.learners.graph_distances import gaussian_distances
from svmd_core.schemas import Body, Omitted, by_type, type_of

Gamma: TypeAlias = Annotated[
    PositiveFloat | Literal["scale"],
    Field(description='"scale" is 1 / (features × variance of the preprocessed matrix).'),
]


class Kernel(Body):
    """Its parameters are the fields of `solver_type`, under the same names."""

    solver_type: ClassVar[type[solver.Kernel]]
    libsvm_name: ClassVar[str | None] = None
    is_precomputed: ClassVar[bool] = False

    type: str

    @property
    def parameters(self) -> dict[str, Any]:
        return self.model_dump(exclude={"type"})

    @property
    def needs_gamma(self) -> bool:
        return self.parameters.get("gamma") == "scale"

    def with_gamma(self, derived: float) -> Self:
        """The kernel with a number in place of gamma "scale"."""
        return self.model_copy(update={"gamma": derived}) if self.needs_gamma else self

    def build(self) -> solver.Kernel:
        assert not self.needs_gamma, "resolve gamma against the data first"
        return self.solver_type(**self.parameters)

    def sums_in_graph(self, x: Tensor, vectors: Matrix, coefficients: Sparse) -> Tensor:
        """Σ coefficients·k(vectors, x) of each machine, for ONNX: (rows, machines)."""
        raise not_exportable(f"ONNX cannot hold the {self.type} kernel", "train with another")


class LinearKernel(Kernel):
    """p·q"""

    solver_type = solver.Linear
    libsvm_name = "linear"

    type: Literal["linear"]

    def sums_in_graph(self, x: Tensor, vectors: Matrix, coefficients: Sparse) -> Tensor:
        return x @ (vectors.T @ coefficients.T)


class PolyKernel(Kernel):
    """(gamma p·q + coef0)^degree"""

    solver_type = solver.Polynomial
    libsvm_name = "polynomial"

    type: Literal["poly"]
    gamma: Gamma = "scale"
    degree: int = Field(default=3, ge=1, le=1000)
    coef0: float = 1.0

    def sums_in_graph(self, x: Tensor, vectors: Matrix, coefficients: Sparse) -> Tensor:
        base = x @ vectors.T * float(self.gamma) + self.coef0
        return base.op("Pow", self.degree) @ coefficients.T


class RbfKernel(Kernel):
    """exp(−gamma ‖p−q‖²)"""

    solver_type = solver.Gaussian
    libsvm_name = "rbf"

    type: Literal["rbf"] = "rbf"
    gamma: Gamma = "scale"
    sigma: Omitted[Annotated[float, Field(ge=1e-150, le=1e150)]] = Field(
        default=None, description="Instead of gamma, which is then 1/(2σ²)."
    )

    @model_validator(mode="after")
    def _one_width(self) -> Self:
        if self.sigma is None:
            return self
        if "gamma" in self.model_fields_set:
            raise ValueError("give gamma or sigma, not both")
        return self.model_copy(update={"gamma": 0.5 / self.sigma**2, "sigma": None})

    def sums_in_graph(self, x: Tensor, vectors: Matrix, coefficients: Sparse) -> Tensor:
        distances = gaussian_distances(x, vectors, float(self.gamma), coefficients)
        return (distances * -float(self.gamma)).op("Exp") @ coefficients.T


class SigmoidKernel(Kernel):
    """tanh(gamma p·q + coef0)"""

    solver_type = solver.Sigmoid
    libsvm_name = "sigmoid"

    type: Literal["sigmoid"]
    gamma: Gamma = "scale"
    coef0: float = 0.0

    def sums_in_graph(self, x: Tensor, vectors: Matrix, coefficients: Sparse) -> Tensor:
        return (x @ vectors.T * float(self.gamma) + self.coef0).op("Tanh") @ coefficients.T


class PrecomputedKernel(Kernel):
    """The one feature is a vector of the row's kernel values against the dataset's rows."""

    solver_type = solver.Precomputed
    libsvm_name = "precomputed"
    is_precomputed = True

    type: Literal["precomputed"]

    def sums_in_graph(self, x: Tensor, vectors: Matrix, coefficients: Sparse) -> Tensor:
        return x @ (vectors.T @ coefficients.T)


KERNELS: dict[str, type[Kernel]] = {
    type_of(kernel): kernel
    for kernel in (LinearKernel, PolyKernel, RbfKernel, SigmoidKernel, PrecomputedKernel)
}
KernelSpec: TypeAlias = Annotated[Kernel, by_type(KERNELS, default="rbf")]

_ADAPTER = TypeAdapter[Kernel](KernelSpec)


def parse_kernel(fields: Mapping[str, Any]) -> Kernel:
    return _ADAPTER.validate_python(fields)


def describe_kernel(built: solver.Kernel) -> Kernel:
    """The inverse of `Kernel.build`."""
    name = next(name for name, kernel in KERNELS.items() if isinstance(built, kernel.solver_type))
    return KERNELS[name].model_construct(type=name, **asdict(built))


def machines_in_graph(model: solver.Model, x: Tensor) -> Tensor:
    """f(x) of each machine, from just the vectors that they use."""
    coefficients = model.coefficients()
    b = np.array([machine.b for machine in model.machines], np.float64)
    if not len(used := np.unique(coefficients.indices)):
        return x.take([0]) * 0 + b
    kernel = describe_kernel(model.kernel)
    return kernel.sums_in_graph(x, model.support_vectors[used], coefficients[:, used]) + b


def derive_gamma(x: Matrix, weights: Floats | None = None) -> float | None:
    """Gamma "scale", or None if no feature varies."""
    with np.errstate(all="ignore"):
        gamma = solver.scale_gamma(x, weights)
    if gamma is not None and not 0 < gamma < math.inf:
        raise ProblemError(
            Code.KERNEL_OVERFLOW,
            "The features are too large or too small to derive gamma; "
            "give it, or in training set `preprocess.scale`.",
        )
    return gamma
