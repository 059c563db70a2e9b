"""Results as pandas and Polars frames. Each library is imported only when it is asked for."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from svmd.results._base import Label

if TYPE_CHECKING:
    import pandas
    import polars

_POLARS_TYPES = {bool: "Boolean", int: "Int64", float: "Float64", str: "String", object: "Object"}


@dataclass(frozen=True)
class FrameColumn:
    name: str
    values: Sequence[Any]
    possible: Sequence[Any] = ()
    """Other values that the column could hold, so that its type does not depend on the rows."""

    def value_type(self) -> type:
        """The one of bool, int, float and str that holds every value exactly, or else object."""
        values = [value for value in (*self.values, *self.possible) if value is not None]
        types = set(map(type, values))
        if types in ({bool}, {str}):
            return types.pop()
        largest = max((abs(value) for value in values if type(value) is int), default=0)
        if types == {int} and largest < 2**63:
            return int
        return float if types <= {int, float} and largest <= 2**53 else object


class Tabular(ABC):
    @abstractmethod
    def _columns(self) -> list[FrameColumn]: ...

    def to_pandas(self) -> "pandas.DataFrame":
        """Return this result as a pandas frame."""
        pd = _library("pandas")
        columns = _by_name(self._columns())
        frame: pandas.DataFrame = pd.DataFrame(
            {name: pd.Series(c.values, dtype=_pandas_type(c)) for name, c in columns.items()}
        )
        return frame

    def to_polars(self) -> "polars.DataFrame":
        """Return this result as a Polars frame."""
        pl = _library("polars")
        frame: polars.DataFrame = pl.DataFrame(
            [
                pl.Series(name, column.values, getattr(pl, _POLARS_TYPES[column.value_type()]))
                for name, column in _by_name(self._columns()).items()
            ]
        )
        return frame


def label_text(label: Label) -> str:
    """A class as the server spells it in the name of a CSV column."""
    return str(label).lower() if isinstance(label, bool) else str(label)


def record_columns(records: Iterable[dict[str, Any]]) -> list[FrameColumn]:
    """A column for each key that any record has."""
    records = list(records)
    names = dict.fromkeys(name for record in records for name in record)
    return [FrameColumn(name, [record.get(name) for record in records]) for name in names]


def _by_name(columns: list[FrameColumn]) -> dict[str, FrameColumn]:
    """A name that is already taken gets a trailing underscore, so that no column is lost."""
    named: dict[str, FrameColumn] = {}
    for column in columns:
        name = column.name
        while name in named:
            name += "_"
        named[name] = column
    return named


def _pandas_type(column: FrameColumn) -> type | str:
    value_type = column.value_type()
    if value_type in (bool, int) and None in column.values:
        # NumPy's types have no missing value, and long ids would lose digits as floats.
        return "boolean" if value_type is bool else "Int64"
    return value_type


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        message = f"`to_{name}()` needs {name}; run `pip install {name}`."
        raise ModuleNotFoundError(message, name=name) from None
