"""What is measured of a row, for each kind of column encoder."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from solver.arrays import Floats, Ints, Sparse
from svmd_core.drift.histograms import Histogram, Levels, Quantiles, Shares
from svmd_core.encoding.calendar import CalendarEncoder
from svmd_core.encoding.interface import ColumnEncoder
from svmd_core.encoding.number import NumberEncoder
from svmd_core.encoding.one_hot import OneHotEncoder
from svmd_core.encoding.precomputed import PrecomputedEncoder
from svmd_core.encoding.sparse import SparseEncoder
from svmd_core.encoding.text import TextEncoder, Texts
from svmd_core.encoding.vector import VectorEncoder, VectorRows
from svmd_core.errors import quoted
from svmd_core.tables.dates import FIRST_SECOND, LAST_SECOND, iso_text

Encoder = TypeVar("Encoder", bound=ColumnEncoder[Any])

_MOST_NUMBERS, _MOST_INDICES, _MOST_TERMS = 8192, 2048, 200
_CELLS_PER_CHARACTER = 20


@dataclass(frozen=True, eq=False)
class Gauge(ABC, Generic[Encoder]):
    """Turns what an encoder has read into columns of numbers, each about one feature."""

    WIDEST: ClassVar[int] = _MOST_NUMBERS
    cells_per_call: ClassVar[int] = 100
    """What measuring a batch costs however few rows it has."""

    encoder: Encoder
    chosen: Ints
    """Where there is too much to watch: the columns, indices or terms that are."""

    @classmethod
    def choose(cls, encoder: Encoder, values: Any) -> Ints:
        return np.arange(0)

    @property
    def n_choices(self) -> int:
        return 0

    @property
    def width(self) -> int:
        return 1

    @abstractmethod
    def measure(self, values: Any) -> Floats:
        """`width` columns, with NaN for a gap."""

    def cost(self, measured: Floats) -> int:
        """Of measuring and counting these rows, in cells."""
        return self.cells_per_call + measured.size

    def histogram(self, edges: Floats) -> Histogram:
        return Quantiles(edges)

    @property
    def owners(self) -> Ints:
        """Each column's feature among the encoder's."""
        return np.zeros(self.width, np.int64)

    @property
    def n_rivals(self) -> Ints:
        """For each column, among how many its feature's chance of a false alarm is divided."""
        return np.full(self.width, self.width)

    def subject(self, column: int) -> str:
        return "The value"

    def shown(self, column: int, value: float) -> str:
        return shown_number(value)

    def sentence(self, histogram: Histogram, shares: Shares, column: int) -> str:
        """What changed most in a column."""
        which = int(shares.differences[:, column].argmax())
        condition = histogram.condition(which, column, lambda value: self.shown(column, value))
        before, after = shares.before[which, column], shares.after[which, column]
        return change(f"{self.subject(column)} {condition}", before, after)


def change(statement: str, before: float, after: float) -> str:
    return f"{statement} in {after:.0%} of the rows, where {before:.0%} were expected."


class NumberGauge(Gauge[NumberEncoder]):
    @classmethod
    def choose(cls, encoder: NumberEncoder, values: Floats) -> Ints:
        return _evenly(len(encoder.features), _MOST_NUMBERS)

    @property
    def n_choices(self) -> int:
        return len(self.encoder.features)

    @property
    def width(self) -> int:
        return len(self.chosen)

    def measure(self, values: Floats) -> Floats:
        return values if values.shape[1] == len(self.chosen) else values[:, self.chosen]

    @property
    def owners(self) -> Ints:
        return self.chosen

    @property
    def n_rivals(self) -> Ints:
        return np.ones(self.width, np.int64)

    def shown(self, column: int, value: float) -> str:
        at = int(self.chosen[column])
        if self.encoder.features[at].type == "datetime":
            return _date(value)
        return shown_number(float(self.encoder.value_of(at, value)))


class CategoryGauge(Gauge[OneHotEncoder]):
    def measure(self, values: Ints) -> Floats:
        return values.astype(np.float64)[:, np.newaxis]

    def histogram(self, edges: Floats) -> Histogram:
        return Levels(self.encoder.features[0].categories or [])


class CalendarGauge(Gauge[CalendarEncoder]):
    """The parts of a date that the model uses. Without `trend`, later dates alone are no drift."""

    cells_per_call = 1500

    @property
    def width(self) -> int:
        return len(self.encoder.parts) + self.encoder.trend

    def measure(self, values: Floats) -> Floats:
        gaps = np.isnan(values)
        columns = self.encoder.positions(np.where(gaps, 0.0, values)[:, 0])
        return np.where(gaps, np.nan, np.column_stack(columns + [values] * self.encoder.trend))

    def subject(self, column: int) -> str:
        names = {
            "hour": "hour",
            "weekday": "weekday (Monday is 0)",
            "month": "month (January is 0)",
        }
        parts = self.encoder.parts
        return f"The {names[parts[column]]}" if column < len(parts) else "The date"

    def shown(self, column: int, value: float) -> str:
        return shown_number(value) if column < len(self.encoder.parts) else _date(value)


class VectorGauge(Gauge[VectorEncoder | PrecomputedEncoder]):
    """A vector's length, and then its numbers."""

    cells_per_call = 2000

    @classmethod
    def choose(cls, encoder: VectorEncoder | PrecomputedEncoder, values: VectorRows) -> Ints:
        return _evenly(encoder.features[0].width or 0, _MOST_INDICES)

    @property
    def n_choices(self) -> int:
        return self.encoder.features[0].width or 0

    @property
    def width(self) -> int:
        return 1 + len(self.chosen)

    def measure(self, values: VectorRows) -> Floats:
        numbers = values.column.matrix(self.chosen if len(self.chosen) < self.n_choices else None)
        with np.errstate(over="ignore"):
            # Rounded, or the lengths of unit vectors would differ by how each was computed.
            lengths = np.sqrt(np.einsum("ij,ij->i", numbers, numbers)).astype(np.float32)
        lengths[np.abs(lengths - 1) < 1e-3] = 1
        measured = np.column_stack((lengths, numbers))
        measured[values.column.missing] = np.nan
        return measured

    def subject(self, column: int) -> str:
        return f"The number at index {self.chosen[column - 1]}" if column else "The vector's length"


class SparseGauge(Gauge[SparseEncoder]):
    """The indices that most rows have."""

    cells_per_call = 1500

    @classmethod
    def choose(cls, encoder: SparseEncoder, values: Sparse) -> Ints:
        n_stored = np.bincount(values.indices, minlength=encoder.width)[: len(encoder.features)]
        return _least(-n_stored.astype(np.float64), _MOST_INDICES)

    @property
    def n_choices(self) -> int:
        return len(self.encoder.features)

    @property
    def width(self) -> int:
        return len(self.chosen)

    def measure(self, values: Sparse) -> Floats:
        return _dense_columns(values, self.chosen)

    @property
    def owners(self) -> Ints:
        return self.chosen

    @property
    def n_rivals(self) -> Ints:
        return np.ones(self.width, np.int64)


class TextGauge(Gauge[TextEncoder]):
    """A text's length, and then whether it has each of the commonest terms."""

    cells_per_call = 8000

    @classmethod
    def choose(cls, encoder: TextEncoder, values: Texts) -> Ints:
        words = _least(encoder.idf[: encoder.n_words], _MOST_TERMS)
        chars = _least(encoder.idf[encoder.n_words :], _MOST_TERMS - len(words))
        return np.concatenate((words, encoder.n_words + chars))

    @property
    def n_choices(self) -> int:
        return len(self.encoder.terms)

    @property
    def width(self) -> int:
        return 1 + len(self.chosen)

    def measure(self, values: Texts) -> Floats:
        texts = values.corpus.texts
        lengths = np.array([len(texts[at]) or np.nan for at in values.positions.tolist()])
        present = _dense_columns(self.encoder.encode(values), self.chosen) != 0
        return np.column_stack((lengths, present)).astype(np.float64, copy=False)

    def cost(self, measured: Floats) -> int:
        return super().cost(measured) + _CELLS_PER_CHARACTER * int(np.nansum(measured[:, 0]))

    @cached_property
    def n_rivals(self) -> Ints:
        """The terms were chosen for being common in the reference, so all the others count too."""
        return np.array([2] + [2 * self.n_choices] * len(self.chosen))

    def subject(self, column: int) -> str:
        return "The text's length"

    def sentence(self, histogram: Histogram, shares: Shares, column: int) -> str:
        if not column:
            return super().sentence(histogram, shares, column)
        absent = shares.differences[:, column].argmax(), column
        statement = f"The text has {quoted(self.encoder.terms[self.chosen[column - 1]])}"
        return change(statement, 1 - shares.before[absent], 1 - shares.after[absent])


_GAUGES: dict[type[ColumnEncoder[Any]], type[Gauge[Any]]] = {
    NumberEncoder: NumberGauge,
    OneHotEncoder: CategoryGauge,
    CalendarEncoder: CalendarGauge,
    VectorEncoder: VectorGauge,
    PrecomputedEncoder: VectorGauge,
    SparseEncoder: SparseGauge,
    TextEncoder: TextGauge,
}


def gauge_for(kind: type[ColumnEncoder[Any]]) -> type[Gauge[Any]]:
    """A subclass of an encoder reads what that encoder does, and so shares its gauge."""
    return next(_GAUGES[each] for each in kind.__mro__ if each in _GAUGES)


def _evenly(n: int, most: int) -> Ints:
    return np.arange(min(n, most)) * n // min(n, most)


def _least(values: Floats, most: int) -> Ints:
    return np.sort(np.argsort(values, kind="stable")[:most])


def _dense_columns(matrix: Sparse, columns: Ints) -> Floats:
    """`matrix[:, columns].toarray()` without SciPy's checks, which would dominate one row."""
    places = np.searchsorted(columns, matrix.indices).clip(max=len(columns) - 1)
    wanted = columns[places] == matrix.indices
    rows = np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr))
    dense = np.zeros((matrix.shape[0], len(columns)))
    dense[rows[wanted], places[wanted]] = matrix.data[wanted]
    return dense


def shown_number(value: float) -> str:
    """An edge lies just beside a value, and is shown as that value."""
    return f"{0.0 if abs(value) < 1e-8 else float(f'{value:.5g}'):.12g}"


def _date(seconds: float) -> str:
    return iso_text(min(max(3600.0 * round(seconds / 3600), FIRST_SECOND), LAST_SECOND))
