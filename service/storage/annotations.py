"""Descriptions and tags in the database, and the conditions that lists are filtered by."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import sqlalchemy as sa

from service.schemas import AnnotationPatch
from svmd_core.errors import Code, ProblemError
from svmd_core.versions.annotations import MAX_TAGS

Condition: TypeAlias = sa.ColumnElement[bool]


def annotate(
    connection: sa.Connection,
    table: sa.Table,
    key: Mapping[str, object],
    description: str | None,
    tags: Mapping[str, str],
    also_found_by: str | None = None,
) -> None:
    """Store the first annotations of a row of the table's owner."""
    texts = [description, also_found_by, *(f"{name}:{value}" for name, value in tags.items())]
    if text := search_text(*texts):
        values = {"description": description or None, "tags": tags, "search_text": text}
        connection.execute(table.insert().values(**key, **values))


def patch_annotations(
    connection: sa.Connection, table: sa.Table, key: Mapping[str, object], patch: AnnotationPatch
) -> None:
    """The caller holds a lock on the owner, so that two patches cannot lose each other's tags."""
    taken = table.delete().filter_by(**key).returning(table.c.description, table.c.tags)
    description, tags = connection.execute(taken).first() or (None, {})
    merged = {name: value for name, value in (tags | patch.tags).items() if value is not None}
    if len(merged) > MAX_TAGS:
        raise ProblemError(
            Code.LIMIT_EXCEEDED,
            f"That would make {len(merged)} tags, and the limit is {MAX_TAGS}; "
            "remove some by giving them as null.",
        )
    if patch.description is not None:
        description = patch.description
    annotate(connection, table, key, description, merged)


def annotations_in(row: sa.Row[*tuple[Any, ...]]) -> dict[str, Any]:
    """For a row that was selected with `annotation_columns`."""
    return {"description": row.annotated_description, "tags": row.annotated_tags or {}}


def annotation_columns(table: sa.Table) -> tuple[sa.Label[Any], sa.Label[Any]]:
    return table.c.description.label("annotated_description"), table.c.tags.label("annotated_tags")


def search_text(*texts: str | None) -> str:
    return storable("\n".join(filter(None, texts)).casefold())


def storable(text: str) -> str:
    """PostgreSQL's text cannot hold a NUL."""
    return text.replace("\0", "\ufffd")


def has_words(q: str | None, *texts: sa.ColumnElement[str]) -> Condition:
    """Each word of `q` occurs in one of the `texts`, which are in lower case."""
    words = (q or "").casefold().split()
    found = (sa.or_(*(text.contains(word, autoescape=True) for text in texts)) for word in words)
    return sa.and_(sa.true(), *found)


def has_tags(table: sa.Table, wanted: Sequence[str]) -> Condition:
    """Each of `wanted` is "key:value", or a key with any value."""
    conditions = []
    for key, colon, value in (each.partition(":") for each in wanted):
        stored = table.c.tags[key].as_string()
        conditions.append(stored == value if colon else stored.is_not(None))
    return sa.and_(sa.true(), *conditions)
