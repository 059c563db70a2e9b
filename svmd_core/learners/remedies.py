"""What to do about a field that the requested learner or kernel lacks."""

from collections.abc import Mapping, Sequence

from svmd_core.learners.kernels import KERNELS
from svmd_core.learners.registry import LEARNERS
from svmd_core.learners.svm.types import UntypedLearner
from svmd_core.schemas import Body


def remedy_for_unknown(path: str, location: Sequence[str | int]) -> str | None:
    """The field may belong to another type of learner or kernel, or one level down."""
    parent, _, field = path.rpartition(".")
    learners, kernels = _types_with(field, LEARNERS), _types_with(field, KERNELS)
    if parent == "learner.kernel" and kernels:
        return f"remove it, or set `learner.kernel.type` to {kernels}"
    if parent != "learner":
        return None
    # pydantic puts the learner's type into the location, just before the field.
    requested = LEARNERS.get(str(location[-2]), UntypedLearner)
    if remedy := requested.remedies.get(field):
        return remedy
    if learners:
        return f"remove it, or set `learner.type` to {learners}"
    return "move it into `learner.kernel`" if kernels else None


def _types_with(field: str, registry: Mapping[str, type[Body]]) -> str:
    return " or ".join(name for name, member in registry.items() if field in member.model_fields)
