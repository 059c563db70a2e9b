"""A linear machine's w, as the solver has it and in the units of the original columns."""

import numpy as np

from svmd_core.inspection.diagnostics_report import ColumnWeight, OriginalUnits
from svmd_core.pipeline.pipeline import Pipeline

_MOST_WEIGHTS = 250_000
"""Over all machines, in one reply."""


def has_room_for_w(pipeline: Pipeline) -> bool:
    kept = pipeline.transforms.kept
    width = pipeline.encoder.width if kept is None else len(kept)
    return len(pipeline.model.machines) * width <= _MOST_WEIGHTS


def weights_of(pipeline: Pipeline, index: int) -> tuple[list[float], OriginalUnits | None]:
    """w·((x − center)·factor) + b, multiplied out, and for a regression scaled back too."""
    encoder, transforms, target = pipeline.encoder, pipeline.transforms, pipeline.target
    w = pipeline.model.geometry.w(index)
    encoded = w[: encoder.n_feature_columns].tolist()
    if encoder.scaler is None or not transforms.is_affine:
        return encoded, None
    w, offset = transforms.pull_back(w)
    per_unit = w * encoder.scaler.factor * target.spread
    b = target.center + target.spread * (pipeline.model.machines[index].b + offset)
    used = per_unit if transforms.kept is None else per_unit[transforms.kept]
    weights = [
        ColumnWeight(feature=column.feature, weight=weight, **column.qualifiers())
        for column, weight in zip(pipeline.used_columns(), used, strict=False)
    ]
    intercept = b - np.sum(per_unit * encoder.scaler.center)
    return encoded, OriginalUnits(weights=weights, intercept=intercept)
