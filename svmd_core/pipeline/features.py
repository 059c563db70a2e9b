"""Choosing the columns to train on."""

import re

import numpy as np

from solver.arrays import Ints
from svmd_core.encoding.registry import describe_feature
from svmd_core.encoding.schema import Feature, InputSchema
from svmd_core.errors import Code, ProblemError, listed, quoted
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.pipeline import free_text
from svmd_core.pipeline.request import FitRequest
from svmd_core.tables.names import require_distinct
from svmd_core.tables.table import LIBSVM_LABEL, Column, Table
from svmd_core.tables.vectors import require_single_values

_ID_NAME = re.compile(r"(?:^|[\W_])(?i:id)$|[a-z0-9](?:Id|ID)$")
_RUN_TOGETHER_ID = re.compile(r"[a-z]{4,}(?<!pa)(?<!val)(?<!ac)id", re.IGNORECASE)
"""Such as PASSENGERID. It may be an ordinary word, so the values must also be consecutive."""
_INDEX_NAME = re.compile(r"Unnamed: 0(?:\.\d+)?|__index_level_0__")
"""What pandas calls its index, once it has been through a file."""
_REMEDY = "so it is left out; list it in `features` to use it"
_SIZEABLE_ROWS = 20


def require_column(table: Table, name: str, field: str) -> Column:
    column = table.find(name)
    if column is None:
        raise _unknown_columns(table, [name], field)
    if field != "features":
        require_single_values(column, field)
    return column


def require_names(request: FitRequest, table: Table) -> None:
    known, encode = set(table.names), request.preprocess.encode
    named = {"features": request.features, "exclude": request.exclude, "preprocess.encode": encode}
    for field, given in named.items():
        if unknown := [name for name in given or () if name not in known]:
            raise _unknown_columns(table, unknown, field)


def choose_features(
    request: FitRequest, table: Table, rows: Ints, reserved: set[str]
) -> tuple[InputSchema, list[Notice]]:
    """The schema of the training `rows`. `reserved` columns, like the target, are left out."""
    known = set(table.names)
    encode = request.preprocess.encode or {}
    require_names(request, table)
    if table.sparse is not None:
        reserved = reserved | {LIBSVM_LABEL}
        if encode:
            raise ProblemError(
                Code.INVALID_REQUEST,
                "`preprocess.encode` does not apply to LIBSVM data; remove it.",
            )
    if clash := [name for name in encode if name in reserved or name in (request.exclude or ())]:
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"`preprocess.encode` names {listed(clash)}, which is excluded or is the target, "
            "weight, fold or group; remove it.",
            column=clash[0],
        )

    warnings: list[Notice] = []
    if request.features is not None:
        require_distinct(request.features)
        names = list(dict.fromkeys([*request.features, *encode]))
        if clash := [name for name in names if name in reserved]:
            raise ProblemError(
                Code.INVALID_REQUEST,
                f"`features` lists {listed(clash)}, the target, weight, fold or group; remove it.",
                column=clash[0],
            )
        warnings += free_text.one_hot_coded(table, rows, set(names) - encode.keys())
    else:
        left_out, texts = reserved | set(request.exclude or ()), list[Column]()
        for column in table.columns:
            undecided = column.name not in left_out and column.name not in encode
            if undecided and (reason := _why_useless(column.among(rows), table)):
                left_out.add(column.name)
                warnings.append(reason)
                if reason.code == WarningCode.TEXT_COLUMN:
                    texts.append(column.among(rows))
        kept = [column for column in table.columns if column.name not in left_out]
        counters = [column for column in kept if column.name not in encode and column.counts_rows]
        # With nothing else to train on, a counter is the quantity that was meant.
        for column in counters if len(counters) < len(kept) else ():
            left_out.add(column.name)
            message = f"Column {quoted(column.name)} only counts the rows, {_REMEDY}."
            warnings.append(notice(WarningCode.ID_COLUMN, message))
        names = [name for name in table.names if name not in left_out]
        if texts and not names:
            chosen = free_text.worth_encoding(texts)
            names = [column.name for column in chosen]
            encode = dict.fromkeys(names, free_text.AS_TEXT)
            withdrawn = list(map(free_text.left_out, chosen))
            warnings = [warning for warning in warnings if warning not in withdrawn]
    if not names:
        raise ProblemError(
            Code.NO_FEATURES,
            "No column is left to train on, apart from the target, weights and ids; "
            "add one, or name one in `features`.",
        )

    if table.sparse is not None:
        features = [Feature(name=name, type="number") for name in names]
    else:
        features = [
            describe_feature(require_column(table, name, "features"), rows, encode.get(name))
            for name in names
        ]
    for name, options in encode.items():
        warnings += free_text.useless_words(require_column(table, name, "features"), rows, options)
    schema = InputSchema(tuple(features), table.sparse is not None, frozenset(known - set(names)))
    return schema, warnings


def is_row_id(column: Column, table: Table) -> bool:
    named_like_id = _ID_NAME.search(column.name) or _is_index(column, table)
    ends_in_id = column.type == "number" and _RUN_TOGETHER_ID.fullmatch(column.name)
    if column.type in ("datetime", "vector") or not (named_like_id or ends_in_id):
        return False
    values, n_present = column.distinct, column.n_rows - column.n_missing
    counts = ends_in_id and len(values) >= _SIZEABLE_ROWS and values[-1] - len(values) < values[0]
    unique_and_whole = len(values) == n_present > 1 and (values == np.round(values)).all()
    return bool(unique_and_whole and (named_like_id or counts))


def is_repeated_id(column: Column) -> bool:
    """Such as a patient's number, in a table where a few of them have several rows."""
    if column.type != "number" or not _ID_NAME.search(column.name):
        return False
    values = column.distinct
    return len(values) > max(_SIZEABLE_ROWS, column.n_rows / 2) and not (values % 1).any()


def _why_useless(column: Column, table: Table) -> Notice | None:
    if is_row_id(column, table):
        message = f"Column {quoted(column.name)} looks like a row id, {_REMEDY}."
        return notice(WarningCode.ID_COLUMN, message)
    return free_text.left_out(column) if free_text.is_free_text(column) else None


def _is_index(column: Column, table: Table) -> bool:
    """pandas and R write their row labels first, as the only column without a name."""
    if column.name != "c1":
        return _INDEX_NAME.fullmatch(column.name) is not None
    first_two = [other.name for other in table.columns[:2]]
    return first_two[0] == "c1" and first_two[-1] not in ("c1", "c2")


def _unknown_columns(table: Table, names: list[str], field: str) -> ProblemError:
    return ProblemError(
        Code.UNKNOWN_COLUMN,
        f"`{field}` names {listed(names)}, which the dataset lacks; "
        f"use one of {listed(table.names, most=20)}.",
        column=names[0],
    )
