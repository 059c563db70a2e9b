"""Warnings about rows that a model answers although it knows nothing about them."""

from svmd_core.encoding.ranges import FarRows, Ranges
from svmd_core.encoding.table_encoder import Inputs, TableEncoder
from svmd_core.errors import quoted
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.schemas import Label


def row_warnings(pipeline: Pipeline, inputs: Inputs) -> list[Notice]:
    """Those from reading the rows, then `out_of_range` and `all_missing`."""
    far = pipeline.ranges.far_rows(pipeline.encoder, inputs) if pipeline.ranges else None
    return inputs.warnings + warn_of_strange_rows(pipeline, far, inputs.n_empty, inputs.n_rows)


def warn_of_strange_rows(
    pipeline: Pipeline, far: FarRows | None, n_empty: int, n_rows: int
) -> list[Notice]:
    warnings = []
    if pipeline.ranges and far and far.count:
        warnings.append(_out_of_range(far, pipeline.ranges, pipeline.encoder, n_rows))
    if n_empty:
        message = (
            f"{_some(n_empty, n_rows)} no value for any feature, so the answer is "
            "only the model's default; fill in the values, or disregard the answer."
        )
        warnings.append(notice(WarningCode.ALL_MISSING, message))
    return warnings


def _out_of_range(far: FarRows, ranges: Ranges, encoder: TableEncoder, n_rows: int) -> Notice:
    own, box = encoder.encoders[far.encoder], ranges.boxes[far.encoder]
    amounts = far.amount, box.low[far.column], box.high[far.column]
    value, low, high = (_shown(own.value_of(far.column, float(each))) for each in amounts)
    message = (
        f"{_some(far.count, n_rows)} values far outside the training data, where answers and "
        f"probabilities mean little: column {quoted(own.feature_at(far.column).name)} has {value} "
        f"and training saw {low} to {high}; check the units, or train on such rows."
    )
    return notice(WarningCode.OUT_OF_RANGE, message)


def _some(count: int, n_rows: int) -> str:
    if n_rows == 1:
        return "The row has"
    return f"{count} of {n_rows} rows {'has' if count == 1 else 'have'}"


def _shown(value: Label) -> str:
    return value if isinstance(value, str) else f"{value:.8g}"
