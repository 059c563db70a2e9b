"""The one feature of a request with a precomputed kernel, checked against its table."""

from dataclasses import replace

import numpy as np

from solver.arrays import Ints
from svmd_core.encoding.precomputed import PrecomputedEncoder
from svmd_core.encoding.table_encoder import TableEncoder
from svmd_core.errors import Code, ProblemError, RowError, listed, numbering_rows, quoted
from svmd_core.limits import Limits
from svmd_core.notices import Notice
from svmd_core.pipeline.features import choose_features
from svmd_core.pipeline.request import FitRequest
from svmd_core.tables.table import Table
from svmd_core.tables.vectors import WIDEST, gather_vector

LIBSVM_FEATURE = "kernel"
"""The name of the vector that LIBSVM's numbered values become."""

_LARGEST_ASYMMETRY = 1e-4
"""Relative to the largest value. A symmetric kernel computed in float32 stays far below this."""
_TILE = 512


def plan_kernel_values(
    request: FitRequest, table: Table, rows: Ints, reserved: set[str], limits: Limits
) -> tuple[Table, TableEncoder, list[Notice]]:
    """The table with its kernel values as one vector, and an encoder for its training `rows`."""
    _require_no_preprocessing(request)
    indices, is_libsvm = np.arange(table.n_rows), table.sparse is not None
    if table.sparse is not None:
        width = min(int(table.sparse.indices.max(initial=0)), WIDEST)
        indices = _serial_numbers(table, width) - 1
        table = gather_vector(table, LIBSVM_FEATURE, width)
    schema, warnings = choose_features(request, table, rows, reserved)
    feature = schema.sole_vector
    if feature is None:
        raise ProblemError(
            Code.INVALID_REQUEST,
            "A precomputed kernel takes one feature, a vector of kernel values, and not "
            f"{listed(schema.names)}; name that vector alone in `features`.",
        )
    if feature.width != table.n_rows and not is_libsvm:
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"The vectors in {quoted(feature.name)} have {feature.width} numbers and the dataset "
            f"has {table.n_rows} rows; give each row its kernel value against every row, in order.",
            column=feature.name,
        )
    features = (feature.model_copy(update={"encoder": PrecomputedEncoder.type}),)
    encoder = PrecomputedEncoder(features, indices)
    whole = TableEncoder(replace(schema, features=features), (encoder,))
    whole.check_limits(len(rows), "none", limits)
    _require_symmetry(encoder, table, rows)
    return table, whole, warnings


def _require_no_preprocessing(request: FitRequest) -> None:
    given = request.preprocess.model_dump(exclude_defaults=True, exclude={"scale_target"})
    if fields := [name for name, value in given.items() if (name, value) != ("scale", "none")]:
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"`preprocess.{fields[0]}` would change the values of a precomputed kernel; remove it.",
        )


def _serial_numbers(table: Table, width: int) -> Ints:
    """In LIBSVM's form, 0:i says that the values against this row are at the index i."""
    column = table.find("0")
    assert column is not None
    numbers = column.values
    if (wrong := (numbers < 1) | (numbers > width) | (numbers % 1 != 0)).any():
        complaint = (
            f"lacks its serial number; for a precomputed kernel, write 0:i after the label, with "
            f"i from 1 to {width}, and then the row's kernel values."
        )
        raise RowError.at(Code.INVALID_VALUE, wrong.argmax(), None, complaint)
    return numbers.astype(np.int64)


def _require_symmetry(encoder: PrecomputedEncoder, table: Table, rows: Ints) -> None:
    """An asymmetric matrix usually means that the rows were reordered, and the vectors not."""
    values = encoder.read(table, [])[rows]
    with numbering_rows(rows):
        matrix = encoder.fit(values, np.ones(len(rows)), "none").encode(values)
    tolerance = _LARGEST_ASYMMETRY * max(matrix.max(), -matrix.min())
    # In tiles, since reading a large matrix down its columns is slow.
    for top in range(0, len(rows), _TILE):
        for left in range(top, len(rows), _TILE):
            down, across = slice(top, top + _TILE), slice(left, left + _TILE)
            halved = matrix[down, across] / 2 - matrix[across, down].T / 2
            if len(found := np.argwhere(np.abs(halved) > tolerance / 2)):
                i, j = found[0] + (top, left)
                complaint = (
                    f"has the kernel value {matrix[i, j]:.6g} against row {rows[j]}, which has "
                    f"{matrix[j, i]:.6g} against it; give a symmetric matrix, with its rows and "
                    "its columns in the same order."
                )
                raise RowError.at(Code.INVALID_VALUE, rows[i], encoder.features[0].name, complaint)
