from typing import Annotated

import numpy as np
from fastapi import Body, Query
from fastapi.openapi.models import Example

import solver
from service.models.routes import ModelName, Reference, get_version
from service.theory.diagnostics import diagnose
from service.theory.schemas import (
    Diagnostics,
    DiagnosticsQuery,
    Shattering,
    ShatterRequest,
    VcBound,
    VcBoundRequest,
)
from service.training.kernels import derive_gamma, needs_gamma
from service.web.resources import AppResources
from service.web.routing import new_router

router = new_router("theory")

_BOUND_EXAMPLES: dict[str, Example] = {
    "lines in the plane": {"value": {"h": 3, "m": 1000, "delta": 0.05, "empirical_risk": 0.02}}
}
_SQUARE = [[0, 0], [1, 1], [0, 1], [1, 0]]
_SHATTER_EXAMPLES: dict[str, Example] = {
    "lines": {"value": {"points": _SQUARE, "kernel": {"type": "linear"}}},
    "Gaussian": {"value": {"points": _SQUARE, "kernel": {"type": "rbf", "gamma": 1}}},
}


@router.get("/models/{name}/versions/{version}/diagnostics")
def get_diagnostics(
    resources: AppResources,
    name: ModelName,
    version: Reference,
    query: Annotated[DiagnosticsQuery, Query()],
) -> Diagnostics:
    """Margins, slacks, bounds on the error, and the kernel's spectrum."""
    described = get_version(resources, name, version)
    return diagnose(described, resources.cache.get(name, described.version).pipeline, query)


@router.post("/theory/vc-bound")
def vc_bound(request: Annotated[VcBoundRequest, Body(openapi_examples=_BOUND_EXAMPLES)]) -> VcBound:
    """How far the error on new rows can be above that on `m` training rows."""
    confidence = solver.vc_confidence(request.h, request.m, request.delta)
    bound = request.empirical_risk + confidence
    return VcBound(confidence=confidence, bound=bound, vacuous=bound >= 1)


@router.post("/theory/shatter")
def shatter(
    request: Annotated[ShatterRequest, Body(openapi_examples=_SHATTER_EXAMPLES)],
) -> Shattering:
    """Whether the kernel's hyperplanes can separate every labelling of the points."""
    points, kernel = np.array(request.points), request.kernel
    if needs_gamma(kernel):
        kernel = kernel.model_copy(update={"gamma": derive_gamma(points) or 1.0})
    found = solver.shatter(kernel.build(), points)
    return Shattering(
        shattered=found.counterexample is None,
        counterexample=None if found.counterexample is None else found.counterexample.tolist(),
        n_labellings=found.n_labellings,
        n_separable=found.n_separable,
    )
