"""Choosing the dialect under which a file is most like a table.

As in CleverCSV (van den Burg, Nazábal and Sutton, 2019), each candidate is scored by how even its
rows are, and then by how clean its cells are.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from svmd_core.readers.dialect import Dialect, RawRecord
from svmd_core.readers.layout import Record, heads_values, holds_values, is_value, is_word, judged
from svmd_core.readers.source import Source

# On a tie the comma loses, because it also appears in decimals and in unquoted text.
_DELIMITERS = "\t;|,"
_SAMPLE_BYTES, _LONGEST_SAMPLE_BYTES = 2**14, 2**22
_FEWEST_SAMPLE_LINES = 3
_JUDGED_RECORDS = 50
_QUOTED_SHARE = {'"': 0.2, "'": 0.8}
"""From this share of a column's cells, marks around them are quoting and not text."""
_NUMBERS_RUN_TOGETHER = re.compile(r"[\t;|,]\s*[-+.]?\d|\d\s*[\t;|,]|[\d\" ] [-+.]?\d|\d [\" ]")
_MOSTLY = 0.8


@dataclass(frozen=True)
class Fit:
    """How well some lines go with a dialect."""

    dialect: Dialect
    width: int
    """The usual number of cells."""
    share: float
    """Of the lines that are not blank, those in records of that width."""
    head: list[Record]
    """The first records of that width."""
    first_width: int
    is_broken: bool
    """Some record cannot be split, or is too long."""
    swallowing: list[RawRecord]
    """The records that span lines which could each be a row."""
    n_marks: int
    """Cells in which quotes or escapes of another dialect are left."""

    @cached_property
    def leaves_quotes(self) -> bool:
        """Whether a column, or the header, is in quotes that the dialect takes for text."""
        runs = [*zip(*self.head, strict=True), *self.head[:1]]
        columns = [list(filter(_is_filled, cells)) for cells in runs]
        return any(
            sum(_is_quoted(cell, quote) for cell in cells) >= max(share * (len(cells) - 1), 1)
            or any(cell[0] == '"' == quote and is_value(cell[1:]) for cell in cells[:5])
            for quote, share in _QUOTED_SHARE.items()
            if self.dialect.quote != quote and (quote == '"' or self.dialect.quote)
            for cells in columns
            if quote in "".join(cells)
        )

    @cached_property
    def clean_share(self) -> float:
        """Of the cells, those that are not several values run together."""
        cells = [cell for record in self.head[:20] for cell in record]
        joined = sum(not is_value(cell) for cell in filter(_NUMBERS_RUN_TOGETHER.search, cells))
        return 1 - joined / max(1, len(cells))


def _is_filled(cell: str) -> bool:
    return cell.lower() not in ("", "?", "na", "nan")


def choose_dialect(data: bytes, delimiter: str | None, source: Source) -> tuple[Fit, bytes]:
    """The best fit to the start of the data, and that sample."""
    sample = _sample(data)
    is_cut = len(sample) < len(data)

    def fit_of(delimiter: str) -> Fit:
        return choose_quoting(sample, delimiter, source, is_cut=is_cut)[0]

    if delimiter:
        return fit_of(delimiter), sample
    earlier = source.expected.read_as.delimiter if source.expected.read_as else None
    delimiters = dict.fromkeys((earlier or "").strip(" ") + _DELIMITERS)
    fits = [fit_of(delimiter) for delimiter in delimiters if delimiter.encode() in sample]
    even = [fit for fit in fits if fit.width > 1 and fit.share >= 0.5]
    evenest = [fit for fit in even if fit.share == max(other.share for other in even)]
    if len(evenest) > 1:
        evenest.sort(key=lambda fit: (-fit.clean_share, not heads_values(fit.head, 0)))
    best = evenest[0] if evenest else None

    # Text is full of spaces, so they must do better than any other delimiter.
    if b" " in sample and (best is None or best.share < 1 or best.dialect.delimiter == "\t"):
        spaced = fit_of(" ")
        if spaced.share > 0.9 and _is_more_than_phrases(spaced) and _does_better(spaced, best):
            best = spaced
    return best or fit_of(","), sample


def choose_quoting(
    data: bytes, delimiter: str, source: Source, *, start: int = 0, is_cut: bool = False
) -> tuple[Fit, list[Fit]]:
    """The best fit, and all that were measured. `start` lines precede the data."""
    usual, *others = _quotings(data, delimiter, source)
    best = _measure(data, usual, start, is_cut)
    fits = [best]
    for dialect in others:
        # Quotes that enclose cells without a fault are not tried as text.
        if best.dialect.quote and not dialect.quote and not (best.is_broken or best.swallowing):
            continue
        fits.append(fit := _measure(data, dialect, start, is_cut))
        if _rank(fit) > _rank(best) and (best.is_broken or not fit.is_broken):
            best = fit
    return best, fits


def _measure(data: bytes, dialect: Dialect, start: int, is_cut: bool) -> Fit:
    lines: Counter[int] = Counter()
    heads: dict[int, list[Record]] = {}
    spanning, n_faulty, n_marks, longest = [], 0, 0, 0
    has_marks = _marks(dialect).search if b"\\" in data or b"''" in data else None
    last_line = start + data.count(b"\n")
    for record in dialect.records(dialect.tidied(data), start + 1):
        cells = record.cells
        if record.fault and not (is_cut and record.line + record.n_lines > last_line):
            n_faulty += record.n_lines
        if not cells or not (cells[0].strip() or "".join(cells).strip()):
            continue
        lines[len(cells)] += record.n_lines
        if len(head := heads.setdefault(len(cells), [])) < _JUDGED_RECORDS:
            head.append([cell.strip() for cell in judged(cells)])
        if cells[-1]:
            longest = max(longest, len(cells))
        if record.n_lines > 1:
            spanning.append(record)
        if has_marks:
            n_marks += any(map(has_marks, cells))

    width = max(lines, key=lambda width: (lines[width], width), default=0)
    head = heads.get(width, [])
    swallowing = list(swallowing_rows(spanning, head, width, dialect))
    # Between commas and with no numbers to check, two lines may well be prose.
    is_telling = dialect.delimiter != "," or any(map(holds_values, zip(*head, strict=True)))
    swallowed = (
        r.n_lines for r in swallowing if len(r.cells) == width and r.n_lines > 2 - is_telling
    )
    n_good = lines[width] - (sum(swallowed) if width > 1 else 0)
    share = n_good / max(1, lines.total() + n_faulty)
    is_broken = n_faulty > 0 or longest > width
    return Fit(dialect, width, share, head, next(iter(lines), 0), is_broken, swallowing, n_marks)


def swallowing_rows(
    spanning: Sequence[RawRecord], head: Sequence[Record], width: int, dialect: Dialect
) -> Iterator[RawRecord]:
    """Those records whose lines, taken one by one, would mostly be rows like those in `head`."""
    if not spanning or not dialect.quote:
        return
    columns = list(zip(*head[1:], strict=True))
    numeric = [at for at, cells in enumerate(columns) if holds_values(cells)]
    unspaced = [at for at, cells in enumerate(columns) if " " not in "".join(cells)]
    for record in spanning:
        lines = list(filter(None, dialect.delimiter.join(record.cells).split("\n")))
        split = (line.split(dialect.delimiter) for line in lines)
        rows = [[cell.strip() for cell in judged(cells)] for cells in split if len(cells) == width]
        rows = [row for row in rows if not any(is_word(row[at]) for at in numeric)]
        if len(lines) == 2 == len(rows) and len(record.cells) == width:
            # Two lines of prose often have a comma each, but then a phrase lands among labels.
            labels = [at for at in unspaced if "\n" not in judged(record.cells)[at]]
            rows = [row for row in rows if not any(" " in row[at] for at in labels)]
        if len(rows) >= max(2, _MOSTLY * len(lines)):
            yield record


def _rank(fit: Fit) -> tuple[bool, float, int]:
    return not fit.leaves_quotes, fit.share, -fit.n_marks


def _quotings(data: bytes, delimiter: str, source: Source) -> list[Dialect]:
    """The dialects that the options allow and the data gives a reason to try, the usual first."""
    options, earlier = source.options, source.expected.read_as
    edge = re.escape(delimiter.encode())
    quotes: list[str | None] = ['"']
    if b"'" in data and re.search(rb"'(?:(?<=[\n%b ]')|(?<=\A'))" % edge, data):
        quotes.append("'")
    if b'"' in data:
        quotes.append(None)
    escapes: list[str | None] = [None]
    if b"\\" in data and re.search(rb"\\[\"'\n%b]" % edge, data):
        escapes.append("\\")

    if earlier and earlier.delimiter == delimiter:
        quotes = list(dict.fromkeys([_mark(earlier.quote or '"'), *quotes]))
        escapes = list(dict.fromkeys([_mark(earlier.escape or "none"), *escapes]))
    quotes = [_mark(options.quote)] if options.quote else quotes
    escapes = [_mark(options.escape)] if options.escape else escapes
    tabs = [True, False] if delimiter == " " and b"\t" in data else [False]
    return [
        Dialect(delimiter, None if quote == delimiter else quote, escape, splits_at_tabs)
        for quote in quotes
        for splits_at_tabs in tabs
        for escape in (None if escape in (quote, delimiter) else escape for escape in escapes)
    ]


def _mark(option: str) -> str | None:
    return None if option == "none" else option


def _marks(dialect: Dialect) -> re.Pattern[str]:
    escaped = "(?!)" if dialect.escape else r"\\[\"']"
    return re.compile(escaped + ("" if dialect.quote == "'" else r"|^'.*''.*'$"))


def _is_quoted(cell: str, quote: str) -> bool:
    return len(cell) > 1 and cell[0] == quote == cell[-1]


def _does_better(spaced: Fit, other: Fit | None) -> bool:
    if other is None:
        return True
    gain = spaced.clean_share - other.clean_share
    return (
        spaced.share >= other.share
        if gain > 0.2
        else gain >= 0 and spaced.share > other.share + 0.2
    )


def _is_more_than_phrases(spaced: Fit) -> bool:
    """Below a single word, words between spaces are more likely one column of names."""
    has_values = any(is_value(cell) for record in spaced.head[-3:] for cell in record)
    return spaced.width > 1 and (spaced.first_width == spaced.width or has_values)


def _sample(data: bytes) -> bytes:
    """Whole lines: enough of them to get past titles, unless they are very long."""
    end = data.find(b"\n", _SAMPLE_BYTES) + 1 or len(data)
    n_lines = data.count(b"\n", 0, end)
    while end < len(data) and (n_lines < _FEWEST_SAMPLE_LINES or (n_lines < 100 and end < 2**17)):
        end, n_lines = data.find(b"\n", end) + 1 or len(data), n_lines + 1
    return data[: min(end, _LONGEST_SAMPLE_BYTES)].decode(errors="ignore").encode()
