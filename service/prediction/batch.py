"""Answering for rows that have been read, wherever they came from."""

from collections.abc import Sequence
from dataclasses import dataclass

from service.prediction.cache import LoadedVersion
from service.prediction.rows import Record, unknown_kept
from service.prediction.schemas import Output, Prediction
from service.preprocessing.inputs import Inputs, InputSchema
from service.settings import Settings
from svmd_core.tables.table import Table


@dataclass(frozen=True)
class Batch:
    inputs: Inputs
    kept: list[Record] | None
    next_offset: int | None = None


def batch_of_table(table: Table, schema: InputSchema, keep: Sequence[str] | None) -> Batch:
    kept = None
    if keep is not None:
        known = schema.known_names
        found = {name: table.find(name) or table.find(known.find(name) or name) for name in keep}
        if absent := [name for name, column in found.items() if column is None]:
            raise unknown_kept(absent)
        cells = {name: column.cells() for name, column in found.items() if column is not None}
        kept = [{name: cells[name][row] for name in cells} for row in range(table.n_rows)]
    return Batch(schema.read(table, keep or ()), kept)


def answer(
    loaded: LoadedVersion,
    batch: Batch,
    outputs: Sequence[Output],
    threshold: float | None,
    settings: Settings,
) -> Prediction:
    pipeline = loaded.pipeline
    pipeline.require_room(batch.inputs.matrix.shape[0], settings.max_dense_cells)
    decision = pipeline.decision(batch.inputs.matrix)
    target = pipeline.target
    # Not validated again: that would cost as much as predicting does.
    return Prediction.model_construct(
        model=loaded.model,
        version=loaded.version,
        predictions=pipeline.labels(pipeline.predict(decision, threshold)),
        classes=list(target.classes) if target.task == "classification" else None,
        decision=decision.tolist() if "decision" in outputs else None,
        distance=pipeline.distance(decision).tolist() if "distance" in outputs else None,
        probability=pipeline.probability(decision).tolist() if "probability" in outputs else None,
        kept=batch.kept,
        next_offset=batch.next_offset,
        warnings=batch.inputs.warnings,
    )
