"""Models and their versions in the database."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from service.errors import ServiceCode
from service.models.references import no_model, no_version, read_references
from service.models.schemas import Model, ModelsQuery, VersionsQuery
from service.schemas import AnnotationPatch, Page, Search
from service.settings import Settings
from service.storage.annotations import (
    Condition,
    annotate,
    annotation_columns,
    annotations_in,
    has_tags,
    has_words,
    patch_annotations,
)
from service.storage.blobs import delete_blob, read_blob, write_blob
from service.storage.database import Database, insert_if_absent
from service.storage.erasure import erase_jobs_of_model, erase_jobs_of_version
from service.storage.events import record_event
from service.storage.idempotency import release_keys
from service.storage.paging import fetch_page
from service.storage.removal import discard
from service.storage.tables import (
    alias_moves,
    aliases,
    model_annotations,
    models,
    now,
    version_annotations,
    versions,
)
from svmd_core.archive import require_readable
from svmd_core.errors import Code, ProblemError, listed, quoted
from svmd_core.pipeline.storage_format import FORMAT
from svmd_core.versions.description import Version, VersionContent

_MODELS = sa.select(
    versions.c.model,
    sa.func.max(versions.c.version).label("latest_version"),
    sa.func.count().label("n_versions"),
    sa.func.min(versions.c.created_at).label("created_at"),
    sa.func.max(versions.c.created_at).label("updated_at"),
).group_by(versions.c.model)
_VERSIONS = sa.select(versions, *annotation_columns(version_annotations)).outerjoin(
    version_annotations
)


def add_version(
    connection: sa.Connection, name: str, content: VersionContent, pipeline: bytes
) -> Version:
    insert_if_absent(connection, models, name=name, last_version=0)
    count = _revise(name).values(last_version=models.c.last_version + 1)
    number = connection.execute(count.returning(models.c.last_version)).scalar_one()
    version = Version(model=name, version=number, created_at=now(), **dict(content))
    connection.execute(
        versions.insert().values(
            model=name,
            version=number,
            created_at=version.created_at,
            format=FORMAT,
            blob_id=write_blob(connection, pipeline),
            description=version.model_dump(mode="json", exclude={"description", "tags"}),
        )
    )
    key = {"model": name, "version": number}
    annotate(connection, version_annotations, key, content.description, content.tags)
    origin = {"job": version.job, "dataset": version.dataset}
    record_event(connection, "version.created", model=name, version=number, **origin)
    return version


def resolve(connection: sa.Connection, name: str, reference: str | int | None) -> int:
    return read_references(connection, name).resolve(reference)


def resolve_served(
    connection: sa.Connection, settings: Settings, name: str, reference: str | int | None
) -> int:
    """The version that answers a prediction, which may name none."""
    return read_references(connection, name).served(reference, settings.require_promotion)


def get_version(connection: sa.Connection, name: str, number: int) -> Version:
    return _version(_readable_row(connection, name, number))


def find_readable_version(connection: sa.Connection, name: str, number: int) -> Version | None:
    """None if a later release stored it."""
    try:
        return get_version(connection, name, number)
    except ProblemError as error:
        if error.code is not Code.UNSUPPORTED_STORAGE_FORMAT:
            raise
        return None


def read_pipeline_bytes(connection: sa.Connection, name: str, number: int) -> bytes:
    return read_blob(connection, _readable_row(connection, name, number).blob_id)


def blob_of(connection: sa.Connection, name: str, number: int) -> str:
    return str(_readable_row(connection, name, number).blob_id)


def replace_pipeline(connection: sa.Connection, name: str, number: int, pipeline: bytes) -> None:
    """With one that gives the same answers."""
    lock_model(connection, name)
    delete_blob(connection, blob_of(connection, name, number))
    stored = {"blob_id": write_blob(connection, pipeline), "format": FORMAT}
    connection.execute(versions.update().filter_by(model=name, version=number).values(stored))


def read_version(database: Database, name: str, number: int) -> tuple[Version, bytes]:
    """The description and the stored pipeline."""
    with database.read() as connection:
        return get_version(connection, name, number), read_pipeline_bytes(connection, name, number)


def list_versions(connection: sa.Connection, name: str, page: VersionsQuery) -> Page[Version]:
    get_model(connection, name)
    query = _VERSIONS.where(
        versions.c.model == name,
        versions.c.format <= FORMAT,
        has_words(page.q, version_annotations.c.search_text),
        has_tags(version_annotations, page.tag),
    )
    after = None if page.cursor is None else int(page.cursor)
    rows, cursor = fetch_page(
        connection, query, versions.c.version, after, page.limit, descending=False
    )
    return Page(items=list(map(_version, rows)), next=cursor)


def get_model(connection: sa.Connection, name: str) -> Model:
    rows = connection.execute(_MODELS.where(versions.c.model == name)).all()
    if not rows:
        raise no_model(name)
    return _models(connection, rows)[0]


def list_models(connection: sa.Connection, page: ModelsQuery) -> Page[Model]:
    query = _MODELS.where(model_matches(versions.c.model, page))
    rows, cursor = fetch_page(
        connection, query, versions.c.model, page.cursor, page.limit, descending=False
    )
    return Page(items=_models(connection, rows), next=cursor)


def model_matches(name: sa.ColumnElement[str], search: Search) -> Condition:
    """Whether the model that `name` names is one that the search asks for."""
    if not (search.q or search.tag):
        return sa.true()
    found = sa.select(models.c.name).outerjoin(model_annotations)
    words = has_words(search.q, sa.func.lower(models.c.name), model_annotations.c.search_text)
    return name.in_(found.where(words, has_tags(model_annotations, search.tag)).correlate(None))


def annotate_model(connection: sa.Connection, name: str, patch: AnnotationPatch) -> Model:
    lock_model(connection, name)
    patch_annotations(connection, model_annotations, {"name": name}, patch)
    return get_model(connection, name)


def annotate_version(
    connection: sa.Connection, name: str, reference: str, patch: AnnotationPatch
) -> Version:
    lock_model(connection, name)
    number = resolve(connection, name, reference)
    patch_annotations(connection, version_annotations, {"model": name, "version": number}, patch)
    return get_version(connection, name, number)


def lock_model(connection: sa.Connection, name: str) -> Model:
    """Lock the model for this transaction, and raise its revision so that mirrors reread it."""
    connection.execute(_revise(name))
    return get_model(connection, name)


def delete_versions(connection: sa.Connection, name: str, reference: str | None) -> None:
    """Delete one version, or all of them if `reference` is None."""
    model = lock_model(connection, name)
    number = None if reference is None else resolve(connection, name, reference)
    if held := [alias for alias, at in model.aliases.items() if number in (None, at)]:
        subject = "Model" if number is None else f"Version {number} of"
        raise ProblemError(
            ServiceCode.VERSION_ALIASED,
            f"{subject} {quoted(name)} is under the alias {listed(held)}; move or delete it first.",
        )
    delete = versions.delete().filter_by(model=name)
    if number is not None:
        delete = delete.filter_by(version=number)
    described = sa.select(versions.c.description).filter_by(model=name, version=number)
    made_by = (connection.scalar(described) or {}).get("job")
    for gone in connection.execute(delete.returning(versions.c.version, versions.c.blob_id)).all():
        discard(connection, gone.blob_id)
        release_keys(connection, f"{name}/{gone.version}")
    if number is None or model.n_versions == 1:
        connection.execute(model_annotations.delete().filter_by(name=name))
        connection.execute(alias_moves.delete().filter_by(model=name))
        erase_jobs_of_model(connection, name)
    else:
        erase_jobs_of_version(connection, name, number, made_by)


def _revise(name: str) -> sa.Update:
    return models.update().filter_by(name=name).values(revision=models.c.revision + 1)


def _models(connection: sa.Connection, rows: Sequence[sa.Row[*tuple[Any, ...]]]) -> list[Model]:
    """Two more queries in all, however many rows of `_MODELS` there are."""
    named: dict[str, dict[str, int]] = {row.model: {} for row in rows}
    of_all = aliases.select().where(aliases.c.model.in_(named)).order_by(aliases.c.alias)
    for alias in connection.execute(of_all):
        named[alias.model][alias.alias] = alias.version
    query = sa.select(models.c.name, *annotation_columns(model_annotations))
    query = query.outerjoin(model_annotations).where(models.c.name.in_(named))
    annotations = {row.name: annotations_in(row) for row in connection.execute(query)}
    return [
        Model(
            name=row.model,
            latest_version=row.latest_version,
            n_versions=row.n_versions,
            aliases=named[row.model],
            created_at=row.created_at,
            updated_at=row.updated_at,
            **annotations[row.model],
        )
        for row in rows
    ]


def _version(row: sa.Row[*tuple[Any, ...]]) -> Version:
    return Version.model_validate(row.description | annotations_in(row))


def _readable_row(connection: sa.Connection, name: str, number: int) -> sa.Row[*tuple[Any, ...]]:
    query = _VERSIONS.where(versions.c.model == name, versions.c.version == number)
    row = connection.execute(query).first()
    if row is None:
        raise no_version(name, number)
    require_readable(f"Version {number} of {quoted(name)}", row.format, FORMAT)
    return row
