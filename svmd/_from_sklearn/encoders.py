"""From the columns that reach the estimator to svmd's encoders, and to a step after them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from solver.arrays import Bools, Ints, Matrix, Sparse, csr_array
from svmd._from_sklearn.columns import Columns
from svmd._from_sklearn.refusal import refusal
from svmd._from_sklearn.sources import (
    CategorySource,
    InputColumn,
    NumberSource,
    Source,
    Sources,
    TextSource,
)
from svmd_core.encoding.interface import ColumnEncoder
from svmd_core.encoding.number import NumberEncoder
from svmd_core.encoding.one_hot import MISSING, OneHotEncoder
from svmd_core.encoding.schema import Feature, InputSchema
from svmd_core.encoding.sparse import SparseEncoder
from svmd_core.encoding.table_encoder import TableEncoder
from svmd_core.encoding.text import TextEncoder
from svmd_core.transforms.affine import Affine

_GAP_MARKS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "NaN", "nan", "None")
"""pandas reads these as NaN, so the file that a model was fitted on means gaps by them."""


@dataclass(frozen=True)
class Inputs:
    """What is known of the rows that the model takes."""

    names: Sequence[str]
    are_named: bool
    """If not, rows are lists, in which unused numbers must keep their places."""
    booleans: Collection[str]
    has_strings: bool
    are_sparse: bool
    target: str | None


@dataclass(frozen=True, eq=False)
class Preprocessing:
    encoder: TableEncoder
    affine: Affine | None
    placement: Sparse | None
    """Set if the estimator sees the encoded columns in another order: (encoded, its own)."""

    @property
    def width(self) -> int:
        return self.affine.width if self.affine else self.encoder.width

    def placed(self, vectors: Matrix) -> Matrix:
        """No kernel depends on the order of the columns, so the vectors take svmd's."""
        if self.placement is None:
            return vectors
        if isinstance(vectors, np.ndarray):
            return np.ascontiguousarray(vectors @ self.placement.T)
        return csr_array(vectors @ self.placement.T).sorted_indices()


def preprocessing(columns: Columns, sources: Sources, inputs: Inputs) -> Preprocessing:
    columns = columns.as_numbers(sources)
    all_numbers = all(isinstance(each, NumberSource) for each in sources.by_input.values())
    if all_numbers and not (inputs.are_named or inputs.has_strings):
        for name in inputs.names:
            if name not in sources.by_input:
                sources.number(InputColumn(name, fill=0.0))
        columns = columns.as_numbers(sources)
    weights = csr_array(columns.weights.T)
    weights.eliminate_zeros()
    used = np.diff(weights.indptr) > 0
    names = [name for name in inputs.names if name in sources.by_input]
    encoders, rows = zip(*_encoders(names, sources, used, inputs.booleans), strict=True)
    weights = weights[np.concatenate(rows)]
    # An idle number has the factor 0. Any other idle column would add to a Gaussian's distance.
    is_number = np.repeat([isinstance(e, NumberEncoder) for e in encoders], list(map(len, rows)))
    has_idle = (np.diff(weights.indptr)[~is_number] == 0).any()
    encoder = _table_encoder(encoders, inputs)
    if _is_placement(weights) and not (columns.offsets.any() or has_idle):
        return Preprocessing(encoder, None, weights)
    return Preprocessing(encoder, Affine(weights, columns.offsets), None)


def _is_placement(weights: Sparse) -> bool:
    """Whether each of the estimator's columns is a different encoded one, as it is."""
    once_each = (np.bincount(weights.indices, minlength=weights.shape[1]) == 1).all()
    return bool(once_each and (np.diff(weights.indptr) <= 1).all() and (weights.data == 1).all())


def _encoders(
    names: Sequence[str], sources: Sources, used: Bools, booleans: Collection[str]
) -> Iterator[tuple[ColumnEncoder[Any], Ints]]:
    """Each encoder, and its columns as `sources` numbered them."""

    def group(name: str) -> str | bool:
        source = sources.by_input[name]
        return source.column.fill is None if isinstance(source, NumberSource) else name

    for key, adjacent in groupby(names, group):
        own: list[Source] = [sources.by_input[name] for name in adjacent]
        match own[0]:
            case CategorySource() as source:
                yield _one_hot(str(key), source, used)
            case TextSource() as source:
                yield _text(str(key), source)
            case _:
                yield _numbers(
                    [each for each in own if isinstance(each, NumberSource)], used, booleans
                )


def _numbers(
    sources: Sequence[NumberSource], used: Bools, booleans: Collection[str]
) -> tuple[NumberEncoder, Ints]:
    columns, rows = [each.column for each in sources], np.array([each.start for each in sources])
    if texts := [each for each in columns if isinstance(each.fill, str)]:
        raise refusal(f"the text in {texts[0].name!r} as a number", "one-hot encode it")
    encoder = NumberEncoder(
        tuple(
            Feature(name=each.name, type="boolean" if each.name in booleans else "number")
            for each in columns
        ),
        fill=np.array([each.center if each.fill is None else each.fill for each in columns], float),
        center=np.array([each.center for each in columns]),
        factor=np.array([each.factor for each in columns]) * used[rows],
        required=columns[0].fill is None,
    )
    return encoder, rows


def _one_hot(name: str, source: CategorySource, used: Bools) -> tuple[OneHotEncoder, Ints]:
    """Only the levels that reach the estimator get a column, but at least one does."""
    own = np.flatnonzero(used[source.start : source.start + len(source.categories) + 1])
    own = own if len(own) else np.array([0])
    feature = Feature(name=name, type="category", categories=source.categories)
    encoder = OneHotEncoder((feature,), own + MISSING, None, _GAP_MARKS, source.required)
    return encoder, own + source.start


def _text(name: str, source: TextSource) -> tuple[TextEncoder, Ints]:
    parts = source.parts
    encoder = TextEncoder(
        (Feature(name=name, type="category", encoder=TextEncoder.type),),
        parts[0].options.model_copy(update={"chars": parts[-1].options.chars}),
        terms=[term for part in parts for term in part.terms],
        n_words=len(parts[0].terms) if parts[0].options.words else 0,
        idf=np.concatenate([part.idf for part in parts]),
    )
    return encoder, np.concatenate([part.start + np.arange(len(part.terms)) for part in parts])


def _table_encoder(encoders: Sequence[ColumnEncoder[Any]], inputs: Inputs) -> TableEncoder:
    features = tuple(feature for each in encoders for feature in each.features)
    others = {*inputs.names, inputs.target} - {each.name for each in features}
    schema = InputSchema(features, False, frozenset(filter(None, others)))
    numbers = [each for each in encoders if isinstance(each, NumberEncoder)]
    stays_sparse = not any(each.center.any() or each.fill.any() for each in numbers)
    if inputs.are_named or len(numbers) < len(encoders) or not (inputs.are_sparse and stays_sparse):
        return TableEncoder(schema, tuple(encoders))
    indices = tuple(Feature(name=str(at + 1), type="number") for at in range(len(features)))
    factor = np.concatenate([each.factor for each in numbers])
    sparse = SparseEncoder(indices, np.zeros(len(indices)), factor)
    return TableEncoder(replace(schema, features=indices, sparse=True), (sparse,))
