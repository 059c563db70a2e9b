"""NumPy's .npy: one array of two dimensions. Pickled objects are never loaded."""

import io
import tokenize
from typing import Any

import numpy as np
import polars as pl
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.readers.file_format import Contents, FileFormat, no_rows
from svmd_core.readers.grid_table import type_grid
from svmd_core.readers.source import Source
from svmd_core.readers.typed_columns import as_floats, type_columns, type_series
from svmd_core.tables.grid import Grid


def _read(source: Source) -> Contents:
    array = _load(source)
    width = array.shape[1]
    names = source.settle_names(source.names_without_header(width))
    if array.dtype.kind == "U":
        grid = Grid.of_rows(pl.Series(array.ravel()), width)
        return type_grid(grid, range(width), names, source.given_decimals, source, {})
    numbers = None
    if array.dtype.kind != "b":
        numbers = as_floats(pl.Series(array.ravel())).reshape(array.shape), np.full(width, True)
    return type_columns(
        names,
        lambda at, rules: type_series(names[at], pl.Series(array[:, at].copy()), rules),
        source,
        numbers,
    )


def _load(source: Source) -> NDArray[Any]:
    """The header is checked first, since NumPy would allocate whatever it claims."""
    file = io.BytesIO(source.data)
    try:
        is_first = npy_format.read_magic(file) == (1, 0)
        read = npy_format.read_array_header_1_0 if is_first else npy_format.read_array_header_2_0
        shape, by_column, dtype = read(file)
        if (
            len(shape) != 2
            or dtype.kind not in "biufU"
            or (dtype.kind == "f" and dtype.itemsize > 8)
        ):
            kind = "pickled objects" if dtype.hasobject else f"{dtype} in the shape {shape}"
            raise ProblemError(
                Code.INVALID_FILE,
                f"The array holds {kind}; save numbers, booleans or text in two dimensions, with "
                "one row for each sample.",
            )
        if min(shape) < 1:
            raise no_rows()
        source.check_size(*shape)
        values = np.frombuffer(source.data, dtype, shape[0] * shape[1], file.tell())
    except (ValueError, SyntaxError, tokenize.TokenError) as error:
        raise ProblemError(
            Code.INVALID_FILE,
            f"The npy file is damaged ({quoted(str(error))}); send the whole file again.",
        ) from error
    array = values.reshape(shape, order="F" if by_column else "C")
    return array.astype(np.float32 if dtype.char == "e" else dtype.newbyteorder("="), copy=False)


NPY = FileFormat("npy", lambda data: data.startswith(npy_format.MAGIC_PREFIX), _read, is_text=False)
