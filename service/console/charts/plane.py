"""The plane of a model with two features, in the data's own units."""

import numpy as np

from service.console.charts.axes import Axis, Frame, category_axis, number_axis, spelt_axis
from service.console.charts.regions import outlines
from service.console.formats import cell
from solver.arrays import Floats, Ints, Matrix
from svmd_core.encoding.table_encoder import TableEncoder
from svmd_core.inspection.sample import affordable_rows
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.schemas import Label
from svmd_core.tables.cells import column_from_json
from svmd_core.tables.dates import iso_text
from svmd_core.tables.table import Column, Table

_FINEST, _COARSEST = 6.0, 24.0
"""The grid's step in SVG units."""
_JITTER = 0.3
_MOST_COLUMNS = 500
"""With more categories, a band would be thinner than a pixel."""


def has_plane(pipeline: Pipeline) -> bool:
    """Whether there are two features, and their encoding can be undone."""
    encoder = pipeline.encoder
    is_flat = [feature.type != "vector" for feature in encoder.schema.features] == [True, True]
    can_undo = encoder.scaler is not None and not pipeline.transforms.steps
    return is_flat and encoder.width <= _MOST_COLUMNS and can_undo


class _Dimension:
    """A feature as a coordinate: its value or, for a category, the position of its band."""

    def __init__(self, encoder: TableEncoder, position: int) -> None:
        self._encoder, self._position = encoder, position
        self._feature = feature = encoder.schema.features[position]
        own = {
            at: each for at, each in enumerate(encoder.columns()) if each.feature == feature.name
        }
        self._columns = list(own)
        self._levels: list[Label | None] | None = None
        if feature.type == "category":
            self._levels = [each.qualifiers().get("category") for each in own.values()]
        elif feature.type == "boolean":
            self._levels = [False, True]

    def coordinates(self, encoded: Floats) -> Floats:
        """Undoes the encoding, so a missing number appears where the model sees it."""
        own, first, scaler = encoded[:, self._columns], self._columns[0], self._encoder.scaler
        assert scaler is not None
        values: Floats
        if self._feature.type == "category":
            values = own.argmax(axis=1).astype(np.float64)
        elif scaler.factor[first]:
            values = own[:, 0] / scaler.factor[first] + scaler.center[first]
        else:
            constant = self._encoder.typical_row().get(self._feature.name, 0)
            column = column_from_json(self._feature.name, [constant], self._feature.type)
            values = np.full(len(own), column.values[0])
        if self._levels is None:
            return values
        return values + np.random.default_rng(self._position).uniform(
            -_JITTER, _JITTER, len(values)
        )

    def column(self, coordinates: Floats) -> Column:
        name, type_ = self._feature.name, self._feature.type
        if self._levels is None:
            return Column(name, type_, coordinates)
        bands = coordinates.round().clip(0, len(self._levels) - 1).astype(np.int64)
        return column_from_json(name, self._levels, type_).take(bands)

    def axis(self, coordinates: Floats) -> Axis:
        name = self._feature.name
        title = f"Feature {name}" if self._encoder.schema.sparse else name
        if self._feature.type == "datetime":
            part = slice(10) if np.ptp(coordinates) > 2 * 86_400 else slice(11, 19)
            return spelt_axis(title, coordinates, lambda at: iso_text(at)[part] or "00:00:00")
        if self._levels is None:
            return number_axis(title, coordinates)
        return category_axis(
            title, ["missing" if each is None else cell(each) for each in self._levels]
        )


class Plane:
    def __init__(self, pipeline: Pipeline, rows: Matrix) -> None:
        """`rows` are preprocessed; the frame is made to hold them."""
        self._pipeline = pipeline
        self._dimensions = across, up = (
            _Dimension(pipeline.encoder, 0),
            _Dimension(pipeline.encoder, 1),
        )
        points = self.coordinates(rows)
        self.frame = frame = Frame(across.axis(points[:, 0]), up.axis(points[:, 1]))
        # The model predicts on two grids, and bisection about doubles the points of each.
        step = (4 * frame.width * frame.height / max(affordable_rows(pipeline), 1)) ** 0.5
        step = min(max(step, _FINEST), _COARSEST)
        # The grid reaches past the frame, so that the outlines close out of sight.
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
        model, target = self._pipeline.model, self._pipeline.target
        if target.task != "classification" or not model.has_margin:
            return ""

        def rule(places: Floats) -> Ints:
            least = np.full((len(target.classes), len(places)), np.inf)
            for machine, f in zip(model.machines, self._decision(places).T, strict=True):
                for code, towards in ((machine.positive, f), (machine.negative, -f)):
                    if code is not None:
                        np.minimum(least[code], towards, out=least[code])
            return np.where(least.max(axis=0) >= 1, least.argmax(axis=0), -1)

        return "".join(outlines(rule, *self._grid).values())

    def _decision(self, places: Floats) -> Floats:
        pairs = zip(self._dimensions, self.frame.values_at(places).T, strict=True)
        table = Table(len(places), tuple(each.column(coordinates) for each, coordinates in pairs))
        return self._pipeline.decision(self._pipeline.encoder.read(table))
