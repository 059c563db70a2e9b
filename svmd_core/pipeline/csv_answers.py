"""Answers as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Sequence

from svmd_core.pipeline.outputs import OUTPUTS
from svmd_core.pipeline.prediction import Answers
from svmd_core.tables.cells import as_text

_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@＝＋－＠]")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)


def write_csv(answers: Answers) -> str:
    kept = answers.kept or []
    columns: list[tuple[str, Sequence[object]]] = [
        (name, [row[name] for row in kept]) for name in (kept[0] if kept else ())
    ]
    columns.append(("prediction", answers.predictions))
    for name in sorted(answers.outputs, key=lambda name: not OUTPUTS[name].first_in_csv):
        if len(values := answers.outputs[name].values):
            titles = [name + suffix for suffix in OUTPUTS[name].suffixes(answers.pipeline)]
            columns += zip(titles, values.reshape(len(values), -1).T.tolist(), strict=True)
    return write_columns(columns)


def write_columns(columns: Sequence[tuple[str, Sequence[object]]], with_header: bool = True) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    if with_header:
        writer.writerow(_cell(name) for name, _ in columns)
    writer.writerows(zip(*(map(_cell, cells) for _, cells in columns), strict=True))
    return text.getvalue()


def _cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return as_text(value) if isinstance(value, bool) else value
