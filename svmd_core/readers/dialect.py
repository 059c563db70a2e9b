"""How a delimited file is written, and its records under that assumption."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

_LONGEST_CELL = 2**26
# The limit is global. Its default of 128 kB is less than a document in a cell may have.
csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))

_SAVED_WITH_COMMAS = re.compile(rb"\A\s*+[^;\n]*+;.*,\n|\n;*+,++\n")
_EDGE = 2**14
"""The bytes at each end of a file that are searched for such commas."""


class RawRecord(NamedTuple):
    line: int
    """Its first, counted from 1."""
    n_lines: int
    cells: list[str]
    fault: str | None = None
    """Why it cannot be split. It has no cells then."""


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    """A space stands for any run of spaces."""
    quote: str | None = '"'
    escape: str | None = None
    """It protects a quote, a delimiter, a line end or itself. Before anything else it is text."""
    splits_at_tabs: bool = False
    """Whether tabs count as spaces, as in aligned columns."""

    def tidied(self, data: bytes) -> bytes:
        """Without the padding that would otherwise be taken for cells."""
        if self.delimiter == " " and _has_padding(data):
            gap = rb"[ \t]" if self.splits_at_tabs else b" "
            line_start = rb"^(?<!\\\n)" if self.escape else b"^"
            runs = rb"(%b)|%b%b+|%b++$|(%b)+" % (self._protected(), line_start, gap, gap, gap)
            return re.sub(runs, lambda m: m[1] or (b" " if m[2] else b""), data, flags=re.M)
        # A spreadsheet that took a semicolon file for CSV pads its lines with commas.
        if self.delimiter == ";" and _SAVED_WITH_COMMAS.search(data[:_EDGE] + data[-_EDGE:]):
            return re.sub(rb"(?<!,),++$", b"", data, flags=re.M)
        return data

    def records(self, data: bytes, first_line: int = 1) -> Iterator[RawRecord]:
        """Every line of tidied data belongs to exactly one of them."""
        reader = csv.reader(
            map(bytes.decode, io.BytesIO(self._for_csv_module(data))),
            delimiter=self.delimiter,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape,
            skipinitialspace=True,
            strict=True,
        )
        done = 0
        while True:
            try:
                for cells in reader:
                    yield RawRecord(first_line + done, reader.line_num - done, cells)
                    done = reader.line_num
                return
            except csv.Error as error:
                yield RawRecord(first_line + done, reader.line_num - done, [], str(error))
                done = reader.line_num

    def _for_csv_module(self, data: bytes) -> bytes:
        """The module refuses spaces after a closing quote, and drops any escape character."""
        delimiter, quote = re.escape(self.delimiter.encode()), (self.quote or "").encode()
        if quote and self.delimiter != " " and quote + b" " in data:
            text = rb"[^\n%b]" % delimiter
            padded = rb"(?<!%b) *+(%b) *(?!%b)" % (text, self._quoted(), text)
            data = re.sub(padded, rb"\1", data)
        if self.escape:
            escape = re.escape(self.escape.encode())
            special = rb"[\n\"'%b]" % (escape + delimiter + re.escape(quote))
            data = re.sub(rb"(%b%b)|(%b)" % (escape, special, escape), rb"\1\2\2", data)
        return data

    def _quoted(self) -> bytes:
        """The pattern of a cell in quotes."""
        quote, escape = (re.escape((mark or "").encode()) for mark in (self.quote, self.escape))
        escaped = rb"|%b(?s:.)" % escape if escape else b""
        return rb"%b(?:[^%b]++|%b%b)*+%b" % (quote, quote + escape, 2 * quote, escaped, quote)

    def _protected(self) -> bytes:
        """The pattern of text in which a space does not count."""
        escaped = [re.escape(self.escape.encode()) + rb"(?s:.)"] if self.escape else []
        quoted = [rb"(?<!\S)" + self._quoted()] if self.quote else []
        return b"|".join(escaped + quoted) or rb"(?!)"


def line_offset(data: bytes, n_lines: int) -> int:
    """Where the text after the first `n_lines` starts."""
    offset = 0
    for _ in range(n_lines):
        offset = data.find(b"\n", offset) + 1 or len(data)
    return offset


def _has_padding(data: bytes) -> bool:
    runs = (b"\t", b"  ", b" \n", b"\n ")
    return data.startswith(b" ") or data.endswith(b" ") or any(run in data for run in runs)
