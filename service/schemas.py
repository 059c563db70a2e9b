"""The base classes and field types of requests and replies."""

from typing import Annotated, Any, Generic, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema, model_validator

T = TypeVar("T")

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
PRINTABLE_PATTERN = r"^[^\x00-\x1f]*$"
MAX_VERSION = 2**31 - 1

Name: TypeAlias = Annotated[str, Field(pattern=NAME_PATTERN)]
VersionNumber: TypeAlias = Annotated[int, Field(ge=1, le=MAX_VERSION)]
Label: TypeAlias = bool | int | float | str
Threshold: TypeAlias = Annotated[
    float, Field(ge=0, le=1, description="The probability from which `positive` is predicted.")
]
DatasetId: TypeAlias = Annotated[
    str, Field(pattern=r"^[\w-]{1,64}$", description="The `id` that `POST /datasets` answered.")
]
# Cells are checked column by column when they are read, which is quicker and names the place.
Cell: TypeAlias = Annotated[Any, WithJsonSchema({"type": ["number", "string", "boolean", "null"]})]
Row: TypeAlias = dict[str, Cell] | list[Cell]
Omitted: TypeAlias = Annotated[T | None, Field(exclude_if=lambda value: value is None)]
"""A field that is left out of a reply when it has no value."""

EXAMPLE_DATASET_ID = "ds_REPLACE_ME"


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


class PageQuery(QueryOptions):
    limit: int = Field(default=100, ge=1, le=1000)
    cursor: Name | None = Field(default=None, description="`next` of the previous page.")


class NumberedPageQuery(PageQuery):
    cursor: str | None = Field(
        default=None, pattern=r"^[0-9]{1,9}$", description="`next` of the previous page."
    )


class Page(Reply, Generic[T]):
    items: list[T]
    next: str | None
