"""Filtering a list by tags."""

from collections.abc import Mapping
from typing import TypeAlias

TagFilter: TypeAlias = Mapping[str, str | None]
"""The tags that an item must have. None stands for any value."""


def tag_query(tags: TagFilter | None) -> list[str]:
    return [key if value is None else f"{key}:{value}" for key, value in (tags or {}).items()]
