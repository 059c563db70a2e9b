"""What a threshold is to achieve, and which of the possible cuts does that best."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from solver.arrays import Bools, Floats, Ints
from svmd_core.learners.options import LARGEST_MAGNITUDE
from svmd_core.pipeline.intervals import conformal_rank
from svmd_core.schemas import Body, Omitted
from svmd_core.selection.metrics.interface import Metric
from svmd_core.selection.metrics.ranking import AVERAGE_PRECISION, ROC_AUC

_Share: TypeAlias = Annotated[float, Field(gt=0, le=1)]
_Cost: TypeAlias = Annotated[float, Field(gt=0, le=LARGEST_MAGNITUDE)]


@dataclass(frozen=True, eq=False)
class Counts:
    """The right and the wrong positive predictions, with an entry for each of several cuts."""

    true: Ints
    false: Ints
    n_positive: int

    @classmethod
    def of(cls, flagged: Bools, is_positive: Bools) -> Self:
        """For a single cut."""
        true = np.count_nonzero(flagged & is_positive)
        false = np.count_nonzero(flagged) - true
        return cls(np.array([true]), np.array([false]), int(np.count_nonzero(is_positive)))

    @property
    def recall(self) -> Floats:
        return self.true / max(self.n_positive, 1)

    @property
    def precision(self) -> Floats:
        return np.asarray(self.true / np.maximum(self.true + self.false, 1))

    @property
    def f1(self) -> Floats:
        return np.asarray(2 * self.true / np.maximum(self.true + self.false + self.n_positive, 1))


class Costs(Body):
    false_negative: _Cost = Field(description="Of missing a `positive` row.")
    false_positive: _Cost = Field(description="Of a false alarm.")

    def total(self, counts: Counts) -> Floats:
        missed = counts.n_positive - counts.true
        return self.false_negative * missed + self.false_positive * counts.false


class ThresholdGoal(Body):
    """Exactly one of the fields. They speak of the class `positive`."""

    recall: Omitted[_Share] = Field(default=None, description="The best precision at this recall.")
    precision: Omitted[_Share] = Field(
        default=None, description="The best recall at this precision."
    )
    maximize: Omitted[Literal["f1"]] = None
    costs: Omitted[Costs] = Field(default=None, description="The least total cost.")
    value: Omitted[float] = Field(default=None, description="This decision value, as it is.")

    @model_validator(mode="after")
    def _one_goal(self) -> Self:
        if len(self.model_dump()) != 1:
            raise ValueError("give one of `recall`, `precision`, `maximize`, `costs` and `value`")
        return self

    @property
    def metric(self) -> Metric:
        """What a search ranks by, unless told: the order of the rows, since the cut comes later."""
        return ROC_AUC if self.recall or self.costs else AVERAGE_PRECISION

    def best(self, counts: Counts) -> int:
        """The position of the best of cuts that flag ever more rows."""
        if self.costs:
            merit = -self.costs.total(counts)
        elif self.recall:
            # A cut at the k-th of n positive rows catches a new one with probability k/(n + 1).
            needed = min(conformal_rank(self.recall, counts.n_positive), counts.n_positive)
            merit = np.where(counts.true >= needed, counts.precision, -1.0)
        elif self.precision:
            # Any cut that meets the goal beats any that does not; of those, the nearest wins.
            merit = counts.precision + np.where(counts.precision >= self.precision, counts.true, 0)
        else:
            merit = counts.f1
        return int(np.flatnonzero(merit == merit.max())[-1])
