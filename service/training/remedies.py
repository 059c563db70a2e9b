"""What to do about a field that the requested learner lacks."""

from collections.abc import Sequence
from typing import Any, get_args

from service.training.kernels import KernelSpec
from service.training.learners import Learner


def remedy_for_unknown(path: str, location: Sequence[str | int]) -> str | None:
    """The field may belong to another type of learner or kernel, or one level down."""
    parent, _, field = path.rpartition(".")
    learners, kernels = _types_with(field, Learner), _types_with(field, KernelSpec)
    if parent == "learner" and field in ("kernel", "gamma") and "rbf_network" in location:
        return "a network has only Gaussians, whose width is `learner.sigma`"
    if parent == "learner" and field == "sigma":
        return "move it into `learner.kernel`, or set `learner.type` to rbf_network"
    if parent == "learner" and learners:
        return f"remove it, or set `learner.type` to {learners}"
    if parent == "learner.kernel" and kernels:
        return f"remove it, or set `learner.kernel.type` to {kernels}"
    if parent == "learner" and kernels:
        return "move it into `learner.kernel`"
    return None


def _types_with(field: str, union: Any) -> str:
    """The `type` of each member of an annotated union that has the field."""
    members = (getattr(member, "__origin__", member) for member in get_args(union.__origin__))
    having = (member.model_fields for member in members if field in member.model_fields)
    return " or ".join(get_args(fields["type"].annotation)[0] for fields in having)
