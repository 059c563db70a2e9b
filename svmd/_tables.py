"""From rows, columns, arrays, matrices and frames in memory to the rows of a JSON body.

NumPy, pandas and Polars are never imported: a caller who has their objects has loaded them.
"""

import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any, Protocol, TypeAlias
from uuid import UUID

from svmd._errors import SvmdError
from svmd._sparse import SparseRows, is_sparse
from svmd.results import Version


class ArrayOrFrame(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...


Rows: TypeAlias = Iterable[Mapping[Any, Any] | Sequence[Any]] | Mapping[Any, Any] | ArrayOrFrame
OneRow: TypeAlias = Any
"""A mapping, a list, an array, a pandas series or a frame of one row."""
PlainRow: TypeAlias = dict[str, Any] | list[Any]


@dataclass(frozen=True)
class Table:
    rows: Sequence[Any]
    columns: list[str] | None = None
    categorical: Sequence[str] = ()
    """The columns that a frame declares to be categories, whatever their values look like."""

    def plain_rows(self, start: int = 0, stop: int | None = None) -> list[PlainRow]:
        return [self._plain_row(n, row) for n, row in enumerate(self.rows[start:stop], start)]

    @property
    def is_bare_matrix(self) -> bool:
        """Whether it is a sparse matrix whose columns have no names."""
        return isinstance(self.rows, SparseRows) and self.columns is None

    def for_version(self, version: Version) -> "Table":
        """For a sparse version, a bare matrix has indices from 1, or from 0 if the version has."""
        if not (isinstance(self.rows, SparseRows) and self.is_bare_matrix and version.sparse):
            return self
        has_zero = any(feature.name == "0" for feature in version.features)
        return Table(SparseRows(self.rows.matrix, 0 if has_zero else 1))

    def _plain_row(self, number: int, row: Any) -> PlainRow:
        if isinstance(row, Mapping):
            return {str(name): _plain(cell, number, name) for name, cell in row.items()}
        if not _is_vector(row):
            raise SvmdError(
                f"Row {number} is a single {type(row).__name__}; give a list of rows, "
                "each a dict or a list, or an array with two dimensions."
            )
        names = self.columns if self.columns and len(self.columns) == len(row) else range(len(row))
        return [_plain(cell, number, name) for cell, name in zip(row, names, strict=True)]


def table_of(data: Any, columns: Iterable[object] | None) -> Table:
    """`columns` names the values of rows that do not name their own."""
    if isinstance(data, _loaded("polars", "LazyFrame")):
        data = data.collect()
    # A Series indexed by names, such as `frame.iloc[0]`, is one row.
    if isinstance(data, _loaded("pandas", "Series")) and data.index.inferred_type == "string":
        data = [data.to_dict()]
    if isinstance(data, _loaded("pandas", "DataFrame")):
        table = _of_pandas(data)
    elif isinstance(data, _loaded("polars", "DataFrame")):
        table = _of_polars(data)
    elif isinstance(data, _loaded("numpy", "ndarray")):
        table = _of_array(data)
    elif is_sparse(data):
        table = Table(SparseRows.of(data))
    elif isinstance(data, Mapping):
        table = _of_columns(data) if any(map(_is_column, data.values())) else Table([data])
    elif isinstance(data, Iterable) and not isinstance(data, bytes):
        table = Table(list(data))
    else:
        raise SvmdError(
            f"A {type(data).__name__} has no rows; give a file, dicts, lists, an array or a frame."
        )
    if _are_texts(table.rows):
        table = Table([[text] for text in table.rows])
    if columns is None:
        return table
    if table.columns is not None:
        raise SvmdError("The data names its own columns; leave out `columns`.")
    return Table(table.rows, _names(columns))


def plain_labels(labels: Iterable[Any], n_rows: int) -> list[Any]:
    cells = [_plain(label, row, "label") for row, label in enumerate(labels)]
    if len(cells) != n_rows:
        raise SvmdError(f"There are {len(cells)} labels for {n_rows} rows; give one for each.")
    return cells


def one_row(row: OneRow | None) -> PlainRow | None:
    """As plain values, with their names if the row has any."""
    if row is None:
        return None
    if isinstance(row, _loaded("pandas", "Series")):
        row = row.to_dict()
    table = table_of(row if len(getattr(row, "shape", ())) == 2 else [row], None)
    if len(table.rows) != 1:
        raise SvmdError(f"`reference` has {len(table.rows)} rows; give just one.")
    (cells,) = table.plain_rows()
    return cells if table.columns is None else dict(zip(table.columns, cells, strict=True))


def _of_pandas(frame: Any) -> Table:
    names = _names(frame.columns)
    kinds = zip(names, frame.dtypes, strict=True)
    categorical = [name for name, dtype in kinds if dtype.name == "category"]
    # Convert to objects first. Otherwise integer columns become floats, and long ids lose digits.
    return Table(frame.astype(object).to_numpy().tolist(), names, categorical)


def _of_polars(frame: Any) -> Table:
    polars = sys.modules["polars"]
    kinds = polars.Categorical, polars.Enum
    categorical = [name for name, dtype in frame.schema.items() if dtype in kinds]
    return Table(frame.rows(), frame.columns, categorical)


def _of_array(array: Any) -> Table:
    if array.dtype.names:
        return _of_columns({name: array[name] for name in array.dtype.names})
    return Table(_in_python(array.reshape(array.shape or 1)))


def _of_columns(columns: Mapping[Any, Any]) -> Table:
    lengths = {name: len(cells) if _is_column(cells) else None for name, cells in columns.items()}
    first, length = next((name, n) for name, n in lengths.items() if n is not None)
    for name in columns:
        if lengths[name] != length:
            raise SvmdError(
                f"The columns {first!r} and {name!r} differ in length; give each as a list with "
                "a value for every row."
            )
    return Table(list(zip(*columns.values(), strict=True)), _names(columns))


def _plain(cell: Any, row: int, column: object) -> Any:
    """Convert a cell for JSON: a date to ISO-8601 text, a duration or a time of day to seconds."""
    match cell:
        case float():
            if math.isinf(cell):
                raise SvmdError(
                    f"Row {row}, column {column!r} is infinite; give a finite number, or None."
                )
            return None if math.isnan(cell) else cell
        case None | str() | int():
            return cell
        case _ if _is_missing(cell):
            return None
        case date():
            return cell.isoformat()
        case timedelta():
            return cell.total_seconds()
        case time():
            return 3600 * cell.hour + 60 * cell.minute + cell.second + cell.microsecond / 1e6
        case Decimal():
            whole = cell.is_finite() and cell == cell.to_integral_value()
            return int(cell) if whole else _plain(float(cell), row, column)
        case Enum():
            return _plain(cell.value, row, column)
    if isinstance(cell, _loaded("numpy", "generic")):
        return _plain(_in_python(cell), row, column)
    if isinstance(cell, (UUID, _loaded("pandas", "Interval"), _loaded("pandas", "Period"))):
        return str(cell)
    if getattr(cell, "shape", None) == () and hasattr(cell, "tolist"):  # A tensor's element.
        return _plain(cell.tolist(), row, column)
    if _is_vector(cell):
        return _plain_vector(cell, row, column)
    raise SvmdError(
        f"A {type(cell).__name__} cannot be sent (row {row}, column {column!r}); "
        "give a number, text, a boolean, a date, a list of numbers or None."
    )


def _plain_vector(cells: Any, row: int, column: object) -> list[Any]:
    numbers = cells.tolist() if hasattr(cells, "tolist") else list(cells)
    # Checked as a whole where possible, since a call for each number would take most of the time.
    if set(map(type, numbers)) <= {float} and math.isfinite(sum(numbers)):
        return list(numbers)
    return [_plain(cell, row, column) for cell in cells]


def _in_python(values: Any) -> Any:
    """Convert a NumPy array to lists, or a NumPy scalar to a Python value."""
    # Times are cast to microseconds, since `tolist` turns nanoseconds into integers.
    dtype = {"M": "datetime64[us]", "m": "timedelta64[us]", "f": "float64"}.get(values.dtype.kind)
    return (values.astype(dtype) if dtype else values).tolist()


def _is_missing(cell: object) -> bool:
    markers = ("pandas", "NA"), ("pandas", "NaT"), ("numpy.ma", "masked")
    return any(cell is _loaded(*marker) for marker in markers)


def _are_texts(rows: Sequence[Any]) -> bool:
    """Whether each row is one bare text or a gap, as scikit-learn's vectorisers take them."""
    return (
        isinstance(rows, list)
        and all(isinstance(row, str) or _is_gap(row) for row in rows)
        and any(isinstance(row, str) for row in rows)
    )


def _is_gap(cell: object) -> bool:
    return cell is None or (isinstance(cell, float) and math.isnan(cell)) or _is_missing(cell)


def _is_vector(value: object) -> bool:
    if isinstance(value, Sequence):
        return not isinstance(value, str | bytes)
    return len(getattr(value, "shape", ())) == 1


def _is_column(value: object) -> bool:
    """An array with two dimensions is a column of vectors."""
    return _is_vector(value) or len(getattr(value, "shape", ())) == 2


def _names(columns: Iterable[object]) -> list[str]:
    return [str(name) for name in columns]


def _loaded(module: str, name: str) -> Any:
    """Return a name from a library if that is loaded, else (), which `isinstance` never matches."""
    return getattr(sys.modules.get(module), name, ())
