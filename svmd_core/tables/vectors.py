"""Columns whose cells are lists of numbers, all of one length."""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import orjson

from solver.arrays import Bools, Floats, Ints, Matrix
from svmd_core.errors import Code, ProblemError, RowError, quoted
from svmd_core.limits import Limits
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.tables.table import Column, Table

WIDEST = 1_000_000

_NUMBER = r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?"
_NUMBERS = re.compile(rf"{_NUMBER}(?:(?:\s*+,\s*+{_NUMBER})++|(?:\s++{_NUMBER})*+)", re.ASCII)
_ABRIDGED = re.compile(r"\[[-+.\deE,\s]+?\s\.\.\.,?\s[-+.\deE,\s]++\]")
_ABRIDGED_CHARACTERS = 200
_BRACKETS = ("[]", "()", "{}")
_NUMBER_TYPES = frozenset({int, float})


def read_vectors(
    name: str, cells: Sequence[Any], width: int | None, is_gap: Callable[[str], bool]
) -> Column:
    """Read lists, or texts that spell them. Without `width`, it is their commonest length."""
    present, vectors = np.zeros(len(cells), np.bool_), []
    for row, cell in enumerate(cells):
        if cell is None or (isinstance(cell, str) and is_gap(cell)):
            continue
        if (numbers := _numbers(cell)) is None:
            raise not_a_vector(row, name, cell)
        present[row] = True
        vectors.append(numbers)
    lengths = np.fromiter(map(len, vectors), np.int64, len(vectors))
    return vector_column(name, present, lengths, np.frombuffer(b"".join(vectors)), width)


def vector_column(
    name: str, present: Bools, lengths: Ints, numbers: Floats, width: int | None
) -> Column:
    """`numbers` holds the vectors of the `present` rows end to end."""
    rows = np.flatnonzero(present)
    width = width or _commonest(name, lengths)
    if (wrong := lengths != width).any():
        raise wrong_length(rows[wrong.argmax()], name, lengths[wrong.argmax()], width)
    if not (finite := np.isfinite(numbers)).all():
        row, index = divmod(int(finite.argmin()), width)
        complaint = (
            f"has no finite number at index {index}; give one, or null for the whole vector."
        )
        raise RowError.at(Code.INVALID_VALUE, rows[row], name, complaint)
    positions = np.where(present, np.cumsum(present) - 1.0, np.nan)
    return Column(name, "vector", positions, vectors=numbers.reshape(-1, width))


def vectors_in_text(text: Column, is_gap: Callable[[str], bool]) -> Column | None:
    """The vectors that a column of text spells in square brackets, unless it has categories."""
    if not all(cell[0] + cell[-1] == "[]" or is_gap(cell) for cell in text.categories):
        return None
    spelt = {cell: _numbers(cell) for cell in text.categories if not is_gap(cell)}
    vectors = [numbers for numbers in spelt.values() if numbers is not None]
    if not vectors or 2 * len(vectors) < len(spelt):
        return None
    [(width, count)] = Counter(map(len, vectors)).most_common(1)
    if width < 2 or 2 * count < len(spelt) or _are_bins(vectors, len(text.values)):
        return None
    # Whole numbers in lists of any length are ids or tags. Measurements have a fault in them.
    if count < len(spelt) and not any("." in cell for cell in spelt):
        return None
    cells = [spelt.get(str(cell)) or cell for cell in text.cells()]
    return read_vectors(text.name, cells, width, is_gap)


def abridged_vectors(text: Column) -> list[Notice]:
    """pandas writes a long NumPy array as it prints it, with only its first and last numbers."""
    first = next(iter(text.categories), "")
    if not _ABRIDGED.fullmatch(first[:_ABRIDGED_CHARACTERS]):
        return []
    message = (
        f"Column {quoted(text.name)} holds vectors that were cut short with '...', so it is read "
        "as a category; save them as lists, or in Parquet."
    )
    return [notice(WarningCode.NUMBERS_AS_CATEGORY, message)]


def gather_vector(table: Table, name: str, width: int) -> Table:
    """The table with its unnamed numbers, LIBSVM's features or c1, c2, …, as one vector."""
    matrix: Matrix
    if table.sparse is not None:
        if (last := int(table.sparse.indices.max(initial=0))) != width:
            raise wrong_length(0, name, last, width)
        matrix, others = table.sparse.select(np.arange(1, width + 1)), table.columns
    elif all(c.name == f"c{at}" and c.type == "number" for at, c in enumerate(table.columns, 1)):
        numbers = np.column_stack([column.values for column in table.columns])
        lengths, present = np.full(table.n_rows, numbers.shape[1]), np.full(table.n_rows, True)
        return Table(table.n_rows, (vector_column(name, present, lengths, numbers.ravel(), width),))
    else:
        return table
    column = Column(name, "vector", np.arange(float(table.n_rows)), vectors=matrix)
    return Table(table.n_rows, (*others, column))


def join_vectors(first: Column, second: Column) -> Column:
    """The rows of `first`, then those of `second`, which is as wide."""
    parts: list[Any] = [first.vectors, second.vectors]
    positions = np.concatenate((first.values, second.values + parts[0].shape[0]))
    return replace(first, values=positions, vectors=np.concatenate(parts))


def require_width(column: Column, width: int | None) -> None:
    if column.width and width and column.width != width:
        raise wrong_length(column.missing.argmin(), column.name, column.width, width)


def require_single_values(column: Column, role: str) -> None:
    if column.type == "vector":
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"`{role}` names {quoted(column.name)}, which holds vectors; name a column of single "
            f"values, or upload text cells with types={column.name}:category.",
            column=column.name,
        )


def check_vector_cells(tables: Sequence[Table], limits: Limits) -> None:
    """Each number of a vector counts as a cell. The tables have the same columns."""
    widths = [column.width or 1 for column in tables[0].columns]
    check_cells(sum(table.n_rows for table in tables) * sum(widths), limits)


def check_cells(n_cells: int, limits: Limits) -> None:
    if n_cells > limits.max_dense_cells:
        raise ProblemError(
            Code.LIMIT_EXCEEDED,
            f"With the numbers in its vectors the table has {n_cells} cells and the limit is "
            f"{limits.max_dense_cells}; send fewer, or raise SVMD_MAX_DENSE_CELLS.",
        )


def wrong_length(row: int | np.integer, name: str, length: int, width: int) -> ProblemError:
    complaint = f"has a vector of length {length}; give {width} numbers, as the other rows have."
    return RowError.at(Code.INVALID_VALUE, row, name, complaint)


def not_a_vector(row: int, name: str, cell: object) -> ProblemError:
    held = quoted(cell)
    if isinstance(cell, list):
        index = next((at for at, each in enumerate(cell) if type(each) not in _NUMBER_TYPES), 0)
        held = f"{'null' if cell[index] is None else quoted(cell[index])} at index {index}"
    complaint = (
        f"holds {held}; give a list of finite numbers such as [0.1, 0.2], "
        "or null for a missing vector."
    )
    return RowError.at(Code.INVALID_VALUE, row, name, complaint)


def _numbers(cell: object) -> "array[float] | None":
    if isinstance(cell, str):
        cell = _parse(cell.strip())
    if isinstance(cell, list) and _NUMBER_TYPES.issuperset(map(type, cell)):
        return array("d", cell)
    return cell if isinstance(cell, array) else None


def _parse(text: str) -> object:
    """JSON is by far the quickest. NumPy prints no commas, and PostgreSQL prints braces."""
    if text.startswith("["):
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(text)
    inner = text[1:-1].strip() if text[:1] + text[-1:] in _BRACKETS else text
    return list(map(float, inner.replace(",", " ").split())) if _NUMBERS.fullmatch(inner) else None


def _commonest(name: str, lengths: Ints) -> int:
    """Of lengths that are equally common, the first."""
    found, firsts, counts = np.unique(lengths[lengths > 0], return_index=True, return_counts=True)
    if not len(found):
        raise ProblemError(
            Code.INVALID_VALUE,
            f"Column {quoted(name)} has no vector with a number in it; give it some, or drop it.",
            column=name,
        )
    if (width := int(found[np.lexsort((firsts, -counts))[0]])) > WIDEST:
        raise ProblemError(
            Code.LIMIT_EXCEEDED,
            f"The vectors in column {quoted(name)} have {width} numbers and the limit is {WIDEST}; "
            "use the LIBSVM format.",
            column=name,
        )
    return width


def _are_bins(vectors: Sequence["array[float]"], n_rows: int) -> bool:
    """Whether these are a few ranges that do not overlap, such as [18, 30] and [31, 45]."""
    if 2 * len(vectors) > n_rows or any(len(each) != 2 or each[0] >= each[1] for each in vectors):
        return False
    return all(lower[1] <= upper[0] for lower, upper in pairwise(sorted(vectors)))
