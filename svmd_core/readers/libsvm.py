"""LIBSVM text: `label index:value index:value … # comment`, parsed a column at a time."""

import re

import numpy as np
import polars as pl

from solver.arrays import Bools, csr_array
from svmd_core.errors import Code, ProblemError, listed, quoted
from svmd_core.limits import check_size
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.readers.file_format import Contents, FileFormat, no_rows
from svmd_core.readers.layout import skipped
from svmd_core.readers.source import Source, count_bytes
from svmd_core.tables.column_types import type_text
from svmd_core.tables.numbers import Decimals, parse_plain
from svmd_core.tables.table import LIBSVM_LABEL, SparseFeatures, Table

_LINE_WITH_A_PAIR = re.compile(r"^[ \t]*[-+.\deE]+[ \t]+(?:qid|-?\d+):", re.MULTILINE)
_FIRST_LINE = re.compile(r"(?:\s*+#.*\n)*+\s*+[-+.\deE]+(?:[ \t]+(?:qid|-?\d+):|[ \t]*[#\n])")
_PAIRS_AFTER_ANY_LABEL = re.compile(r"\s*\S+(?:[ \t]+\d+:[-+.\deE]+){2,}[ \t]*(?:[#\n]|$)")
"""Text labels or several labels are better refused than read as a table of odd categories."""
_ONLY_PAIRS = re.compile(r"(?:\s*+(?:#.*|\d+:[-+.\deE]+(?!\S)))++\s*+")
_NOT_A_TIME = re.compile(r"(?<!\S)(?!\d\d?:[0-5]\d\s)\d+:")
_COUNTS = re.compile(rb"\s*+\d+(?:[ \t]+\d+){1,2}[ \t]*\n")
"""The numbers of rows, features and labels, with which some collections start a file."""
_SAMPLE_BYTES = 2**16
_INDEX_LIMIT = 10**18


def _recognises(data: bytes) -> bool:
    start = counts.end() if (counts := _COUNTS.match(data)) else 0
    sample = data[start : start + _SAMPLE_BYTES].decode(errors="ignore")
    if ":" not in sample:
        return False
    if _PAIRS_AFTER_ANY_LABEL.match(sample):
        return True
    if _ONLY_PAIRS.fullmatch(sample[: sample.rfind("\n") + 1] or sample):
        return _NOT_A_TIME.search(sample + "\n") is not None
    return bool(_FIRST_LINE.match(sample) and _LINE_WITH_A_PAIR.search(sample))


def _read(source: Source) -> Contents:
    check_size(count_bytes(source.data, "\n"), 1, source.limits)
    tokens = pl.col("text").str.replace_all(r"#.*|\sqid:[^\s#]+", "")
    if b": " in source.data:
        # LIBSVM itself takes spaces after a colon.
        tokens = tokens.str.replace_all(r": +([^\s:]+(?:\s|$))", ":$1")
    lines = (
        pl.DataFrame({"text": source.data.decode().split("\n")})
        .with_row_index("line", offset=1)
        .select("line", token=tokens.str.extract_all(r"\S+"))
        .filter(pl.col("token").list.len() > 0)
    )
    warnings = []
    if _COUNTS.match(source.data):
        counts, lines = [lines["token"][0].to_list()], lines[1:]
        warnings = skipped(counts, "the numbers of rows and features", "remove them to confirm")
    if lines.is_empty():
        raise no_rows()
    source.check_size(lines.height, 1)

    numbers = lines["line"].to_numpy()
    labels = lines.with_columns(pl.col("token").list.first())
    if labels["token"].str.contains(":", literal=True).all():
        source.settle_names([])
        table = Table(lines.height, (), _features(lines))
        return Contents(table, warnings + _blank_lines(lines["line"], source)).on_lines(numbers)
    source.settle_names([LIBSVM_LABEL])
    unreadable = np.isnan(parse_plain(labels["token"]))
    remedy = "start each line with one number, or pass format=csv if this is a table"
    _refuse_first(labels, unreadable, f"as its LIBSVM label; {remedy}")
    rules = source.rules(LIBSVM_LABEL, Decimals())
    label, doubts = type_text(LIBSVM_LABEL, labels["token"], rules)
    features = _features(lines.with_columns(pl.col("token").list.slice(1)))
    return Contents(Table(lines.height, (label,), features), warnings + doubts).on_lines(numbers)


def _blank_lines(numbers: pl.Series, source: Source) -> list[Notice]:
    """Without labels, a row of zeros is a blank line."""
    texts = source.data.split(b"\n") if numbers[-1] - numbers[0] >= len(numbers) else []
    blank = [n for n in range(numbers[0], numbers[-1]) if texts and not texts[n - 1].strip()]
    if not blank:
        return []
    message = f"Line {listed(blank)} is blank and is left out; write 1:0 for a row of zeros."
    return [notice(WarningCode.SKIPPED_LINES, message)]


def _features(lines: pl.DataFrame) -> SparseFeatures:
    pairs = lines.with_row_index("row").explode("token", empty_as_null=False)
    index_text, value_text = pairs["token"].str.splitn(":", 2).struct.unnest()
    index = index_text.cast(pl.Int64, strict=False).fill_null(-1)
    values = parse_plain(value_text)
    invalid = ((index < 0) | (index >= _INDEX_LIMIT)).to_numpy() | np.isnan(values)
    _refuse_first(pairs, invalid, "where index:value belongs; write a pair such as 3:0.5")

    indices = index.unique().sort().to_numpy()
    rows = pairs["row"].to_numpy().astype(np.int32)
    columns = np.searchsorted(indices, index.to_numpy()).astype(np.int32)
    matrix = csr_array((values, (rows, columns)), shape=(lines.height, len(indices)))
    if matrix.nnz < len(values):
        repeated = ~pl.DataFrame({"row": rows, "column": columns}).to_struct().is_first_distinct()
        _refuse_first(pairs, repeated.to_numpy(), "after another value for that index; keep one")
    matrix.eliminate_zeros()
    return SparseFeatures(indices, matrix)


def _refuse_first(tokens: pl.DataFrame, faulty: Bools, complaint: str) -> None:
    if faulty.any():
        line, token = tokens.select("line", "token").row(int(faulty.argmax()))
        raise ProblemError(
            Code.INVALID_FILE, f"Line {line} has {quoted(token)} {complaint}.", line=line
        )


LIBSVM = FileFormat("libsvm", _recognises, _read)
