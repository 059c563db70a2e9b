"""Finding a delimited file's delimiter, and where its table starts, from its first lines."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from svmd_core.readers.layout import (
    SAMPLE_RECORDS,
    Record,
    find_top,
    heads_values,
    is_value,
    usual_width,
)
from svmd_core.readers.source import Source

# The comma comes last because it also appears in decimals and in unquoted text.
_DELIMITERS = "\t;|,"
_SAMPLE_BYTES = 2**18
_LONGEST_SAMPLE_BYTES = 2**22
_EXCEL_HINT = re.compile(rb'"?sep=([\t!#-~])"?\n')


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    skip_lines: int
    titles: list[Record]
    """What was skipped unasked."""
    head: list[Record]
    """The table's first records."""

    @property
    def evenness(self) -> float:
        """The share of records that have the usual number of cells, if that is more than one."""
        widths = [len(record) for record in self.head if any(record)]
        usual = usual_width(self.head)
        return widths.count(usual) / len(widths) if usual > 1 else 0.0


def find_dialect(source: Source) -> Dialect:
    data, options, earlier = source.data, source.options, source.expected.read_as
    hint = _EXCEL_HINT.match(data)
    start = int(hint is not None) if options.skip_lines is None else options.skip_lines
    offset = line_offset(data, start)
    end = data.find(b"\n", offset + _SAMPLE_BYTES, offset + _LONGEST_SAMPLE_BYTES) + 1
    sample = data[offset : end or offset + _LONGEST_SAMPLE_BYTES].decode(errors="ignore")

    def split_at(delimiter: str) -> Dialect:
        numbered = list(islice(_records(sample, delimiter), SAMPLE_RECORDS))
        records = [record for _, record in numbered]
        first = next((at for at, record in enumerate(records) if any(record)), 0)
        top = find_top(records) if options.skip_lines is None else first
        lines_above = numbered[top - 1][0] if top else 0
        return Dialect(delimiter, start + lines_above, records[:top], records[top:])

    if given := options.delimiter or (hint and hint[1].decode()):
        return split_at(given)
    delimiters = dict.fromkeys(((earlier and earlier.delimiter) or "").strip(" ") + _DELIMITERS)
    candidates = [split_at(delimiter) for delimiter in delimiters if delimiter in sample]
    if even := [dialect for dialect in candidates if dialect.evenness >= 0.5]:
        return max(even, key=lambda d: (d.evenness, heads_values(d.head, 0), -d.skip_lines))
    spaced = split_at(" ")
    # Below a single word, words between spaces are more likely one column of names.
    widths = [len(record) for record in [*spaced.titles, *spaced.head] if any(record)]
    plausible = widths[:1] == [usual_width(spaced.head)] or any(
        is_value(cell) for record in spaced.head[-3:] for cell in record
    )
    return spaced if spaced.evenness > 0.9 and plausible else split_at(",")


def line_offset(data: bytes, n_lines: int) -> int:
    """Where the text after the first `n_lines` starts."""
    offset = 0
    for _ in range(n_lines):
        offset = data.find(b"\n", offset) + 1 or len(data)
    return offset


def _records(sample: str, delimiter: str) -> Iterator[tuple[int, Record]]:
    """Each record, after the number of its last line."""
    lines = io.StringIO(sample)
    trimmed = map(str.strip, lines) if delimiter == " " else lines
    reader = csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error:
        # An overlong cell: the records before it have to do.
        return
