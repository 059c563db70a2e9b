"""The base classes and field types of requests and results."""

import operator
from collections.abc import Iterable, Mapping
from functools import reduce
from itertools import islice
from typing import Annotated, Any, TypeAlias, TypeVar, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    GetCoreSchemaHandler,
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


_COLLECTIONS = ("list", "tuple", "set", "frozenset", "dict")
_NESTING = ("schema", "fields", "choices", "steps", "items_schema", "values_schema")
_MOST_KEYS = 256
"""More than any request has fields."""


def _fail_fast(part: object) -> None:
    """For a core schema, or a list or mapping of them."""
    if isinstance(part, dict) and isinstance(part.get("type"), str):
        if part["type"] in _COLLECTIONS:
            part["fail_fast"] = True
        part = [part[key] for key in _NESTING if key in part]
    if isinstance(part, dict | list | tuple):
        for inner in part.values() if isinstance(part, dict) else part:
            _fail_fast(inner)


class _FailingFast(BaseModel):
    """Stops at the first bad item of each array or object.

    By default pydantic builds an error for every item, which takes a thousand times its memory.
    """

    @classmethod
    def __get_pydantic_core_schema__(
        cls, source: type[BaseModel], handler: GetCoreSchemaHandler
    ) -> core_schema.CoreSchema:
        schema = handler(source)
        _fail_fast(handler.resolve_ref_schema(schema))
        return schema


def _with_few_keys(data: Any) -> Any:
    """For a model that refuses unknown fields, each of which would be an error of its own."""
    if isinstance(data, dict) and len(data) > _MOST_KEYS:
        return dict(islice(data.items(), _MOST_KEYS))
    return data


class Body(_FailingFast):
    """A JSON request: unknown fields are refused, types are not coerced and null means absent."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = _with_few_keys(data)
        return {k: v for k, v in data.items() if v is not None or k not in cls.model_fields}


class QueryOptions(_FailingFast):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Reply(_FailingFast):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class ClosedReply(Reply):
    """Refuses unknown fields, so that a union can tell it from its other members."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _few_unknown_fields(cls, data: Any) -> Any:
        return _with_few_keys(data)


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
