"""The base classes and field types of requests and results."""

from collections.abc import Iterable
from typing import Annotated, Any, TypeAlias, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetPydanticSchema,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import core_schema

T = TypeVar("T")
Label: TypeAlias = bool | int | float | str
Threshold: TypeAlias = Annotated[
    float, Field(ge=0, le=1, description="The probability from which `positive` is predicted.")
]
# Cells are checked column by column when they are read, which is quicker and names the place.
Cell: TypeAlias = Annotated[Any, WithJsonSchema({"type": ["number", "string", "boolean", "null"]})]
Row: TypeAlias = dict[str, Cell] | list[Cell]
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
