"""The names, ids and pages that the routes share."""

from typing import Annotated, Generic, TypeAlias, TypeVar

from pydantic import Field

from svmd_core.schemas import Body, QueryOptions, Reply
from svmd_core.versions.annotations import MAX_TAGS, TAG_KEY, Description, TagKey, TagValue

T = TypeVar("T")

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
PRINTABLE_PATTERN = r"^[^\x00-\x1f]*$"
MAX_VERSION = 2**31 - 1

Name: TypeAlias = Annotated[str, Field(pattern=NAME_PATTERN)]
VersionNumber: TypeAlias = Annotated[int, Field(ge=1, le=MAX_VERSION)]
DatasetId: TypeAlias = Annotated[
    str, Field(pattern=r"^[\w-]{1,64}$", description="The `id` that `POST /datasets` answered.")
]

EXAMPLE_DATASET_ID = "ds_REPLACE_ME"


class PageQuery(QueryOptions):
    limit: int = Field(default=100, ge=1, le=1000)
    cursor: Name | None = Field(default=None, description="`next` of the previous page.")


class NumberedPageQuery(PageQuery):
    cursor: str | None = Field(
        default=None, pattern=r"^[0-9]{1,9}$", description="`next` of the previous page."
    )


class WordSearch(QueryOptions):
    q: str | None = Field(
        default=None,
        max_length=200,
        pattern=PRINTABLE_PATTERN,
        description="Only items whose names or texts hold each of these words, in any case.",
    )


class Search(WordSearch):
    tag: list[Annotated[str, Field(pattern=rf"^{TAG_KEY}(:[^\x00-\x1f]{{0,255}})?$")]] = Field(
        default=[],
        max_length=MAX_TAGS,
        description="Only items with this `key:value`, or this `key`. Repeat it for several.",
    )


class AnnotationPatch(Body):
    description: Description | None = Field(default=None, description="An empty one removes it.")
    tags: dict[TagKey, TagValue | None] = Field(
        default={},
        max_length=2 * MAX_TAGS,
        description="They are added to those that it has. A tag given as null is removed.",
    )


class Page(Reply, Generic[T]):
    items: list[T]
    next: str | None
