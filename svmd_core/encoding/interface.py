"""What every column encoder does."""

import builtins
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Self, TypeAlias, TypeVar, cast

import numpy as np

from solver.arrays import Bools, Floats, Ints, Matrix, Sparse, csr_array
from svmd_core.archive import Archive
from svmd_core.encoding.scaling import Scale, Scaler
from svmd_core.encoding.schema import Feature
from svmd_core.errors import not_exportable, quoted
from svmd_core.graph import Graph, Tensor
from svmd_core.limits import Limits
from svmd_core.notices import Notice
from svmd_core.schemas import Body, Label, Reply, Value
from svmd_core.tables.table import Column, ColumnType, Table

Values = TypeVar("Values")
"""Rows as an encoder has read them: anything that `values[rows]` takes some rows of."""

Block: TypeAlias = Matrix | Bools
"""An encoder's part of the matrix, dense or sparse. Booleans take an eighth of the memory."""


class EncodedColumn(Reply):
    """One column of the encoded matrix, as `/parameters` describes it."""

    type: str
    feature: str

    def qualifiers(self) -> dict[str, Any]:
        """What tells this column from the others of its feature, beside a linear model's weight."""
        return {}

    def title(self) -> str:
        """Its name in a version's `selected`, which must not give away anyone's text."""
        return self.feature


class EncoderOptions(Body):
    """One entry of a request's `preprocess.encode`."""

    type: str


@dataclass(frozen=True, eq=False)
class ColumnEncoder(ABC, Generic[Values]):
    """Turns some features into a block of the matrix.

    A table is `read` once per job. Each fold then calls `fit` on its training rows alone, which
    gives a new encoder, and `encode` on any rows.
    """

    type: ClassVar[str]
    """Its name in stored models, which never changes."""
    options_type: ClassVar[builtins.type[EncoderOptions] | None] = None
    """None if a request cannot ask for it."""
    accepts: ClassVar[tuple[ColumnType, ...]]
    """A column of another type is read as the first of these."""
    default_for: ClassVar[tuple[ColumnType, ...]] = ()
    takes_several: ClassVar[bool] = False
    """Whether adjacent features share one encoder, so that a wide table costs few calls.
    Each feature then gives one column."""
    is_text: ClassVar[bool] = False
    """Whether the block is many rare terms in rows of unit length, which no scale changes."""
    column_type: ClassVar[builtins.type[EncodedColumn]]

    features: tuple[Feature, ...]

    @classmethod
    def feature_of(cls, column: Column) -> Feature:
        """How a version describes a column of an accepted type, given its training rows."""
        return Feature(
            name=column.name, type=column.type, date_order=column.date_order, unit=column.unit
        )

    @classmethod
    @abstractmethod
    def unfitted(cls, features: tuple[Feature, ...], options: EncoderOptions | None = None) -> Self:
        """An encoder that can read, and whose `width` is about that of a fitted one."""

    @abstractmethod
    def read(self, table: Table, warnings: list[Notice]) -> Values:
        """Read the features from a table that has them all, adding to `warnings`."""

    def check_table(self, table: Table, warnings: list[Notice]) -> None:
        """Refuse and warn as `read` would, while reading as little of a stored table as it can."""
        self.read(table, warnings)

    def bytes_held(self, values: Values) -> int:
        """The least memory that rows like these take from when they are read to the job's end."""
        return np.asarray(values).nbytes

    def read_numbers(self, numbers: Floats) -> Values:
        """`read` for features that are all numbers, given as one column each."""
        named = zip(self.features, numbers.T, strict=True)
        columns = tuple(Column(feature.name, "number", values) for feature, values in named)
        return self.read(Table(len(numbers), columns), [])

    @abstractmethod
    def fit(self, values: Values, weights: Floats, scale: Scale) -> Self:
        """Learn from these rows alone. A row of weight 3 counts as that row three times."""

    @abstractmethod
    def encode(self, values: Values) -> Block:
        """A new array of `width` columns. The caller looks for overflow."""

    def encode_sparse(self, values: Values) -> Sparse:
        """`encode`, for a matrix that is to be sparse."""
        return csr_array(cast(Matrix, self.encode(values).astype(np.float64, copy=False)))

    def encode_in_graph(self, graph: Graph) -> Tensor:
        """`read` and `encode` for ONNX. A gap is NaN, or in a category the empty string."""
        raise not_exportable(
            f"ONNX cannot hold the `{self.type}` encoder of {quoted(self.features[0].name)}",
            "train without it",
        )

    @property
    @abstractmethod
    def width(self) -> int: ...

    @property
    def entries_per_row(self) -> int:
        """The most cells in a row of a dense block that are not 0."""
        return self.width

    @property
    def sparse(self) -> bool:
        """Whether the blocks are sparse."""
        return False

    def stays_sparse(self, scale: Scale) -> bool:
        """Whether the blocks will be sparse after a fit with this scale."""
        return self.sparse

    @classmethod
    def check_limits(cls, encoders: Sequence[Self], limits: Limits) -> None:
        """Refuse a request whose encoders of this type would together be too large."""

    @abstractmethod
    def columns(self) -> Sequence[EncodedColumn]:
        """The block's columns, in order."""

    def columns_at(self, positions: Ints) -> Sequence[EncodedColumn]:
        """Some of `columns`. A wide encoder can spare itself describing the rest."""
        columns = self.columns()
        return [columns[at] for at in positions.tolist()]

    @property
    def scaler(self) -> Scaler | None:
        """Set if each column is just (value − center)·factor, which callers can then undo."""
        return None

    @property
    def amount_factors(self) -> Floats | None:
        """What a step of 1 in each of `amounts` comes to in the block.

        None if no value is out of range, because the block is bounded or is meant to extrapolate.
        """
        return None if self.scaler is None else np.ones(self.width)

    def amounts(self, values: Values) -> Matrix:
        """A number per row and column of the block, NaN for a gap, whose range a version keeps."""
        return cast(Matrix, self.encode(values))

    def value_of(self, column: int, amount: float) -> Label:
        """One of `amounts` as the caller gave it."""
        scaler = self.scaler
        assert scaler is not None
        return float(scaler.center[column] + amount / (scaler.factor[column] or np.inf))

    def feature_at(self, column: int) -> Feature:
        """The feature behind one of `amounts`."""
        return self.features[column if self.takes_several else 0]

    @abstractmethod
    def typical_row(self) -> Mapping[str, Value | None]:
        """An unremarkable value for each feature, as a request would give it."""

    @property
    def knows_typical_row(self) -> bool:
        """False if the stored state lacks what was typical, and `typical_row` has stand-ins."""
        return True

    def lay_out(self) -> int:
        """Prepare for the first prediction, and return the bytes held beside the stored arrays."""
        return 0

    @abstractmethod
    def dump(self) -> Archive:
        """What `fit` learnt."""

    @classmethod
    @abstractmethod
    def load(cls, features: tuple[Feature, ...], state: Archive) -> Self: ...

    @abstractmethod
    def check(self) -> None:
        """Refuse state that `fit` could not have made, since users upload stored models."""
