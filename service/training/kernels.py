"""Kernels as a request gives them."""

import math
from typing import Annotated, Any, Literal, Self, TypeAlias

import numpy as np
from pydantic import Discriminator, Field, PositiveFloat, Tag, model_validator

import solver
from solver.arrays import Floats, Matrix
from svmd_core.errors import Code, ProblemError
from svmd_core.schemas import Body, Omitted

Gamma: TypeAlias = Annotated[
    PositiveFloat | Literal["scale"],
    Field(description='"scale" is 1 / (features × variance of the preprocessed matrix).'),
]


class LinearKernel(Body):
    """p·q"""

    type: Literal["linear"]

    def build(self) -> solver.Kernel:
        return solver.Linear()


class _GammaKernel(Body):
    type: str
    gamma: Gamma = "scale"

    def _resolved_gamma(self) -> float:
        assert self.gamma != "scale", "resolve gamma against the data first"
        return self.gamma


class PolyKernel(_GammaKernel):
    """(gamma p·q + coef0)^degree"""

    type: Literal["poly"]
    degree: int = Field(default=3, ge=1, le=1000)
    coef0: float = 1.0

    def build(self) -> solver.Kernel:
        return solver.Polynomial(self._resolved_gamma(), self.degree, self.coef0)


class RbfKernel(_GammaKernel):
    """exp(−gamma ‖p−q‖²)"""

    type: Literal["rbf"] = "rbf"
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

    def build(self) -> solver.Kernel:
        return solver.Gaussian(self._resolved_gamma())


class SigmoidKernel(_GammaKernel):
    """tanh(gamma p·q + coef0)"""

    type: Literal["sigmoid"]
    coef0: float = 0.0

    def build(self) -> solver.Kernel:
        return solver.Sigmoid(self._resolved_gamma(), self.coef0)


def by_type(default: str, choices: str) -> Discriminator:
    """Picks a union's member by `type`, which may be left out."""

    def tag(value: Any) -> str:
        given = value.get("type") if isinstance(value, dict) else getattr(value, "type", None)
        if given is None:
            return default
        return given if isinstance(given, str) else ""

    message = f"`type` should be one of {choices}"
    return Discriminator(tag, custom_error_type="unknown_type", custom_error_message=message)


KernelSpec: TypeAlias = Annotated[
    Annotated[LinearKernel, Tag("linear")]
    | Annotated[PolyKernel, Tag("poly")]
    | Annotated[RbfKernel, Tag("rbf")]
    | Annotated[SigmoidKernel, Tag("sigmoid")],
    by_type("rbf", "linear, poly, rbf, sigmoid"),
]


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


def needs_gamma(kernel: KernelSpec) -> bool:
    return getattr(kernel, "gamma", None) == "scale"
