"""Deciding each column's type."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl

from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.notices import Notice, WarningCode
from svmd_core.tables import findings, number_doubts
from svmd_core.tables.amounts import is_quantity
from svmd_core.tables.cells import (
    DASHES,
    NUMBER_TYPES,
    SCALAR_TYPES,
    UPLOAD_MISSING_MARKERS,
    Notation,
    ambiguous,
    as_text,
    column_from_json,
    marked_missing,
    read_text,
    require_clean,
    spelt_alike,
    text_column,
    text_column_of_list,
    without_unknown_mark,
)
from svmd_core.tables.dates import are_seasons, is_date, parse_iso
from svmd_core.tables.findings import SUSPICIOUS_SHARE
from svmd_core.tables.numbers import half_width, is_number, parse_plain
from svmd_core.tables.table import LARGEST_EXACT_INTEGER, Column, ColumnType
from svmd_core.tables.vectors import abridged_vectors, vectors_in_text

Typed: TypeAlias = tuple[Column, list[Notice]]

_TYPE_SHARE = 0.9
"""From this share of numbers or dates among the cells that are not missing, the rest are strays."""
_PROBED_CELLS = 500
_TRUE_FALSE_OR_MISSING = {"true", "false", *UPLOAD_MISSING_MARKERS}
_HAS_DIGIT = re.compile(r"\d").search
_JSON_TYPES: dict[type, ColumnType] = {int: "number", float: "number", bool: "boolean"}


@dataclass(frozen=True)
class Rules:
    """What is settled about a column before it is read."""

    type: ColumnType | None
    notation: Notation
    role: Literal["stored", "feature", "echoed"] = "stored"
    """A feature to predict on may have no strays. An echoed column must lose nothing."""
    keeps_unknown_mark: bool = False


def type_text(name: str, cells: pl.Series, rules: Rules) -> Typed:
    """Type a column of a text file or a sheet."""
    if rules.role == "echoed":
        return _numbers_if_lossless(text_column(name, cells)), []
    column = _in_bulk(name, cells, rules)
    typed = (column, []) if column else _read_cells(text_column(name, cells), rules)
    step = len(cells) // number_doubts.PROBED_CELLS + 1
    is_number = typed[0].type == "number"
    return with_doubts(typed, rules, cells.gather_every(step).to_list() if is_number else ())


def type_short_text(name: str, cells: Sequence[str | None], rules: Rules) -> Typed:
    """`type_text` without Polars, whose cost for each call would dominate in a wide table."""
    tidied = [unicodedata.normalize("NFC", cell.strip()) if cell else None for cell in cells]
    text = text_column_of_list(name, tidied)
    if rules.role == "echoed":
        return _numbers_if_lossless(text), []
    return with_doubts(_read_cells(text, rules), rules, tidied)


def with_doubts(typed: Typed, rules: Rules, cells: Sequence[str | None] = ()) -> Typed:
    """Add the warnings that a column of numbers calls for. `cells` is a sample of its text."""
    column, warnings = typed
    if column.type != "number":
        return typed
    is_open, decimals = rules.type is None, rules.notation.decimals
    if column.unit and column.unit != rules.notation.unit:
        warnings = [findings.unit_dropped(column), *warnings]
    is_doubted = any(warning.code == WarningCode.AMBIGUOUS_DECIMAL for warning in warnings)
    mark = decimals.mark == "." and not decimals.fixed and not is_doubted
    return column, [
        *warnings,
        *number_doubts.of_values(column, may_be_dates=is_open),
        *number_doubts.of_spellings(column.name, cells, codes=is_open, mark=mark),
    ]


def _read_cells(text: Column, rules: Rules) -> Typed:
    if rules.type is not None:
        return _as_told(text, rules.type, rules)
    if vectors := vectors_in_text(text, rules.notation.is_gap):
        return vectors, []
    if not _may_hold_values(text):
        return _as_category(text, rules)
    numbers = read_text(text, "number", rules.notation)
    if len(numbers.units) > 1 and numbers.column.unit and (mixed := findings.quantities(numbers)):
        return _as_category(text, rules, *mixed)
    if numbers.share >= _TYPE_SHARE:
        return numbers.column, findings.of_reading(numbers)
    if numbers.share == 0 and {c.lower() for c in text.categories} <= _TRUE_FALSE_OR_MISSING:
        return _as_told(text, "boolean", rules)
    if numbers.share > SUSPICIOUS_SHARE or findings.has_few_words(numbers):
        return _as_category(text, rules, findings.mostly(numbers))
    return _as_dates(text, rules) or _as_category(text, rules, *findings.quantities(numbers))


def type_strings(text: Column, rules: Rules) -> Typed:
    """Type text in a format that has plain numbers of its own, but no dates or amounts."""
    if rules.role == "echoed":
        return text, []
    if rules.type is not None:
        return with_doubts(_as_told(text, rules.type, rules), rules)
    if vectors := vectors_in_text(text, rules.notation.is_gap):
        return vectors, []
    if not _may_hold_values(text):
        return _as_category(text, rules)
    numbers = read_text(text, "number", rules.notation)
    if numbers.column.missing.all() and not len(numbers.strays):
        return _as_category(text, rules)
    if numbers.column.unit:
        return with_doubts(_read_cells(text, rules), rules)
    if numbers.share > SUSPICIOUS_SHARE:
        return _as_category(text, rules, findings.numbers_in_quotes(text.name))
    return _as_dates(text, rules) or _as_category(text, rules, *findings.quantities(numbers))


def type_json(name: str, cells: Sequence[Any], rules: Rules) -> Typed:
    if rules.role == "echoed":
        return _echoed_json(name, cells), []
    type_ = rules.type or _json_type(name, cells)
    if type_ == "category" and set(map(type, cells)) <= SCALAR_TYPES:
        texts = spelt_alike(list(map(as_text, cells)))
        return type_strings(text_column_of_list(name, texts), rules)
    return with_doubts((column_from_json(name, cells, type_, rules.notation), []), rules)


def _in_bulk(name: str, cells: pl.Series, rules: Rules) -> Column | None:
    """The column, if it is all plain numbers or ISO dates, as most of any large file is."""
    if any(cell != cell.strip() for cell in cells.head(20).to_list() if cell):
        cells = cells.str.strip_chars()
    if rules.type in (None, "number") and (column := _plain_numbers(name, cells, rules.notation)):
        return column
    may_be_dates = rules.type in (None, "datetime") and cells.null_count() < len(cells)
    if may_be_dates and (seconds := parse_iso(cells)) is not None:
        return Column(name, "datetime", seconds)
    return None


def _plain_numbers(name: str, cells: pl.Series, notation: Notation) -> Column | None:
    mark = notation.decimals.mark
    if mark in notation.decimals.doubted and cells.str.contains(mark, literal=True).any():
        return None
    if len(cells) > 10 * _PROBED_CELLS and not _plain_numbers(name, cells[:100], notation):
        return None
    values = parse_plain(cells, mark)
    unread = np.isnan(values)
    if np.count_nonzero(unread) == cells.null_count():
        return Column(name, "number", values)
    gaps = cells.filter(pl.Series(unread)).unique().fill_null("").head(_PROBED_CELLS).to_list()
    if len(gaps) == _PROBED_CELLS or not marked_missing(gaps, notation.markers).all():
        return None
    if unread.all() and set(gaps) & set(DASHES):
        return None
    marker = gaps[0] if len(gaps) == 1 else ""
    return Column(name, "number", values, missing_marker=marker or None)


def _may_hold_values(text: Column) -> bool:
    """False for plain text, which is then not tried as each type in turn."""
    if len(text.categories) <= _PROBED_CELLS:
        is_gap = marked_missing(text.categories).all() and not set(text.categories) & set(DASHES)
        return bool(is_gap) or any(map(may_be_value, text.categories))
    rng = np.random.default_rng(0)
    rows = rng.choice(np.flatnonzero(~text.missing), _PROBED_CELLS // 2)
    # By row and by category, since either the words or the values may be the ones that repeat.
    codes = [*text.values[rows], *rng.choice(len(text.categories), _PROBED_CELLS // 2)]
    probes = [text.categories[int(code)] for code in codes]
    found = sum(map(may_be_value, probes)) + int(marked_missing(probes).sum())
    return found > _PROBED_CELLS * SUSPICIOUS_SHARE / 3


def may_be_value(text: str) -> bool:
    text = half_width(text.strip())
    if not _HAS_DIGIT(text):
        return text.lower() in ("true", "false")
    return text[0] == "[" or is_number(text) or is_date(text) or is_quantity(text)


def _as_told(text: Column, type_: ColumnType, rules: Rules) -> Typed:
    if type_ == "category":
        return _as_category(text, rules)
    if type_ == "vector":
        return column_from_json(text.name, text.cells(), type_, rules.notation), []
    reading = read_text(text, type_, rules.notation)
    if rules.role == "feature":
        require_clean(reading)
    if reading.share < SUSPICIOUS_SHARE:
        wanted = f"{type_}s" + (f" in {quoted(reading.unit)}" if reading.unit else "")
        raise ProblemError(
            Code.INVALID_VALUE,
            f"Column {quoted(text.name)} cannot be read as {wanted}: most cells fail, such as "
            f"{findings.name_cells(text, reading.strays)}; correct them, or give it another type.",
            row=int(reading.strays[0]),
            column=text.name,
        )
    if type_ == "datetime" and reading.doubtful is not None:
        raise ambiguous(reading)
    return reading.column, findings.of_reading(reading)


def _as_dates(text: Column, rules: Rules) -> Typed | None:
    dates = read_text(text, "datetime", replace(rules.notation, in_file=False))
    if dates.share <= SUSPICIOUS_SHARE or are_seasons(text.categories):
        return None
    if dates.doubtful is not None:
        return _as_category(text, rules, findings.ambiguous_dates(dates))
    if dates.share < _TYPE_SHARE:
        return _as_category(text, rules, findings.mostly(dates))
    return dates.column, findings.of_reading(dates)


def _as_category(text: Column, rules: Rules, *warnings: Notice) -> Typed:
    if rules.role == "feature":
        return text, []
    column = text if rules.keeps_unknown_mark else without_unknown_mark(text)
    return column, [*warnings, *findings.similar_categories(column), *abridged_vectors(column)]


def _numbers_if_lossless(text: Column) -> Column:
    """007 and long ids stay text."""
    numbers = parse_plain(pl.Series(text.categories, dtype=pl.String))
    if tuple(map(as_text, numbers.tolist())) != text.categories or np.isnan(numbers).any():
        return text
    return Column(text.name, "number", text.translate(numbers))


def _echoed_json(name: str, cells: Sequence[Any]) -> Column:
    kinds = set(map(type, cells))
    if kinds <= NUMBER_TYPES and not any(abs(cell or 0) > LARGEST_EXACT_INTEGER for cell in cells):
        return Column(name, "number", np.array(cells, dtype=np.float64))
    if kinds <= {bool, type(None)}:
        return Column(name, "boolean", np.array(cells, dtype=np.float64))
    if list in kinds:
        with suppress(ProblemError):  # Other lists are passed over, like objects.
            return column_from_json(name, cells, "vector")
    texts = [as_text(cell) if type(cell) in SCALAR_TYPES else None for cell in cells]
    return text_column_of_list(name, texts)


def _json_type(name: str, cells: Sequence[Any]) -> ColumnType:
    kinds = set(map(type, cells))
    if list in kinds:
        are_lists = [type(cell) is list for cell in cells if cell is not None]
        if are_lists[0] or 2 * sum(are_lists) > len(are_lists):
            return "vector"
    if str in kinds and not kinds & _JSON_TYPES.keys():
        return "category"
    if kinds <= NUMBER_TYPES:
        return "number"
    first_rows: dict[ColumnType, int] = {}
    for row, cell in enumerate(cells):
        is_marker = isinstance(cell, str) and cell.strip().lower() in UPLOAD_MISSING_MARKERS
        if isinstance(cell, int | float | str) and not is_marker:
            first_rows.setdefault(_JSON_TYPES.get(type(cell), "category"), row)
    if len(first_rows) > 1:
        mixed = " and ".join(f"{quoted(cells[row])} (row {row})" for row in first_rows.values())
        raise ProblemError(
            Code.INVALID_VALUE,
            f"Column {quoted(name)} mixes types: {mixed}; use one type, or name it in `types`.",
            row=max(first_rows.values()),
            column=name,
        )
    return next(iter(first_rows), "category")
