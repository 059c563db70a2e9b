"""The plane of a model with two features, in the data's own units."""

from dataclasses import dataclass

import numpy as np

from service.console.charts.axes import Axis, Frame, category_axis, number_axis, spelt_axis
from service.console.charts.regions import outlines
from service.console.charts.sample import affordable_rows
from service.console.formats import cell
from service.models.pipeline import Pipeline
from service.preprocessing.encoder import MISSING_CATEGORY
from solver.arrays import Floats, Ints, Matrix
from svmd_core.tables.dates import iso_text

_FINEST, _COARSEST = 6.0, 24.0
"""The grid's step in SVG units."""
_JITTER = 0.3


@dataclass(frozen=True, eq=False)
class _Dimension:
    """A feature as a coordinate: its value or, for a category, the position of its band."""

    pipeline: Pipeline
    position: int

    @property
    def _columns(self) -> Ints:
        return np.flatnonzero(self.pipeline.encoder.source == self.position)

    @property
    def _levels(self) -> Floats | None:
        kind = self.pipeline.schema.features[self.position].type
        if kind == "category":
            return self.pipeline.encoder.category[self._columns]
        return np.array([0.0, 1.0]) if kind == "boolean" else None

    def coordinates(self, encoded: Floats) -> Floats:
        """Undoes the preprocessing, so a missing number appears where the model sees it."""
        encoder, own = self.pipeline.encoder, encoded[:, self._columns]
        first = self._columns[0]
        values: Floats
        if encoder.one_hot[first]:
            values = own.argmax(axis=1).astype(np.float64)
        elif encoder.factor[first]:
            values = own[:, 0] / encoder.factor[first] + encoder.center[first]
        else:
            values = np.full(len(own), encoder.fill[first])
        if self._levels is None:
            return values
        spread = np.random.default_rng(self.position).uniform(-_JITTER, _JITTER, len(values))
        return values + spread

    def inputs(self, coordinates: Floats) -> Floats:
        if (levels := self._levels) is None:
            return coordinates
        return levels[coordinates.round().clip(0, len(levels) - 1).astype(np.int64)]

    def axis(self, coordinates: Floats) -> Axis:
        feature = self.pipeline.schema.features[self.position]
        title = f"Feature {feature.name}" if self.pipeline.schema.sparse else feature.name
        if feature.type == "datetime":
            part = slice(10) if np.ptp(coordinates) > 2 * 86_400 else slice(11, 19)
            return spelt_axis(title, coordinates, lambda at: iso_text(at)[part] or "00:00:00")
        if (levels := self._levels) is None:
            return number_axis(title, coordinates)
        names = feature.categories or [cell(False), cell(True)]
        codes = levels.astype(np.int64).tolist()
        return category_axis(
            title, ["missing" if c == MISSING_CATEGORY else names[c] for c in codes]
        )


class Plane:
    def __init__(self, pipeline: Pipeline, rows: Matrix) -> None:
        """`rows` are preprocessed; the frame is made to hold them."""
        self._pipeline = pipeline
        self._dimensions = across, up = _Dimension(pipeline, 0), _Dimension(pipeline, 1)
        points = self.coordinates(rows)
        self.frame = frame = Frame(across.axis(points[:, 0]), up.axis(points[:, 1]))
        # Two grids are asked, and bisection about doubles each.
        step = (4 * frame.width * frame.height / max(affordable_rows(pipeline), 1)) ** 0.5
        step = min(max(step, _FINEST), _COARSEST)
        # Past the frame, so that the outlines close out of sight.
        self._grid = [np.arange(-2 * step, n + 3 * step, step) for n in (frame.width, frame.height)]

    def coordinates(self, rows: Matrix) -> Floats:
        dense = rows if isinstance(rows, np.ndarray) else rows.toarray()
        return np.column_stack([each.coordinates(dense) for each in self._dimensions])

    def regions(self, bands: Floats | None) -> dict[int, str]:
        """Where each class is predicted or, in a regression, each band of values."""

        def rule(places: Floats) -> Ints:
            predicted = self._pipeline.predict(self._decision(places))
            return (predicted if bands is None else np.digitize(predicted, bands)).astype(np.int64)

        return outlines(rule, *self._grid)

    def margins(self) -> str:
        """The outline of where a class is beyond the margin of every machine that knows it."""
        model = self._pipeline.model
        if not model.n_classes or model.basis:
            return ""

        def rule(places: Floats) -> Ints:
            least = np.full((model.n_classes, len(places)), np.inf)
            for machine, f in zip(model.machines, self._decision(places).T, strict=True):
                for code, towards in ((machine.positive, f), (machine.negative, -f)):
                    if code is not None:
                        np.minimum(least[code], towards, out=least[code])
            return np.where(least.max(axis=0) >= 1, least.argmax(axis=0), -1)

        return "".join(outlines(rule, *self._grid).values())

    def _decision(self, places: Floats) -> Floats:
        x = np.zeros((len(places), 2 + self._pipeline.schema.keeps_unseen))
        for at, coordinates in enumerate(self.frame.values_at(places).T):
            x[:, at] = self._dimensions[at].inputs(coordinates)
        return self._pipeline.decision(x)
