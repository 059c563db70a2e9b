"""The rows that a version fits worst, with their cells and its opinion, as a page or a file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from service.console.row_numbers import RowNumbers
from service.datasets.contents import open_table
from service.datasets.store import get_dataset
from service.models.store import read_version
from service.settings import Settings
from service.storage.database import Database
from svmd_core.errors import Code, ProblemError
from svmd_core.inspection.sample import truths_of
from svmd_core.inspection.suspects import Suspects, find_suspects
from svmd_core.pipeline.csv_answers import write_columns
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.rows import Record
from svmd_core.pipeline.storage_format import load_pipeline
from svmd_core.schemas import Label, Value
from svmd_core.tables.table import Table

_CELLS_PER_PIECE = 2**19
_SPARSE_TITLE = "features"


@dataclass(frozen=True)
class SuspectRow:
    row: int
    number: int
    """In the file."""
    label: Value | None
    opinion: Label
    is_disputed: bool
    """Whether the model gives it another class."""
    slack: float
    error: float | None
    """A regression's whole error, of which the slack is only the part beyond the tube."""
    cells: Record
    """Without the label."""


def suspect_rows(
    pipeline: Pipeline, table: Table, numbers: RowNumbers, suspects: Suspects, which: slice
) -> list[SuspectRow]:
    if not len(rows := suspects.rows[which]):
        return []
    target, own = pipeline.target, table.take(rows)
    predicted = pipeline.predict(pipeline.decision(pipeline.encoder.read(own)))
    opinions = target.labels(predicted)
    if target.task == "one_class":
        opinions = ["Inlier" if opinion == 1 else "Outlier" for opinion in opinions]
    disputed, errors = np.zeros(len(rows), np.bool_), [None] * len(rows)
    if target.task == "classification" and (labels := own.find(target.name or "")):
        disputed = target.read_labels(labels)[0] != predicted
    elif target.task == "regression" and (truths := truths_of(pipeline, own)) is not None:
        errors = np.abs(predicted - truths).tolist()
    records, slacks = own.records(), suspects.slacks[which].tolist()
    given = [record.pop(target.name or "", None) for record in records]
    columns = rows.tolist(), numbers.at(rows), given, opinions, disputed.tolist(), slacks, errors
    return list(map(SuspectRow, *columns, records))


def write_suspects(
    database: Database, settings: Settings, name: str, number: int, path: Path
) -> None:
    """All of them as CSV. This may run in a reader process."""
    version, stored = read_version(database, name, number)
    pipeline = load_pipeline(stored)
    if version.dataset is None or (suspects := find_suspects(version, pipeline)) is None:
        raise ProblemError(Code.INVALID_REQUEST, "This version does not know its training rows.")
    table = open_table(database, version.dataset)
    with database.read() as connection:
        numbers = RowNumbers.of(connection, get_dataset(connection, version.dataset))
    names = [column.name for column in table.columns if column.name != version.target]
    step = 1 + _CELLS_PER_PIECE // (table.n_cells // table.n_rows + pipeline.model.n_outputs)
    # With the byte order mark, Excel reads the file as UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        for start in range(0, max(1, len(suspects.rows)), step):
            rows = suspect_rows(pipeline, table, numbers, suspects, slice(start, start + step))
            columns: list[tuple[str, list[object]]] = [
                (numbers.noun, [each.number for each in rows]),
                (version.target or "label", [each.label for each in rows]),
                ("prediction", [each.opinion for each in rows]),
                ("slack", [each.slack for each in rows]),
                *((column, [each.cells.pop(column) for each in rows]) for column in names),
            ]
            if table.sparse is not None:
                pairs = (" ".join(f"{k}:{v}" for k, v in each.cells.items()) for each in rows)
                columns.append((_SPARSE_TITLE, list(pairs)))
            file.write(write_columns(columns, with_header=start == 0))
