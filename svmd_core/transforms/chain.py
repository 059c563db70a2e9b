"""A model's transforms, one after another."""

from dataclasses import dataclass
from typing import Annotated, Any, Self, TypeAlias

import numpy as np
from pydantic import Discriminator

from solver.arrays import Bools, Floats, Ints, Matrix
from svmd_core.archive import Archive, require_known
from svmd_core.damage import require_intact
from svmd_core.errors import Code, RowError
from svmd_core.schemas import union_of
from svmd_core.transforms.affine import Affine
from svmd_core.transforms.interface import DescribedTransform, Transform
from svmd_core.transforms.pca import Pca
from svmd_core.transforms.select import Select
from svmd_core.transforms.unit_length import UnitLength

TRANSFORMS: dict[str, type[Transform[Any]]] = {
    kind.type: kind for kind in (Affine, UnitLength, Select, Pca)
}
"""In the order in which they apply."""

AnyDescribedTransform: TypeAlias = Annotated[
    DescribedTransform,
    union_of((kind.description_type for kind in TRANSFORMS.values()), Discriminator("type")),
]


@dataclass(frozen=True, eq=False)
class Chain:
    steps: tuple[Transform[Any], ...] = ()

    def apply_unchecked(self, x: Matrix) -> Matrix:
        with np.errstate(over="ignore", invalid="ignore"):
            for step in self.steps:
                x = step.apply(x)
        return x

    def apply(self, x: Matrix) -> Matrix:
        """Refuses a row whose result overflows."""
        if not self.steps:
            return x
        x = self.apply_unchecked(x)
        if isinstance(x, np.ndarray) and not (finite := np.isfinite(x).all(axis=1)).all():
            complaint = "has values that are too large to project; correct them."
            raise RowError.at(Code.INVALID_VALUE, finite.argmin(), None, complaint)
        return x

    def width(self, encoded_width: int) -> int:
        return self.steps[-1].width if self.steps else encoded_width

    @property
    def kept(self) -> Ints | None:
        """The encoded columns that were selected, if any step selects."""
        return next((step.kept for step in self.steps if step.kept is not None), None)

    @property
    def only_selects(self) -> bool:
        """Whether the learner sees encoded columns as they are, though perhaps not all of them."""
        return all(step.kept is not None for step in self.steps)

    @property
    def is_affine(self) -> bool:
        return all(step.is_affine for step in self.steps)

    def passes_size(self, encoded_width: int) -> Bools:
        """For each encoded column, whether a huge value in it reaches the learner as one."""
        kept = slice(None) if self.kept is None else self.kept
        passes = np.zeros(encoded_width, np.bool_)
        passes[kept] = self.is_affine
        return passes

    def pull_back(self, w: Floats) -> tuple[Floats, float]:
        """A learner's w as a weight for each encoded column, and what that adds to its b."""
        offset = 0.0
        for step in reversed(self.steps):
            w, own = step.pull_back(w)
            offset += own
        return w, offset

    @property
    def n_bytes(self) -> int:
        return sum(array.nbytes for array in self.dump().arrays.values())

    def dump(self) -> Archive:
        states = {step.type: step.dump() for step in self.steps}
        arrays = dict[str, Any]()
        for name, state in states.items():
            arrays |= state.arrays_under(name)
        return Archive({name: state.manifest for name, state in states.items()}, arrays)

    @classmethod
    def load(cls, state: Archive) -> Self:
        return cls(
            tuple(
                require_known("preprocessing step", name, TRANSFORMS).load(state.part(name, own))
                for name, own in state.manifest.items()
            )
        )

    def check(self, width: int) -> None:
        types = [step.type for step in self.steps]
        require_intact(types == [name for name in TRANSFORMS if name in types], "preprocessing")
        for step in self.steps:
            step.check(width)
            width = step.width
