"""A linear machine's w, as the solver has it and in the units of the original columns."""

import numpy as np

from service.models.pipeline import Pipeline
from service.preprocessing.encoder import MISSING_CATEGORY
from service.theory.schemas import ColumnWeight, OriginalUnits

_MOST_WEIGHTS = 250_000
"""Over all machines, in one reply."""


def has_room_for_w(pipeline: Pipeline) -> bool:
    return len(pipeline.model.machines) * len(pipeline.encoder.source) <= _MOST_WEIGHTS


def weights_of(pipeline: Pipeline, index: int) -> tuple[list[float], OriginalUnits]:
    """w·((x − center)·factor) + b, multiplied out, and for a regression scaled back too."""
    encoder, target, width = pipeline.encoder, pipeline.target, pipeline.n_feature_columns
    w = pipeline.geometry.w(index)
    per_unit = w * encoder.factor * target.spread
    b = target.center + target.spread * pipeline.model.machines[index].b
    return w[:width].tolist(), OriginalUnits(
        weights=[_named(pipeline, column, per_unit[column]) for column in range(width)],
        intercept=b - np.sum(per_unit * encoder.center),
    )


def _named(pipeline: Pipeline, column: int, weight: float) -> ColumnWeight:
    feature = pipeline.schema.features[pipeline.encoder.source[column]]
    if feature.categories is None:
        return ColumnWeight(feature=feature.name, weight=weight)
    if (code := pipeline.encoder.category[column]) == MISSING_CATEGORY:
        return ColumnWeight(feature=feature.name, missing=True, weight=weight)
    return ColumnWeight(feature=feature.name, category=feature.categories[int(code)], weight=weight)
