"""What is done to the encoded columns, with every default resolved, and how a grid varies it."""

from typing import Any, Literal, Self, TypeAlias

from svmd_core.encoding.scaling import Scale
from svmd_core.encoding.table_encoder import TableEncoder
from svmd_core.errors import Code, ProblemError
from svmd_core.learners.options import Params
from svmd_core.learners.tasks import Task
from svmd_core.limits import Limits
from svmd_core.schemas import Body
from svmd_core.transforms.interface import Transform
from svmd_core.transforms.pca import Pca, PcaOptions, require_room_for_pca
from svmd_core.transforms.select import Select, SelectOptions
from svmd_core.transforms.unit_length import UnitLength, UnitLengthOptions

Scaling: TypeAlias = Literal[Scale, "l2"]
"""Of each column or, for `l2`, of each row."""
StatedScaling: TypeAlias = Literal[Scaling, "sklearn"]
"""As a version states it. One from scikit-learn has whatever that pipeline had."""
Stage: TypeAlias = tuple[type[Transform[Any]], Body]

SIZE_AXES = ("select.k", "pca.components")
GRID_AXES = ("scale", *SIZE_AXES)


def column_scale(scaling: StatedScaling) -> Scale:
    return "none" if scaling == "l2" or scaling == "sklearn" else scaling


class Preprocessing(Body):
    """A step whose size is None is skipped."""

    scale: Scaling
    select: SelectOptions = SelectOptions()
    pca: PcaOptions = PcaOptions()

    def with_params(self, params: Params) -> Self:
        """A validated copy with the values that a candidate has for `GRID_AXES`."""
        if params.keys().isdisjoint(GRID_AXES):
            return self
        fields: dict[str, Any] = self.model_dump() | {"scale": params.get("scale", self.scale)}
        for axis in params.keys() & SIZE_AXES:
            step, field = axis.split(".")
            fields[step][field] = params[axis]
        return self.model_validate(fields)

    @property
    def stages(self) -> tuple[Stage, ...]:
        """The transforms to fit, in order."""
        wanted: tuple[tuple[Stage, object], ...] = (
            ((UnitLength, UnitLengthOptions()), self.scale == "l2"),
            ((Select, self.select), self.select.k),
            ((Pca, self.pca), self.pca.components),
        )
        return tuple(stage for stage, is_wanted in wanted if is_wanted)

    @property
    def reduces(self) -> bool:
        return bool(self.select.k or self.pca.components)

    def width(self, encoded_width: int) -> int:
        """About what the learner will get."""
        return self.pca.components or self.select.k or encoded_width

    def check(self, encoder: TableEncoder, n_rows: int, task: Task, limits: Limits) -> None:
        encoder.check_limits(n_rows, column_scale(self.scale), limits)
        k, components = self.select.k, self.pca.components
        if k and task == "one_class":
            raise ProblemError(
                Code.INVALID_REQUEST,
                "`preprocess.select` ranks columns by the target, which one_class does not learn "
                "from; remove it, or use `preprocess.pca`.",
            )
        width = encoder.width if encoder.knows_width else None
        _require_at_most("select.k", k, width, "encoded columns")
        _require_at_most("pca.components", components, k, "selected columns")
        _require_at_most("pca.components", components, width, "encoded columns")
        _require_at_most("pca.components", components, n_rows, "rows")
        if components:
            require_room_for_pca(components, n_rows, k or width or 0, limits)


def _require_at_most(axis: str, size: int | None, most: int | None, units: str) -> None:
    if size and most and size > most:
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"`{axis}` is {size}, but there are only {most} {units}; lower it.",
        )
