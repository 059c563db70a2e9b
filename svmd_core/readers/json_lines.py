"""JSON Lines: one object on each line."""

import re
from typing import Any

from svmd_core.errors import Code, ProblemError
from svmd_core.json_text import nan_as_null, parse_json
from svmd_core.readers.file_format import Contents, FileFormat
from svmd_core.readers.json_rows import InlineDataset, read_rows, starts_like_json
from svmd_core.readers.source import Source

_TWO_OBJECTS = re.compile(rb"\s*+\{.*\}[ \t]*\n\s*+\{")
_ONE_FLAT_LINE = re.compile(rb'\{(?!.*"(?:rows|columns)")[^\[{\n]+\}\n')
_SAMPLE_BYTES = 2**20


def _recognises(data: bytes) -> bool:
    sample = data[:_SAMPLE_BYTES]
    is_lines = _TWO_OBJECTS.match(sample) or _ONE_FLAT_LINE.fullmatch(sample)
    return bool(is_lines) and starts_like_json(sample)


def _read(source: Source) -> Contents:
    source.check_size(source.data.count(b"}\n"), 1)
    rows = [_parse_line(line, source) for line in re.finditer(rb"\S.*", nan_as_null(source.data))]
    return read_rows(InlineDataset.model_construct(rows=rows), source)


def _parse_line(line: re.Match[bytes], source: Source) -> dict[str, Any]:
    try:
        row = parse_json(line[0], source.limits.max_json_depth)
    except ProblemError as error:
        if error.code != Code.INVALID_JSON:
            raise
        row = None
    if not isinstance(row, dict):
        number = line.string.count(b"\n", 0, line.start()) + 1
        raise ProblemError(
            Code.INVALID_JSON,
            f"Line {number} is not a JSON object; write one on each line, with finite numbers.",
            line=number,
        )
    return row


JSON_LINES = FileFormat("jsonl", _recognises, _read)
