"""The base classes and field types of requests and results."""

import operator
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Annotated, Any, TypeAlias, TypeVar, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    GetPydanticSchema,
    Tag,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import core_schema

T = TypeVar("T")
Label: TypeAlias = bool | int | float | str
Value: TypeAlias = Label | list[float]
"""What a cell of a table holds."""
Threshold: TypeAlias = Annotated[
    float, Field(ge=0, le=1, description="The probability from which `positive` is predicted.")
]
# Cells are checked column by column when they are read, which is quicker and names the place.
_SINGLE_VALUE = {"type": ["number", "string", "boolean", "null"]}
_VECTOR = {"type": "array", "items": {"type": "number"}}
Cell: TypeAlias = Annotated[Any, WithJsonSchema(_SINGLE_VALUE)]
CellOrVector: TypeAlias = Annotated[Any, WithJsonSchema({"anyOf": [_SINGLE_VALUE, _VECTOR]})]
Row: TypeAlias = dict[str, CellOrVector] | list[CellOrVector]
Omitted: TypeAlias = Annotated[T | None, Field(exclude_if=lambda value: value is None)]
"""A field that is left out of a reply when it has no value."""


class Body(BaseModel):
    """A JSON request: unknown fields are refused, types are not coerced and null means absent."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {k: v for k, v in data.items() if v is not None or k not in cls.model_fields}


class QueryOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Reply(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


def one_of(names: Iterable[str]) -> GetPydanticSchema:
    """For `Annotated[str, …]`: a `Literal` of names that are only known from a registry."""
    choices = list(names)
    return GetPydanticSchema(lambda *_: core_schema.literal_schema(choices))


def union_of(
    members: Iterable[Any], discriminator: Discriminator | None = None
) -> GetPydanticSchema:
    """For `Annotated[Base, …]`: the union of a registry's subclasses of Base."""
    union: Any = reduce(operator.or_, members)
    if discriminator is not None:
        union = Annotated[union, discriminator]
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(union))


def by_type(members: Mapping[str, Any], default: str) -> GetPydanticSchema:
    """`union_of` for a request, in which `type` picks the member and may be left out."""

    def tag(value: Any) -> str:
        given = value.get("type") if isinstance(value, dict) else getattr(value, "type", None)
        if given is None:
            return default
        return given if isinstance(given, str) else ""

    choices = ", ".join(name for name, member in members.items() if type_of(member))
    message = f"`type` should be one of {choices}"
    return union_of(
        (Annotated[member, Tag(name)] for name, member in members.items()),
        Discriminator(tag, custom_error_type="unknown_type", custom_error_message=message),
    )


def type_of(member: type[BaseModel]) -> str:
    """The one value that a model's field `type` may have, or "" if it has none."""
    return str(next(iter(get_args(member.model_fields["type"].annotation)), ""))
