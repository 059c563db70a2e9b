"""Categories: one column for each that the training rows have, and one for their gaps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from solver.arrays import Bools, Floats, Ints, Sparse, csr_array
from svmd_core.archive import Archive
from svmd_core.damage import are_codes, are_positions, require_intact
from svmd_core.encoding.interface import ColumnEncoder, EncodedColumn, EncoderOptions
from svmd_core.encoding.number import gap_refused
from svmd_core.encoding.scaling import Scale, Scaler
from svmd_core.encoding.schema import Feature
from svmd_core.errors import Code, ProblemError, listed, quoted
from svmd_core.graph import Graph, Tensor
from svmd_core.limits import Limits
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.schemas import Label
from svmd_core.tables.cells import UNKNOWN_MARK, convert
from svmd_core.tables.labels import LabelIndex
from svmd_core.tables.table import Column, Table

MISSING = -1
_UNKNOWN = -2


class OneHotOptions(EncoderOptions):
    """One column for each different value."""

    type: Literal["one_hot"]


class OneHotColumn(EncodedColumn):
    """1 if the value is `category`, else 0. A null category stands for a missing value."""

    type: Literal["one_hot"] = "one_hot"
    category: str | None

    def qualifiers(self) -> dict[str, Any]:
        return {"missing": True} if self.category is None else {"category": self.category}

    def title(self) -> str:
        return f"{self.feature}={self.category or ''}"


@dataclass(frozen=True, eq=False)
class OneHotEncoder(ColumnEncoder[Ints]):
    """Reads each row as a position in the feature's `categories`, or as MISSING or _UNKNOWN."""

    type = "one_hot"
    options_type = OneHotOptions
    accepts = default_for = ("category",)
    column_type = OneHotColumn

    levels: Ints
    """The position that each column stands for, ascending."""
    commonest: int | None = None
    """The position of the category with the most weight. None before storage format 3."""
    gap_marks: tuple[str, ...] = ()
    """More spellings of a gap, which an imported model's own reader of files had."""
    required: bool = False
    """Whether a gap is refused, as it is by an imported model that has no use for one."""

    @classmethod
    def feature_of(cls, column: Column) -> Feature:
        return Feature(name=column.name, type=column.type, categories=column.texts(column.distinct))

    @classmethod
    def unfitted(cls, features: tuple[Feature, ...], options: EncoderOptions | None = None) -> Self:
        n_categories = len(features[0].categories or ())
        return cls(features, np.arange(n_categories) if n_categories else np.array([MISSING]))

    @property
    def _categories(self) -> list[str]:
        return self.features[0].categories or []

    @cached_property
    def _marks(self) -> frozenset[str]:
        return frozenset((UNKNOWN_MARK, *self.gap_marks)).difference(self._categories)

    @cached_property
    def _index(self) -> LabelIndex:
        return LabelIndex(self._categories)

    def read(self, table: Table, warnings: list[Notice]) -> Ints:
        given = table.find(self.features[0].name)
        assert given is not None
        index = LabelIndex(self._categories, given.date_order) if given.date_order else self._index
        column = convert(given, "category")
        # The categories are coded from 1, and `fmax` gives missing cells the code 0.
        codes = np.fmax(column.values + 1.0, 0.0).astype(np.int64)
        positions, unknown = np.full(len(column.categories) + 1, MISSING), []
        for code in np.bincount(codes).nonzero()[0].tolist():
            # To this model, the file's mark for a gap may be a category.
            category = column.categories[code - 1] if code else column.missing_marker
            if category and (position := index.find(category)) is not None:
                positions[code] = position
            elif category and code and category.strip() not in self._marks:
                positions[code] = _UNKNOWN
                unknown.append(category)
        if unknown:
            message = (
                f"Training never saw {listed(unknown)} in column {quoted(column.name)}, "
                "so it counts as none of the known categories."
            )
            warnings.append(notice(WarningCode.UNKNOWN_CATEGORY, message))
        return positions[codes]

    def check_table(self, table: Table, warnings: list[Notice]) -> None:
        given = table.find(self.features[0].name)
        assert given is not None
        each_once = given.holding(given.distinct)
        self.read(Table(each_once.n_rows, (each_once,)), warnings)

    def fit(self, values: Ints, weights: Floats, scale: Scale) -> Self:
        present = values >= 0
        commonest = np.bincount(values[present], weights[present], minlength=1).argmax()
        return replace(self, levels=np.unique(values), commonest=int(commonest))

    def encode(self, values: Ints) -> Bools:
        self._refuse_gaps(values)
        block: Bools = values[:, np.newaxis] == self.levels
        return block

    def encode_sparse(self, values: Ints) -> Sparse:
        self._refuse_gaps(values)
        columns = np.searchsorted(self.levels, values).clip(max=self.width - 1).astype(np.int32)
        known = self.levels[columns] == values
        starts = np.concatenate(([0], np.cumsum(known)), dtype=np.int32)
        parts = np.ones(starts[-1]), columns[known], starts
        return csr_array(parts, shape=(len(values), self.width))

    def _refuse_gaps(self, values: Ints) -> None:
        if self.required and (gaps := values == MISSING).any():
            raise gap_refused(int(gaps.argmax()), self.features[0])

    def encode_in_graph(self, graph: Graph) -> Tensor:
        """ONNX has no Unicode folding, so it finds only `categories` and Python's spellings."""
        cells = graph.column(self.features[0].name)
        own = [column.category or "" for column in self.columns()]
        is_gap = cells.op("Equal", np.array(["", *sorted(self._marks)], object)).cast().max() > 0
        cells = is_gap.choose(np.array([""], object), cells)
        found = cells.op("Equal", np.array(own, object))
        if (printed := list(map(self._as_printed, own))) != own:
            found = found.op("Or", cells.op("Equal", np.array(printed, object)))
        return is_gap.choose(np.nan, found.cast()) if self.required else found.cast()

    def _as_printed(self, category: str) -> str:
        """`str` of a boolean or a float, as in "True" and "2.0", if `read` takes it for this."""
        printed = category.title() if category in ("true", "false") else f"{category}.0"
        position = self._index.find(printed)
        is_same = position is not None and self._categories[position] == category
        return printed if is_same else category

    @property
    def width(self) -> int:
        return len(self.levels)

    @property
    def entries_per_row(self) -> int:
        return 1

    @classmethod
    def check_limits(cls, encoders: Sequence[Self], limits: Limits) -> None:
        widths = {encoder.features[0].name: len(encoder._categories) for encoder in encoders}
        if (width := sum(widths.values())) > limits.max_one_hot_width:
            widest = max(widths, key=widths.__getitem__)
            raise ProblemError(
                Code.LIMIT_EXCEEDED,
                f"The categories would make {width} one-hot columns and the limit is "
                f"{limits.max_one_hot_width}; exclude {quoted(widest)}, or raise "
                "SVMD_MAX_ONE_HOT_WIDTH.",
                column=widest,
            )

    def columns(self) -> list[OneHotColumn]:
        categories = (None if at == MISSING else self._categories[at] for at in self.levels)
        return [OneHotColumn(feature=self.features[0].name, category=each) for each in categories]

    @property
    def scaler(self) -> Scaler:
        return Scaler(np.zeros(self.width), np.ones(self.width))

    @property
    def amount_factors(self) -> None:
        return None

    def typical_row(self) -> dict[str, Label | None]:
        categories = self._categories
        return {self.features[0].name: categories[self.commonest or 0] if categories else None}

    @property
    def knows_typical_row(self) -> bool:
        return self.commonest is not None or len(self._categories) < 2

    def dump(self) -> Archive:
        imported = {"gap_marks": self.gap_marks, "required": self.required}
        manifest = {name: value for name, value in imported.items() if value}
        return Archive({"commonest": self.commonest, **manifest}, {"levels": self.levels})

    @classmethod
    def load(cls, features: tuple[Feature, ...], state: Archive) -> Self:
        manifest = state.manifest
        marks, required = tuple(manifest.get("gap_marks", ())), manifest.get("required") is True
        return cls(features, state.arrays["levels"], manifest.get("commonest"), marks, required)

    def check(self) -> None:
        require_intact(self.features[0].categories is not None, "categories")
        require_intact(all(isinstance(mark, str) for mark in self.gap_marks), "categories")
        if self.commonest is not None:
            require_intact(are_codes([self.commonest], len(self._categories) or 1), "categories")
        require_intact(self.levels.dtype == np.int64 and self.levels.size, "categories")
        in_range = are_positions(self.levels - MISSING, len(self._categories) - MISSING)
        require_intact(in_range and (np.diff(self.levels) > 0).all(), "categories")
