"""A model's column encoders side by side, their blocks joined into one matrix."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import accumulate, pairwise, starmap
from typing import Any, Self, cast

import numpy as np
from scipy.sparse import hstack

from solver.arrays import Floats, Ints, Matrix, csr_array
from svmd_core.archive import Archive, require_known
from svmd_core.damage import require_intact
from svmd_core.encoding.balance import fit_balance
from svmd_core.encoding.empty_rows import count_empty_numbers, count_empty_rows
from svmd_core.encoding.interface import ColumnEncoder, EncodedColumn, EncoderOptions
from svmd_core.encoding.registry import ENCODERS, choose_encoders
from svmd_core.encoding.scaling import Scale, Scaler
from svmd_core.encoding.schema import Feature, InputSchema
from svmd_core.encoding.sparse import SparseEncoder
from svmd_core.errors import Code, ProblemError, RowError, quoted
from svmd_core.graph import Graph, Tensor
from svmd_core.limits import Limits
from svmd_core.notices import Notice
from svmd_core.schemas import Value
from svmd_core.tables.table import Table

_BYTES_PER_FEATURE = 600
_BYTES_PER_ENTRY = 60
"""Of a name in a set or a dict."""
_SPARSE_BELOW = 1 / 3
"""The share of cells in use. Below it the solver, too, works on sparse rows."""
_NARROW = 256
_SMALL_IF_NARROW, _SMALL_IF_WIDE = 2**23, 2**17
"""Up to so many cells, a dense matrix takes little memory and is quicker to make."""


@dataclass(frozen=True, eq=False, slots=True)
class Inputs:
    """Rows that have been read but not encoded."""

    values: Sequence[Any]
    """What each column encoder has read."""
    n_rows: int
    warnings: list[Notice]
    n_empty: int = 0
    """How many of the rows, as they were first read, have no value for any feature."""

    def take(self, rows: Ints) -> "Inputs":
        return Inputs([values[rows] for values in self.values], len(rows), self.warnings)


class _ReadLater(Sequence[Any]):
    def __init__(self, read: Callable[[], Sequence[Any]]) -> None:
        self._read = cache(read)

    def __getitem__(self, at: Any) -> Any:
        return self._read()[at]

    def __len__(self) -> int:
        return len(self._read())


@dataclass(frozen=True, eq=False)
class TableEncoder:
    schema: InputSchema
    encoders: tuple[ColumnEncoder[Any], ...]
    """Their features, one encoder after another, are the schema's."""
    balance: float = 1.0
    """A factor on the columns that stand beside text."""

    @classmethod
    def unfitted(
        cls, schema: InputSchema, requested: Mapping[str, EncoderOptions] | None = None
    ) -> Self:
        return cls(schema, tuple(choose_encoders(schema, requested or {})))

    def read(self, table: Table, keep: Sequence[str] = ()) -> Inputs:
        """Read any table by the schema. Columns in `keep` are not warned of as unknown."""
        table = self.schema.match_names(table)
        self.schema.require_features(table)
        return self.read_matched(table, self.schema.unknown_columns(table.names, keep))

    def read_matched(self, table: Table, warnings: list[Notice]) -> Inputs:
        """`read` for a table whose columns the caller has already held against the schema."""
        values = [encoder.read(table, warnings) for encoder in self.encoders]
        return Inputs(values, table.n_rows, warnings, count_empty_rows(self.schema, table))

    def check_table(self, table: Table) -> list[Notice]:
        """The refusals and warnings of `read`, for a table whose names have been matched."""
        self.schema.require_features(table)
        warnings = self.schema.unknown_columns(table.names)
        for encoder in self.encoders:
            encoder.check_table(table, warnings)
        return warnings

    def read_later(self, table: Table, rows: Ints) -> Inputs:
        """Check a table whose names have been matched, and read its `rows` at their first use.

        `rows` are distinct and ascending. A plan that is only checked never uses them.
        """

        def read() -> list[Any]:
            found = (encoder.read(table, []) for encoder in self.encoders)
            return [values if len(rows) == table.n_rows else values[rows] for values in found]

        return Inputs(_ReadLater(read), len(rows), self.check_table(table))

    def read_numbers(self, numbers: Floats) -> Inputs:
        """Read one column per feature, for a schema whose features are all numbers."""
        values = [encoder.read_numbers(numbers[:, span]) for encoder, span in self._spans]
        return Inputs(values, len(numbers), [], count_empty_numbers(numbers))

    @cached_property
    def _spans(self) -> list[tuple[ColumnEncoder[Any], slice]]:
        """Each encoder, with the positions of its features."""
        ends = accumulate((len(encoder.features) for encoder in self.encoders), initial=0)
        return list(zip(self.encoders, starmap(slice, pairwise(ends)), strict=True))

    @cached_property
    def column_features(self) -> Ints:
        """The position of each encoded column's feature; for unseen indices, one past the last."""
        return np.concatenate(
            [
                span.start + np.arange(encoder.width) * encoder.takes_several
                for encoder, span in self._spans
            ]
        )

    def fit(self, inputs: Inputs, weights: Floats, scale: Scale) -> Self:
        pairs = zip(self.encoders, inputs.values, strict=True)
        fitted = replace(self, encoders=tuple(each.fit(own, weights, scale) for each, own in pairs))
        return fitted._balanced(inputs, weights) if self.has_text and scale != "none" else fitted

    def _balanced(self, inputs: Inputs, weights: Floats) -> Self:
        beside = [at for at, encoder in enumerate(self.encoders) if not encoder.is_text]
        if not beside:
            return self
        others = TableEncoder(self.schema, tuple(self.encoders[at] for at in beside))
        x = others.encode_unchecked(replace(inputs, values=[inputs.values[at] for at in beside]))
        return replace(self, balance=fit_balance(x, weights))

    @cached_property
    def _balance_by_column(self) -> Floats:
        factors = [1.0 if encoder.is_text else self.balance for encoder in self.encoders]
        return np.repeat(factors, [encoder.width for encoder in self.encoders])

    def encode_unchecked(self, inputs: Inputs) -> Matrix:
        """A value that is too large to scale comes out infinite."""
        sparse = self.is_sparse_for(inputs.n_rows)
        with np.errstate(over="ignore", invalid="ignore"):
            pairs = zip(self.encoders, inputs.values, strict=True)
            blocks: list[Any] = [
                encoder.encode_sparse(values) if sparse else encoder.encode(values)
                for encoder, values in pairs
            ]
        if len(blocks) == 1:
            return cast(Matrix, blocks[0].astype(np.float64, copy=False))
        if sparse:
            x = csr_array(hstack(blocks, "csr"))
            if self.balance != 1:
                x.data *= self._balance_by_column[x.indices]
            return x
        return np.concatenate(blocks, axis=1, dtype=np.float64)

    def encode(self, inputs: Inputs) -> Matrix:
        """The matrix that a learner sees. Refuses a value whose scaling overflows."""
        x = self.encode_unchecked(inputs)
        cells = x if isinstance(x, np.ndarray) else x.data
        if np.count_nonzero(np.isfinite(cells)) == cells.size:  # For one row, quicker than `all`.
            return x
        entries = csr_array(x).tocoo()
        first = np.isfinite(entries.data).argmin()
        name = [*(column.feature for column in self.columns()), None][entries.col[first]]
        complaint = "is too large to scale; correct it."
        raise RowError.at(Code.INVALID_VALUE, entries.row[first], name, complaint)

    def encode_in_graph(self, graph: Graph) -> Tensor:
        x = graph.join([encoder.encode_in_graph(graph) for encoder in self.encoders])
        return x if self.balance == 1 else x * self._balance_by_column

    @cached_property
    def width(self) -> int:
        return sum(encoder.width for encoder in self.encoders)

    @property
    def knows_width(self) -> bool:
        """Whether `width` can be trusted before a fit."""
        return self.schema.all_numbers or self.scaler is not None

    @property
    def n_feature_columns(self) -> int:
        """The width, less the column for unseen indices."""
        return self.width - self.schema.keeps_unseen

    @cached_property
    def sparse(self) -> bool:
        return any(encoder.sparse for encoder in self.encoders)

    def is_sparse_for(self, n_rows: int) -> bool:
        """Whether the matrix of so many rows is sparse: if a block is, or if that is smaller."""
        small = _SMALL_IF_NARROW if self.width <= _NARROW else _SMALL_IF_WIDE
        return self.sparse or (n_rows * self.width > small and self.dense_width < self.width)

    @cached_property
    def dense_width(self) -> int:
        """The cells that one of many encoded rows takes whatever its values are."""
        entries = sum(each.entries_per_row for each in self.encoders if not each.sparse)
        return entries if self.sparse or entries < _SPARSE_BELOW * self.width else self.width

    @property
    def has_text(self) -> bool:
        return any(encoder.is_text for encoder in self.encoders)

    def columns(self) -> list[EncodedColumn]:
        return [column for encoder in self.encoders for column in encoder.columns()]

    def columns_at(self, positions: Ints) -> list[EncodedColumn]:
        """Some of `columns`, by ascending position."""
        columns, start = list[EncodedColumn](), 0
        for encoder in self.encoders:
            first, last = np.searchsorted(positions, (start, start + encoder.width))
            if first < last:
                columns += encoder.columns_at(positions[first:last] - start)
            start += encoder.width
        return columns

    @cached_property
    def scaler(self) -> Scaler | None:
        """Set if every column is just (value − center)·factor."""
        scalers = [scaler for encoder in self.encoders if (scaler := encoder.scaler)]
        if len(scalers) < len(self.encoders):
            return None
        centers, factors = zip(*((each.center, each.factor) for each in scalers), strict=True)
        return Scaler(np.concatenate(centers), np.concatenate(factors))

    def typical_row(self) -> dict[str, Value | None]:
        return {name: cell for each in self.encoders for name, cell in each.typical_row().items()}

    @property
    def n_bytes(self) -> int:
        """About what the encoders hold, which for a wide model is mostly its features' names."""
        schema = self.schema
        texts = [
            *schema.other_columns,
            *(c for each in schema.features for c in each.categories or ()),
        ]
        of_texts = sum(map(sys.getsizeof, texts)) + _BYTES_PER_ENTRY * len(texts)
        of_arrays = sum(a.nbytes for each in self.encoders for a in each.dump().arrays.values())
        return _BYTES_PER_FEATURE * len(schema.features) + of_texts + of_arrays

    def check_limits(self, n_rows: int, scale: Scale, limits: Limits) -> None:
        """Refuse to encode so many rows, before any memory is taken."""
        dense = [encoder for encoder in self.encoders if not encoder.stays_sparse(scale)]
        sparse = self.is_sparse_for(n_rows)
        widths = {each: each.entries_per_row if sparse else each.width for each in dense}
        width = sum(widths.values())
        if n_rows * width > limits.max_dense_cells:
            widest = max(dense, key=lambda each: widths[each] / len(each.features)).features[0]
            remedy = f"exclude wide columns such as {quoted(widest.name)}"
            if self.schema.sparse:
                remedy = "set `preprocess.scale` to maxabs, which keeps it sparse"
            raise ProblemError(
                Code.LIMIT_EXCEEDED,
                f"The preprocessed matrix would have {n_rows} × {width} cells and the limit is "
                f"{limits.max_dense_cells}; {remedy}, or raise SVMD_MAX_DENSE_CELLS.",
            )
        for name, kind in ENCODERS.items():
            kind.check_limits([each for each in self.encoders if each.type == name], limits)

    def dump(self) -> Archive:
        entries, arrays = [], dict[str, Any]()
        for position, encoder in enumerate(self.encoders):
            state = encoder.dump()
            size = len(encoder.features)
            entries.append({"type": encoder.type, "n_features": size, "state": state.manifest})
            arrays |= state.arrays_under(str(position))
        manifest = {
            "features": [feature.model_dump() for feature in self.schema.features],
            "sparse": self.schema.sparse,
            "keeps_unseen": self.schema.keeps_unseen,
            "libsvm_label": self.schema.libsvm_label,
            "other_columns": sorted(self.schema.other_columns),
            "encoders": entries,
            "balance": self.balance,
        }
        return Archive(manifest, arrays)

    @classmethod
    def load(cls, state: Archive) -> Self:
        manifest = state.manifest
        features = tuple(map(Feature.model_validate, manifest["features"]))
        others = frozenset(manifest["other_columns"])
        encoders, start = [], 0
        for position, entry in enumerate(manifest["encoders"]):
            kind = require_known("encoder", entry["type"], ENCODERS)
            own, start = features[start : start + entry["n_features"]], start + entry["n_features"]
            encoders.append(kind.load(own, state.part(str(position), entry["state"])))
        rules = manifest["keeps_unseen"], manifest.get("libsvm_label")
        schema = InputSchema(features, manifest["sparse"], others, *rules)
        return cls(schema, tuple(encoders), manifest.get("balance", 1.0))

    def check(self) -> None:
        schema = self.schema
        schema.check()
        require_intact(type(self.balance) is float and 0 < self.balance <= 1, "scaling")
        require_intact(self.balance == 1 or self.has_text, "scaling")
        covered = tuple(feature for encoder in self.encoders for feature in encoder.features)
        require_intact(covered == schema.features, "columns")
        for encoder in self.encoders:
            n_features = len(encoder.features)
            require_intact(n_features == 1 or (n_features and encoder.takes_several), "columns")
            require_intact((encoder.type == SparseEncoder.type) == schema.sparse, "columns")
            require_intact(
                all(each.type in encoder.accepts for each in encoder.features), "features"
            )
            for each in encoder.features:
                is_default = schema.sparse or each.type in encoder.default_for
                require_intact(each.encoder == (None if is_default else encoder.type), "features")
            encoder.check()
        if schema.sparse:
            whole = len(self.encoders) == 1 and self.n_feature_columns == len(schema.features)
            require_intact(whole, "columns")
