"""Warnings about a file that another dialect would read as a different table."""

from collections.abc import Sequence

from svmd_core.errors import listed
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.readers.dialect import Dialect, RawRecord
from svmd_core.readers.dialect_fit import Fit
from svmd_core.readers.layout import is_value

_JUDGED_LINES = 100


def about_quotes(chosen: Dialect, joined: Sequence[RawRecord], fits: Sequence[Fit]) -> list[Notice]:
    """Lines between two quotes could be one cell or several rows. `joined` were read as one."""
    rivals = (fit.swallowing for fit in fits if not (chosen.quote or fit.is_broken))
    if not (records := joined or next(filter(None, rivals), [])):
        return []
    span = f"lines {records[0].line} to {records[0].line + records[0].n_lines - 1}"
    more = f" (likewise from line {listed([r.line for r in records[1:]])})" if records[1:] else ""
    if joined:
        message = (
            f"Quotes join {span} into one row{more}, though each line could be a row; pass "
            f"quote=none if the quotes are text, or quote={chosen.quote} to confirm."
        )
    else:
        message = (
            f"Quotes are read as text, so that {span} are a row each{more}; pass quote=none to "
            'confirm, or quote=" if they enclose one cell.'
        )
    return [notice(WarningCode.AMBIGUOUS_QUOTES, message)]


def about_escapes(chosen: Dialect, fits: Sequence[Fit], data: bytes) -> list[Notice]:
    """Backslashes that leave the rows the same either way could be text or escapes."""
    if b"\\" not in data:
        return []
    share = max((fit.share for fit in fits if fit.dialect == chosen), default=1)
    as_text = (fit for fit in fits if not fit.dialect.escape and not fit.is_broken)
    if chosen.escape and any(fit.share >= share and not fit.leaves_quotes for fit in as_text):
        reading = "are read as escapes; pass escape=none if they are text, or escape=\\"
    elif not chosen.escape and b"\\" not in data.replace(b"\\\\", b"").replace(b"\\\n\n", b""):
        reading = "are kept as text; pass escape=\\ if they are escapes, or escape=none"
    else:
        return []
    line = data.count(b"\n", 0, data.index(b"\\")) + 1
    message = f"Backslashes, as in line {line}, {reading} to confirm."
    return [notice(WarningCode.AMBIGUOUS_QUOTES, message)]


def about_one_column(sample: str) -> list[Notice]:
    """For a file that no delimiter splits evenly, though one splits its first line and others."""
    lines = sample.strip().split("\n", _JUDGED_LINES)[:_JUDGED_LINES]
    lines = [line.strip() for line in lines]
    for delimiter in "\t;| ":
        first, *widths = (len(line.split(delimiter)) for line in lines)
        is_likely = first > 1 and max(widths, default=0) > 1
        if delimiter == " ":
            # Sentences have spaces too, but seldom a number in each.
            n_rows = sum(any(map(is_value, line.split())) for line in lines)
            is_likely = first > 2 and 2 * n_rows > len(lines) and not is_value(lines[-1])
        if is_likely:
            message = (
                f"The file is read as one column, because its lines split unevenly at "
                f"{delimiter!r}; pass `delimiter` to be shown where, or delimiter=, to confirm."
            )
            return [notice(WarningCode.AMBIGUOUS_DELIMITER, message)]
    return []
