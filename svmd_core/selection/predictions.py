"""The winner's out-of-fold predictions, as they are stored and listed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from pydantic import Field

from svmd_core.archive import Archive, Arrays
from svmd_core.pipeline.csv_answers import write_columns
from svmd_core.schemas import Label, Omitted, Reply
from svmd_core.selection.cross_validation import CrossValidation
from svmd_core.tables.cells import as_text


class HeldOutPrediction(Reply):
    row: int = Field(description="Its position in the dataset, from 0.")
    repeat: Omitted[int] = Field(default=None, description="With `cv.repeats`; from 0.")
    fold: int = Field(description="The fold that held it out, from 0 in each repeat.")
    actual: Label
    prediction: Label
    decision: Omitted[float] = Field(default=None, description="For two classes and one-class.")
    probability: Omitted[list[float]] = Field(
        default=None, description="For two classes with probabilities, as in `classes`."
    )
    probability_of_actual: Omitted[float] = Field(
        default=None, description="For any number of classes with probabilities."
    )


@dataclass(frozen=True, eq=False)
class HeldOutPredictions:
    """By repeat, and then by row."""

    classes: list[Label]
    columns: Arrays
    """By the fields of `HeldOutPrediction`, with classes as codes."""

    @classmethod
    def of(cls, validation: CrossValidation) -> Self:
        classes = list(validation.search.cv_plan.plan.target.scored_classes)
        repeats = []
        for repeat in range(validation.n_repeats):
            held_out = validation.out_of_fold(repeat)
            outcome = held_out.outcome
            own: dict[str, Any] = {"row": held_out.rows}
            if validation.n_repeats > 1:
                own["repeat"] = np.full(len(held_out.rows), repeat)
            own |= {"fold": held_out.fold, "actual": outcome.truth, "prediction": outcome.predicted}
            if len(classes) == 2:
                own["decision"] = outcome.decision
            if forecast := outcome.forecast:
                if len(classes) == 2:
                    pair = np.column_stack((forecast.of_truth, 1 - forecast.of_truth))
                    own["probability"] = np.where(outcome.truth[:, None] == 0, pair, pair[:, ::-1])
                own["probability_of_actual"] = forecast.of_truth
            repeats.append(own)
        columns = {name: np.concatenate([own[name] for own in repeats]) for name in repeats[0]}
        return cls(classes, columns)

    def __len__(self) -> int:
        return len(self.columns["row"])

    def slice(self, start: int, stop: int) -> Self:
        return replace(self, columns={name: own[start:stop] for name, own in self.columns.items()})

    def items(self) -> Iterator[HeldOutPrediction]:
        cells = self._cells()
        for row in zip(*cells.values(), strict=True):
            yield HeldOutPrediction(**dict(zip(cells, row, strict=True)))

    def to_csv(self, with_header: bool) -> str:
        cells = self._cells()
        if pairs := cells.pop("probability", None):
            titles = (f"probability_{as_text(label)}" for label in self.classes)
            cells |= zip(titles, map(list, zip(*pairs, strict=True)), strict=True)
        return write_columns(list(cells.items()), with_header)

    def _cells(self) -> dict[str, list[Any]]:
        cells = {name: column.tolist() for name, column in self.columns.items()}
        for name in ("actual", "prediction") if self.classes else ():
            cells[name] = [self.classes[int(code)] for code in cells[name]]
        return cells

    def to_bytes(self) -> bytes:
        return Archive({"classes": self.classes}, self.columns).to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        archive = Archive.from_bytes(data)
        return cls(archive.manifest["classes"], archive.arrays)
