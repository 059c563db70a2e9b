"""A file's rows with their predictions, kept for the browser to download."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

from service.console.kept_files import keep_file
from service.console.row_numbers import RowNumbers
from service.serving.cache import load_version
from service.settings import Settings
from service.storage.database import Database
from service.web.received import ReceivedFile
from svmd_core.notices import Notice
from svmd_core.pipeline.csv_answers import write_csv
from svmd_core.pipeline.prediction import Question, predict_table, read_for
from svmd_core.pipeline.rows import Record
from svmd_core.readers.options import FileOptions
from svmd_core.readers.row_lines import naming_lines
from svmd_core.schemas import Label

_PREVIEW_ROWS, _PREVIEW_COLUMNS = 10, 12


@dataclass(frozen=True)
class Predicted:
    file_id: str
    n_rows: int
    preview: list[tuple[Label, Record]]
    warnings: list[Notice]
    numbers: RowNumbers


def predict_and_keep(
    database: Database,
    settings: Settings,
    name: str,
    number: int,
    received: ReceivedFile,
    options: FileOptions,
    outputs: list[str],
) -> Predicted:
    """This may run in a reader process."""
    with database.read() as connection:
        pipeline = load_version(connection, name, number).pipeline
    with received.path.open("rb") as file:
        parsed = read_for(pipeline, file, options, settings)
    table, numbers = parsed.table, RowNumbers(parsed.lines, parsed.read_as.sheet is not None)
    names = [column.name for column in table.columns]
    with naming_lines(parsed.lines):
        answers = predict_table(pipeline, table, Question(names, outputs), settings)
    with NamedTemporaryFile(prefix="svmd-export-") as spool:
        # With the byte order mark, Excel reads the file as UTF-8.
        (path := Path(spool.name)).write_bytes(write_csv(answers).encode("utf-8-sig"))
        kept = keep_file(database, received.name, path)
    first = zip(answers.predictions[:_PREVIEW_ROWS], answers.kept or [], strict=False)
    preview = [(label, {n: row[n] for n in names[:_PREVIEW_COLUMNS]}) for label, row in first]
    return Predicted(kept.id, table.n_rows, preview, parsed.warnings + answers.warnings, numbers)
