"""JSON Lines: one object on each line."""

import re
from json import JSONDecodeError
from typing import Any

import numpy as np

from svmd_core.errors import Code, ProblemError
from svmd_core.json_text import nan_as_null, parse_json
from svmd_core.readers.file_format import Contents, FileFormat, no_rows
from svmd_core.readers.json_rows import InlineDataset, read_rows, starts_like_json
from svmd_core.readers.layout import skipped
from svmd_core.readers.row_lines import RowLines, naming_lines
from svmd_core.readers.source import Source

_TWO_OBJECTS = re.compile(rb"(?:\s*+//.*\n)*+\s*+\{.*\},?[ \t]*\n\s*+\{")
_ONE_FLAT_LINE = re.compile(
    rb'\{(?!.*"(?:rows|columns)")(?:[^\[{\n]++|\[[-+.\deE, ]*+\])++(?<=\})\n'
)
_SAMPLE_BYTES = 2**20


def _recognises(data: bytes) -> bool:
    sample = data[:_SAMPLE_BYTES]
    is_lines = _TWO_OBJECTS.match(sample) or _ONE_FLAT_LINE.fullmatch(sample)
    return bool(is_lines) and starts_like_json(sample)


def _read(source: Source) -> Contents:
    source.check_size(source.data.count(b"}\n"), 1)
    rows, numbers, comments = [], [], []
    data, number, counted = nan_as_null(source.data), 1, 0
    for line in re.finditer(rb"\S.*", data):
        number += data.count(b"\n", counted, line.start())
        counted = line.end()
        if line[0].startswith(b"//"):
            comments.append([line[0].decode()])
        else:
            rows.append(_parse_line(line[0], number, source))
            numbers.append(number)
    if not rows:
        raise no_rows()
    lines = np.array(numbers)
    with naming_lines(RowLines.of(lines)):
        contents = read_rows(InlineDataset.model_construct(rows=rows), source)
    return contents.on_lines(lines).noting(skipped(comments, "comments", "remove them to confirm"))


def _parse_line(line: bytes, number: int, source: Source) -> dict[str, Any]:
    cause = ""
    try:
        # A comma is left over where the lines were copied out of an array.
        row = parse_json(line.removesuffix(b","), source.limits.max_json_depth)
    except ProblemError as error:
        if not isinstance(error.__cause__, JSONDecodeError):
            raise
        row, cause = None, f" ({error.__cause__.msg})"
    if not isinstance(row, dict):
        raise ProblemError(
            Code.INVALID_JSON,
            f"Line {number} is not a JSON object{cause}; write one on each line, with finite "
            "numbers.",
            line=number,
        )
    return row


JSON_LINES = FileFormat("jsonl", _recognises, _read)
