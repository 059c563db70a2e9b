"""LIBSVM text: `label index:value index:value … # comment`, parsed a column at a time."""

import re

import numpy as np
import polars as pl

from solver.arrays import Bools, csr_array
from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.limits import check_size
from svmd_core.readers.file_format import Contents, FileFormat, no_rows
from svmd_core.readers.source import Source
from svmd_core.tables.column_types import type_text
from svmd_core.tables.numbers import Decimals, parse_plain
from svmd_core.tables.table import LIBSVM_LABEL, SparseFeatures, Table

_LINE_WITH_A_PAIR = re.compile(r"^[ \t]*[-+.\deE]+[ \t]+(?:qid|-?\d+):", re.MULTILINE)
_FIRST_LINE = re.compile(r"(?:\s*+#.*\n)*+\s*+[-+.\deE]+(?:[ \t]+(?:qid|-?\d+):|[ \t]*[#\n])")
_PAIRS_AFTER_ANY_LABEL = re.compile(r"\s*\S+(?:[ \t]+\d+:[-+.\deE]+){2,}[ \t]*(?:[#\n]|$)")
"""Text labels, several labels or none: better refused than read as a table of odd categories."""
_SAMPLE_BYTES = 2**16
_INDEX_LIMIT = 10**18


def _recognises(data: bytes) -> bool:
    sample = data[:_SAMPLE_BYTES].decode(errors="ignore")
    if _PAIRS_AFTER_ANY_LABEL.match(sample):
        return True
    return bool(_FIRST_LINE.match(sample) and _LINE_WITH_A_PAIR.search(sample))


def _read(source: Source) -> Contents:
    source.settle_names([LIBSVM_LABEL])
    check_size(source.count("\n"), 1, source.limits)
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
    if lines.is_empty():
        raise no_rows()
    source.check_size(lines.height, 1)

    labels = lines.with_columns(pl.col("token").list.first())
    unreadable = np.isnan(parse_plain(labels["token"]))
    remedy = "start each line with one number, or pass format=csv if this is a table"
    _refuse_first(labels, unreadable, f"as its LIBSVM label; {remedy}")
    rules = source.rules(LIBSVM_LABEL, Decimals())
    label, warnings = type_text(LIBSVM_LABEL, labels["token"], rules)
    table = Table(lines.height, (label,), _features(lines))
    return Contents(table, warnings)


def _features(lines: pl.DataFrame) -> SparseFeatures:
    pairs = (
        lines.with_row_index("row")
        .with_columns(pl.col("token").list.slice(1))
        .explode("token", empty_as_null=False)
    )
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
