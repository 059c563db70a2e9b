"""Every column encoder, and the one that each feature gets."""

from collections.abc import Iterator
from itertools import groupby
from typing import Annotated, Any, TypeAlias

from pydantic import Discriminator

from svmd_core.encoding.interface import ColumnEncoder, EncodedColumn
from svmd_core.encoding.number import NumberEncoder
from svmd_core.encoding.one_hot import OneHotEncoder
from svmd_core.encoding.schema import InputSchema
from svmd_core.encoding.sparse import SparseEncoder
from svmd_core.schemas import union_of

ENCODERS: dict[str, type[ColumnEncoder[Any]]] = {
    encoder.type: encoder for encoder in (NumberEncoder, OneHotEncoder, SparseEncoder)
}

AnyEncodedColumn: TypeAlias = Annotated[
    EncodedColumn,
    union_of({each.column_type: None for each in ENCODERS.values()}, Discriminator("type")),
]


def choose_encoders(schema: InputSchema) -> Iterator[ColumnEncoder[Any]]:
    """Unfitted encoders that cover the features in order."""
    if schema.sparse:
        yield SparseEncoder.unfitted(schema.features, schema.keeps_unseen)
        return
    defaults = {type_: encoder for encoder in ENCODERS.values() for type_ in encoder.default_for}
    for encoder, adjacent in groupby(schema.features, lambda feature: defaults[feature.type]):
        if encoder.takes_several:
            yield encoder.unfitted(tuple(adjacent))
        else:
            yield from (encoder.unfitted((feature,)) for feature in adjacent)
