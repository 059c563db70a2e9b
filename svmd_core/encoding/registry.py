"""Every column encoder, and the one that each feature gets."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Annotated, Any, TypeAlias

from pydantic import BeforeValidator, Discriminator

from solver.arrays import Ints
from svmd_core.encoding.calendar import CalendarEncoder
from svmd_core.encoding.interface import ColumnEncoder, EncodedColumn, EncoderOptions
from svmd_core.encoding.log import LogEncoder
from svmd_core.encoding.number import NumberEncoder
from svmd_core.encoding.one_hot import OneHotEncoder
from svmd_core.encoding.precomputed import PrecomputedEncoder
from svmd_core.encoding.schema import Feature, InputSchema
from svmd_core.encoding.sparse import SparseEncoder
from svmd_core.encoding.text import TextEncoder
from svmd_core.encoding.vector import VectorEncoder
from svmd_core.schemas import by_type, one_of, union_of
from svmd_core.tables.cells import convert
from svmd_core.tables.table import Column

ENCODERS: dict[str, type[ColumnEncoder[Any]]] = {
    encoder.type: encoder
    for encoder in (
        NumberEncoder,
        OneHotEncoder,
        SparseEncoder,
        LogEncoder,
        TextEncoder,
        CalendarEncoder,
        VectorEncoder,
        PrecomputedEncoder,
    )
}

AnyEncodedColumn: TypeAlias = Annotated[
    EncodedColumn,
    union_of({each.column_type: None for each in ENCODERS.values()}, Discriminator("type")),
]


_DEFAULTS = {type_: encoder for encoder in ENCODERS.values() for type_ in encoder.default_for}
_OPTIONS = {name: each.options_type for name, each in ENCODERS.items() if each.options_type}

RequestedEncoder: TypeAlias = Annotated[
    EncoderOptions,
    by_type(_OPTIONS, default=""),
    BeforeValidator(
        lambda given: {"type": given} if isinstance(given, str) else given,
        json_schema_input_type=Annotated[EncoderOptions, union_of(_OPTIONS.values())]
        | Annotated[str, one_of(_OPTIONS)],
    ),
]
"""In full, or by its type alone."""


def describe_feature(column: Column, rows: Ints, options: EncoderOptions | None) -> Feature:
    """The feature that the training `rows` of a column make, under the requested encoder if any."""
    encoder = ENCODERS[options.type] if options else _DEFAULTS[column.type]
    if column.type not in encoder.accepts:
        column = convert(column, encoder.accepts[0])
    feature = encoder.feature_of(column.among(rows))
    is_default = feature.type in encoder.default_for
    return feature if is_default else feature.model_copy(update={"encoder": encoder.type})


def choose_encoders(
    schema: InputSchema, requested: Mapping[str, EncoderOptions]
) -> Iterator[ColumnEncoder[Any]]:
    """Unfitted encoders that cover the features in order."""
    if schema.sparse:
        yield SparseEncoder.unfitted(schema.features, keeps_unseen=schema.keeps_unseen)
        return

    def choice(feature: Feature) -> tuple[type[ColumnEncoder[Any]], EncoderOptions | None]:
        options = requested.get(feature.name)
        return ENCODERS[options.type] if options else _DEFAULTS[feature.type], options

    for (encoder, options), adjacent in groupby(schema.features, choice):
        if encoder.takes_several:
            yield encoder.unfitted(tuple(adjacent), options)
        else:
            yield from (encoder.unfitted((feature,), options) for feature in adjacent)
