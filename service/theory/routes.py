from typing import Annotated

from fastapi import Body
from fastapi.openapi.models import Example

from service.access.routing import needs, new_router
from svmd_core.inspection.theory import (
    Shattering,
    ShatterRequest,
    VcBound,
    VcBoundRequest,
    compute_vc_bound,
    try_to_shatter,
)

router = new_router("theory")

_BOUND_EXAMPLES: dict[str, Example] = {
    "lines in the plane": {"value": {"h": 3, "m": 1000, "delta": 0.05, "empirical_risk": 0.02}}
}
_SQUARE = [[0, 0], [1, 1], [0, 1], [1, 0]]
_SHATTER_EXAMPLES: dict[str, Example] = {
    "lines": {"value": {"points": _SQUARE, "kernel": {"type": "linear"}}},
    "Gaussian": {"value": {"points": _SQUARE, "kernel": {"type": "rbf", "gamma": 1}}},
}


@router.post("/theory/vc-bound")
@needs("train")
def vc_bound(request: Annotated[VcBoundRequest, Body(openapi_examples=_BOUND_EXAMPLES)]) -> VcBound:
    """How far the error on new rows can be above that on `m` training rows."""
    return compute_vc_bound(request)


@router.post("/theory/shatter")
@needs("train")
def shatter(
    request: Annotated[ShatterRequest, Body(openapi_examples=_SHATTER_EXAMPLES)],
) -> Shattering:
    """Whether the kernel's hyperplanes can separate every labelling of the points."""
    return try_to_shatter(request)
