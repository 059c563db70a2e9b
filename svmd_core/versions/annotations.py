"""The description and tags that people give to models, versions and jobs."""

from typing import Annotated, TypeAlias

from pydantic import Field

MAX_TAGS = 50
TAG_KEY = r"[A-Za-z0-9][A-Za-z0-9._/-]{0,63}"

Description: TypeAlias = Annotated[
    str, Field(max_length=5000, pattern=r"^[^\x00-\x08\x0b\x0c\x0e-\x1f]*$")
]
TagKey: TypeAlias = Annotated[str, Field(pattern=f"^{TAG_KEY}$")]
TagValue: TypeAlias = Annotated[str, Field(max_length=255, pattern=r"^[^\x00-\x1f]*$")]
Tags: TypeAlias = Annotated[dict[TagKey, TagValue], Field(max_length=MAX_TAGS)]
