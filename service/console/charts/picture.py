"""A picture of the model: its true regions with two features, and otherwise a projection.

A model that decides by one value has that value as the projection's first axis. The directions in
which rows differ most may have nothing to do with their classes.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from service.console.charts.axes import Axis, Frame, number_axis
from service.console.charts.plane import Plane, has_plane
from service.console.formats import amount, tell_apart
from solver.arrays import Floats, Ints, Matrix
from svmd_core.inspection.projection import projection
from svmd_core.inspection.sample import Sample, affordable_rows
from svmd_core.learners.model import FittedModel
from svmd_core.pipeline.pipeline import Pipeline

_MOST_CENTRES = 512
_LEAST_GRID_POINTS = 500
_BANDS = 5
_MOST_LABELS = 30


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    group: int
    is_support: bool = False


@dataclass(frozen=True, eq=False)
class Picture:
    frame: Frame
    sample: Sample
    groups: list[str]
    """The classes or, in a regression, bands of values from low to high."""
    ordered: bool
    marks: list[Mark]
    centres: list[list[float]]
    labels: list[Mark]
    """Where a projection writes each class's name."""
    regions: dict[int, str]
    margins: str
    cut: float | None
    """Where the answer changes, if the first axis is the decision value."""

    @property
    def projected(self) -> bool:
        return not self.regions


def picture(pipeline: Pipeline, sample: Sample) -> Picture | None:
    if len(sample.predicted) < 2:
        return None
    model, values = pipeline.model, sample.predicted if sample.truth is None else sample.truth
    bands = _bands(values) if pipeline.target.task == "regression" else None
    codes = (values if bands is None else np.digitize(values, bands)).astype(np.int64)
    regions, margins, cut = {}, "", None
    if has_plane(pipeline) and affordable_rows(pipeline) >= _LEAST_GRID_POINTS:
        plane = Plane(pipeline, sample.x)
        frame, regions, margins = plane.frame, plane.regions(bands), plane.margins()
        coordinates: Callable[[Matrix], Floats] = plane.coordinates
    elif bands is None and model.n_outputs == 1:
        coordinates, threshold = _by_decision(model, sample.x), pipeline.threshold or 0.0
        decision, first = coordinates(sample.x).T
        across = number_axis("Decision value", np.append(decision, threshold))
        frame = Frame(across, _bare_axis("First", first))
        cut = float(frame.place(np.array([[threshold, 0]]))[0, 0])
    else:
        coordinates = projection(model, sample.x)
        first, second = coordinates(sample.x).T
        frame = Frame(_bare_axis("First", first), _bare_axis("Second", second))
    places = frame.place(coordinates(sample.x))
    marks = [*map(Mark, *places.T.tolist(), codes.tolist(), sample.is_support.tolist())]
    if bands is None:  # The rarest class is drawn last, so that it lies on top.
        sizes = np.bincount(codes)
        marks.sort(key=lambda mark: -sizes[mark.group])
    shows_centres = sample.from_dataset and not model.vectors_are_rows
    centres = model.vectors[:_MOST_CENTRES] if shows_centres else None
    return Picture(
        frame=frame,
        sample=sample,
        groups=_groups(pipeline, bands),
        ordered=bands is not None,
        marks=marks,
        centres=[] if centres is None else frame.place(coordinates(centres)).tolist(),
        labels=_labels(places, codes)
        if pipeline.target.task == "classification" and not regions
        else [],
        regions=regions,
        margins=margins,
        cut=cut,
    )


def _by_decision(model: FittedModel, x: Matrix) -> Callable[[Matrix], Floats]:
    project = projection(model, x)
    return lambda rows: np.column_stack([model.decision(rows)[:, 0], project(rows)[:, 0]])


def _bands(values: Floats) -> Floats:
    """The borders of bands that hold equally many values."""
    borders = np.unique(np.quantile(values, np.arange(1, _BANDS) / _BANDS))
    return np.asarray(borders, np.float64)


def _groups(pipeline: Pipeline, bands: Floats | None) -> list[str]:
    if pipeline.target.task == "one_class":
        return ["Outlier", "Inlier"]
    if bands is None:
        return tell_apart(pipeline.target.classes, 16)
    spread = 10 * float(np.ptp(bands))
    borders = [amount(border, spread) for border in bands.tolist()]
    return [f"under {borders[0]}", *(f"from {border}" for border in borders)]


def _bare_axis(ordinal: str, values: Floats) -> Axis:
    """Without ticks, since a kernel feature has no unit."""
    span = number_axis("", values)
    return Axis(f"{ordinal} kernel feature", span.low, span.high, [])


def _labels(places: Floats, codes: Ints) -> list[Mark]:
    """At each class's middle, unless another name is already there."""
    labels: list[Mark] = []
    present = np.unique(codes).tolist()
    for code in present if len(present) <= _MOST_LABELS else ():
        x, y = np.median(places[codes == code], axis=0).round(1).tolist()
        if all(abs(x - other.x) > 32 or abs(y - other.y) > 21 for other in labels):
            labels.append(Mark(x, y, code))
    return labels
