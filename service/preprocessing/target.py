"""What a model predicts."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from solver.arrays import Floats
from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.schemas import Label
from svmd_core.tables.labels import LabelIndex
from svmd_core.tables.table import Column

Task: TypeAlias = Literal["classification", "regression", "one_class"]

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
            raise ProblemError(
                Code.KERNEL_OVERFLOW,
                f"The result for row {np.isfinite(values).argmin()} overflows; check its values.",
            )
        return values

    def code_of(self, label: Label, field: str) -> int:
        code = LabelIndex(self.classes).find(label)
        if code is None:
            known = ", ".join(map(quoted, self.classes[:10]))
            raise ProblemError(
                Code.UNKNOWN_CLASS,
                f"`{field}` names {quoted(label)}, which is not a class; use one of {known}.",
            )
        return code

    def read_labels(self, column: Column) -> tuple[Floats, list[Label]]:
        """Each row's class code, NaN if missing, and the unknown labels, coded after the known."""
        present = ~column.missing
        values, inverse = np.unique(column.values[present], return_inverse=True)
        index = LabelIndex(self.classes)
        unknown: list[Label] = []
        codes = []
        for label in map(column.label, values.tolist()):
            if (code := index.find(label)) is None:
                code = len(self.classes) + len(unknown)
                unknown.append(label)
            codes.append(code)
        recoded = column.values.copy()
        recoded[present] = np.array(codes, dtype=np.float64)[inverse]
        return recoded, unknown
