"""The row against which other rows are explained."""

from dataclasses import dataclass

import numpy as np

from solver.arrays import Floats
from svmd_core.errors import ProblemError, RowError, listed
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.rows import Record, as_records, read_rows
from svmd_core.schemas import Row


@dataclass(frozen=True, eq=False)
class Reference:
    row: Record
    encoded: Floats
    decision: Floats
    warnings: list[Notice]


def read_reference(pipeline: Pipeline, given: Row | None, columns: list[str] | None) -> Reference:
    """An array is in the order of `columns`, like the request's other rows."""
    encoder = pipeline.encoder
    try:
        row = encoder.typical_row() if given is None else given
        (record,) = as_records(pipeline.schema, [row], columns if isinstance(row, list) else None)
        inputs = read_rows(encoder, [record], None, columns or ())
        encoded, decision = encoder.encode(inputs), pipeline.decision(inputs)
    except RowError as error:
        detail = "`reference`" + error.detail.removeprefix("Row 0")
        raise ProblemError(error.code, detail, column=error.column) from error
    warnings = [notice(each.code, f"In `reference`: {each.message}") for each in inputs.warnings]
    dense = encoded if isinstance(encoded, np.ndarray) else encoded.toarray()
    return Reference(
        record, dense[0], decision[0], _stand_ins(pipeline) if given is None else warnings
    )


def _stand_ins(pipeline: Pipeline) -> list[Notice]:
    unsure = [each for each in pipeline.encoder.encoders if not each.knows_typical_row]
    if not unsure:
        return []
    names = listed([feature.name for encoder in unsure for feature in encoder.features])
    lacks, uses = f"the commonest category of {names}", "the first category"
    if pipeline.schema.sparse:
        lacks, uses = "its training medians", "zeros"
    elif any(feature.type != "category" for each in unsure for feature in each.features):
        lacks, uses = f"typical values of {names}", "a scaler's centre, 0 or the first category"
    message = (
        f"This version does not store {lacks}, so the reference has {uses} instead; "
        "give `reference`, or train it again."
    )
    return [notice(WarningCode.STAND_IN_REFERENCE, message)]
