"""From tensors to a version's inputs."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from service.v2.schemas import TensorMetadata
from service.v2.tensors import Cells, Tensor
from solver.arrays import Floats
from svmd_core.encoding.schema import InputSchema
from svmd_core.encoding.table_encoder import Inputs, TableEncoder
from svmd_core.errors import Code, ProblemError, listed, quoted
from svmd_core.tables.cells import NUMBER_TYPES, Notation, column_from_json
from svmd_core.tables.names import require_distinct
from svmd_core.tables.table import Column, ColumnType, Table
from svmd_core.tables.vectors import vector_column, wrong_length

_DATATYPE_OF_COLUMN = {
    "number": "FP64",
    "boolean": "BOOL",
    "category": "BYTES",
    "datetime": "BYTES",
    "vector": "FP64",
}


def describe_inputs(schema: InputSchema) -> list[TensorMetadata]:
    if schema.all_numbers:
        return [TensorMetadata(name="input", datatype="FP64", shape=[-1, len(schema.features)])]
    return [
        TensorMetadata(
            name=feature.name,
            datatype=_DATATYPE_OF_COLUMN[feature.type],
            shape=[-1, feature.width] if feature.width else [-1],
        )
        for feature in schema.features
    ]


def read_inputs(encoder: TableEncoder, tensors: Sequence[Tensor]) -> Inputs:
    """Read one [rows, features] tensor of any name, or one tensor per column, by name."""
    first = tensors[0]
    if len(tensors) == 1 and (vector := encoder.schema.sole_vector):
        return _read_by_name(encoder, [replace(first, name=vector.name)])
    if len(tensors) > 1 or (first.name in encoder.schema.positions and _is_column(first)):
        return _read_by_name(encoder, tensors)
    return _read_matrix(encoder, first)


def _is_column(tensor: Tensor) -> bool:
    return tensor.shape[1:] in ([], [1])


def _read_matrix(encoder: TableEncoder, tensor: Tensor) -> Inputs:
    schema, width = encoder.schema, len(encoder.schema.features)
    if vectors := [feature.name for feature in schema.features if feature.width]:
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"The feature {listed(vectors)} is a vector; send one tensor for each of "
            f"{listed(schema.names)}, by name.",
        )
    if (tensor.shape[1:] or [1]) != [width]:
        raise ProblemError(
            Code.INVALID_ROW,
            f"Input {quoted(tensor.name)} has the shape {tensor.shape}; send [rows, {width}] for "
            f"the features {listed(schema.names)}, or one tensor for each, by name.",
        )
    numbers = _as_numbers(tensor.cells) if schema.all_numbers else None
    if numbers is None:
        columns = tuple(
            _column(feature.name, feature.type, tensor.cells[at::width])
            for at, feature in enumerate(schema.features)
        )
        return encoder.read(Table(tensor.shape[0], columns))
    return encoder.read_numbers(numbers.reshape(-1, width))


def _read_by_name(encoder: TableEncoder, tensors: Sequence[Tensor]) -> Inputs:
    names, n_rows = [tensor.name for tensor in tensors], tensors[0].shape[0]
    require_distinct(names)
    schema, columns = encoder.schema, []
    for tensor in tensors:
        position = schema.positions.get(tensor.name)
        if position is not None and (width := schema.features[position].width):
            columns.append(_vectors(tensor, n_rows, width))
            continue
        if tensor.shape[0] != n_rows or (
            tensor.name not in schema.other_columns and not _is_column(tensor)
        ):
            raise ProblemError(
                Code.INVALID_REQUEST,
                f"Input {quoted(tensor.name)} has the shape {tensor.shape}; each of several "
                f"inputs is one column, so send [{n_rows}] or [{n_rows}, 1].",
            )
        if position is not None:
            columns.append(_column(tensor.name, schema.features[position].type, tensor.cells))
        elif schema.uses(tensor.name):
            columns.append(_column(tensor.name, "number", tensor.cells))
    table = Table(n_rows, tuple(columns))
    schema.require_features(table)
    return encoder.read_matched(table, schema.unknown_columns(names))


def _vectors(tensor: Tensor, n_rows: int, width: int) -> Column:
    """A row that is all NaN or null is a missing vector."""
    name, cells = tensor.name, tensor.cells
    if tensor.shape[0] != n_rows:
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"Input {quoted(name)} has the shape {tensor.shape}; send [{n_rows}, {width}].",
        )
    if tensor.datatype == "BYTES" and _is_column(tensor):
        return column_from_json(name, list(cells), "vector", Notation(width=width))
    if (length := math.prod(tensor.shape[1:])) != width:
        raise wrong_length(0, name, length, width)
    if (numbers := _as_numbers(cells)) is None:
        plain = cells if isinstance(cells, list) else list(map(_as_json, cells.tolist()))
        rows = [plain[start : start + width] for start in range(0, len(plain), width)]
        return column_from_json(name, rows, "vector", Notation(width=width))
    matrix = numbers.reshape(-1, width)
    present = np.asarray(~np.isnan(matrix).all(axis=1))
    lengths = np.full(np.count_nonzero(present), width)
    return vector_column(name, present, lengths, matrix[present].ravel(), width)


def _column(name: str, type_: ColumnType, cells: Cells) -> Column:
    if type_ == "number" and (values := _as_numbers(cells)) is not None:
        return Column(name, "number", values)
    if type_ == "boolean" and (values := _as_flags(cells)) is not None:
        return Column(name, "boolean", values)
    if isinstance(cells, np.ndarray):
        cells = [_as_json(cell) for cell in cells.tolist()]
    # Dates stay text for the schema, which knows their order.
    return column_from_json(name, cells, "category" if type_ == "datetime" else type_)


def _as_numbers(cells: Cells) -> Floats | None:
    """The cells in one step if all are finite numbers or missing; None if any needs parsing."""
    if isinstance(cells, list):
        return np.array(cells, np.float64) if NUMBER_TYPES.issuperset(map(type, cells)) else None
    if cells.dtype == np.bool_ or np.isinf(cells).any():
        return None
    # Random bytes may spell a signalling NaN, which NumPy would warn of.
    with np.errstate(invalid="ignore"):
        return np.array(cells, np.float64)


def _as_flags(cells: Cells) -> Floats | None:
    if isinstance(cells, list):
        plain = set(map(type, cells)) <= {bool, type(None)}
    else:
        plain = cells.dtype == np.bool_
    return np.array(cells, dtype=np.float64) if plain else None


def _as_json(cell: float) -> float | str | None:
    """NaN stands for the null that binary tensors lack. Infinity, as text, is refused."""
    if math.isfinite(cell):
        return cell
    return None if math.isnan(cell) else str(cell)
