"""What a model predicts."""

from dataclasses import dataclass

import numpy as np

from solver.arrays import Floats
from svmd_core.damage import are_codes, are_numbers, require_intact
from svmd_core.errors import Code, RowError
from svmd_core.learners.tasks import Task
from svmd_core.schemas import Label
from svmd_core.tables.labels import LabelIndex
from svmd_core.tables.table import Column

OUTLIER_AND_INLIER: tuple[Label, ...] = (-1, 1)


@dataclass(frozen=True)
class Target:
    task: Task
    name: str | None
    """Optional for one-class models, which use it only to be scored."""
    classes: tuple[Label, ...] = ()
    """Sorted; a class's position is its code. A one-class model has outlier and inlier."""
    positive: int | None = None
    """With two classes, the code of the one that binary metrics and thresholds speak of."""
    center: float = 0.0
    spread: float = 1.0
    """A regression prediction is center + spread·f(x)."""
    truth_labels: tuple[Label, ...] = ()
    """What a one-class model's target column calls outlier and inlier, if not −1 and 1."""

    @property
    def scored_classes(self) -> tuple[Label, ...]:
        """The classes as the target column spells them."""
        return self.truth_labels or self.classes

    @property
    def positive_label(self) -> Label | None:
        return None if self.positive is None else self.scored_classes[self.positive]

    def encode(self, values: Floats) -> Floats:
        """Regression values as the solver takes them. Class codes stay as they are."""
        return values / self.spread - self.center / self.spread

    def decode(self, predicted: Floats) -> Floats:
        """The solver's answers as codes into `classes`, or as values in the target's units."""
        if self.task == "one_class":
            return (predicted > 0).astype(np.float64)
        if self.task == "classification":
            return predicted
        with np.errstate(over="ignore"):
            values = self.center + self.spread * predicted
        if not np.isfinite(values).all():
            complaint = "has a result that overflows; check its values."
            raise RowError.at(Code.KERNEL_OVERFLOW, np.isfinite(values).argmin(), None, complaint)
        return values

    def labels(self, predicted: Floats) -> list[Label]:
        if self.task == "regression":
            return list(predicted.tolist())
        return [self.classes[code] for code in predicted.astype(np.int64).tolist()]

    def read_labels(self, column: Column) -> tuple[Floats, list[Label]]:
        """Each row's class code, NaN if missing, and the unknown labels, coded after the known."""
        values, index = column.distinct, LabelIndex(self.scored_classes)
        unknown: list[Label] = []
        codes = []
        for label in map(column.label, values.tolist()):
            if (code := index.find(label)) is None:
                code = len(self.classes) + len(unknown)
                unknown.append(label)
            codes.append(code)
        # NaN sorts after every number.
        return np.array([*codes, np.nan])[np.searchsorted(values, column.values)], unknown

    def check(self) -> None:
        classes = self.classes
        require_intact(
            all(
                isinstance(label, bool | int | float | str) for label in classes + self.truth_labels
            ),
            "classes",
        )
        if self.truth_labels:
            is_pair = len(self.truth_labels) == len(set(self.truth_labels)) == 2
            require_intact(self.task == "one_class" and is_pair, "classes")
        if self.task == "classification":
            require_intact(2 <= len(set(classes)) == len(classes), "classes")
        else:
            require_intact(
                classes == (OUTLIER_AND_INLIER if self.task == "one_class" else ()), "classes"
            )
            require_intact(all(type(label) is int for label in classes), "classes")
        if self.positive is not None:
            require_intact(len(classes) == 2 and are_codes([self.positive], 2), "positive class")
        require_intact(are_numbers([self.center, self.spread]) and self.spread, "target scaling")
