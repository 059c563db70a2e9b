"""Where a model goes wrong: the confusion matrix, or predicted against actual."""

from dataclasses import dataclass

import numpy as np

from service.console.charts.axes import Frame, number_axis
from solver.arrays import Ints
from svmd_core.inspection.sample import Sample
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.schemas import Label
from svmd_core.selection.metrics.outcome import Outcome, confusion
from svmd_core.selection.results import CvResult

_COMMONEST = 8


@dataclass(frozen=True, eq=False)
class Confusion:
    classes: list[Label]
    counts: Ints
    """By true class and predicted class."""
    held_out: bool

    def commonest(self) -> list[tuple[Label, Label, int]]:
        """The true class, the predicted class and the count of the mistakes made most often."""
        wrong = self.counts - np.diag(self.counts.diagonal())
        order = np.argsort(-wrong, axis=None, kind="stable")[:_COMMONEST]
        cells = zip(*np.unravel_index(order, wrong.shape), strict=True)
        return [(self.classes[i], self.classes[j], wrong[i, j]) for i, j in cells if wrong[i, j]]


@dataclass(frozen=True, eq=False)
class Scatter:
    frame: Frame
    places: list[list[float]]
    sample: Sample


def held_out_confusion(cv: CvResult | None) -> Confusion | None:
    if cv is None or cv.classes is None or cv.confusion is None:
        return None
    return Confusion(cv.classes, np.array(cv.confusion), held_out=True)


def sample_confusion(pipeline: Pipeline, sample: Sample) -> Confusion | None:
    target = pipeline.target
    if sample.truth is None or not len(sample.truth) or target.task != "classification":
        return None
    counts = confusion(target, Outcome(sample.truth, sample.predicted, np.empty(0)))
    return Confusion(list(target.classes), counts, held_out=False)


def against_actual(pipeline: Pipeline, sample: Sample) -> Scatter | None:
    if sample.truth is None or pipeline.target.task != "regression":
        return None
    points = np.column_stack([sample.truth, sample.predicted])
    # Both axes span all values, so that the frame's diagonal is where they agree.
    frame = Frame(
        number_axis(f"Actual {pipeline.target.name}", points), number_axis("Predicted", points)
    )
    return Scatter(frame, frame.place(points).tolist(), sample)
