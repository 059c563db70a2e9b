"""Answers as CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Sequence

from svmd_core.pipeline.outputs import OUTPUTS
from svmd_core.pipeline.prediction import Answers
from svmd_core.tables.cells import as_text
from svmd_core.tables.export import inert


def write_csv(answers: Answers) -> str:
    kept = answers.kept or []
    columns: list[tuple[str, Sequence[object]]] = [
        (name, [row[name] for row in kept]) for name in (kept[0] if kept else ())
    ]
    columns.append(("prediction", answers.predictions))
    for name in sorted(answers.outputs, key=lambda name: not OUTPUTS[name].first_in_csv):
        if rows := answers.outputs[name]:
            titles = [name + suffix for suffix in OUTPUTS[name].suffixes(answers.pipeline)]
            columns += zip(titles, zip(*rows, strict=True), strict=True)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_cell(name) for name, _ in columns)
    writer.writerows(zip(*(map(_cell, cells) for _, cells in columns), strict=True))
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, str):
        return inert(value)
    return as_text(value) if isinstance(value, bool) else value
