"""The console's lists, which can be searched, sorted and paged both ways.

A row takes a few fields from the stored JSON as it is. Validating the whole description of a model
with 20,000 features would take longer than all the rest of a page.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypeAlias

import sqlalchemy as sa
from pydantic import ConfigDict

from service.console.formats import tell_apart
from service.console.paging import PAGE_SIZE, Pager
from service.datasets.store import dataset_matches
from service.jobs.schemas import Status
from service.jobs.store import DESCRIBED_JOBS, job_matches
from service.models.references import DEFAULT_ALIAS
from service.models.store import model_matches
from service.schemas import Search, WordSearch
from service.storage.annotations import annotation_columns, annotations_in
from service.storage.tables import (
    alias_moves,
    aliases,
    api_keys,
    dataset_names,
    datasets,
    jobs,
    model_annotations,
    version_annotations,
    versions,
)
from svmd_core.pipeline.storage_format import FORMAT
from svmd_core.selection.results import CvResult
from svmd_core.selection.verdict import Verdict

_Row: TypeAlias = sa.Row[*tuple[Any, ...]]
_Select: TypeAlias = sa.Select[*tuple[Any, ...]]

_MOST_CHOICES = 100
_MOVES_PER_PAGE = 10
_DATASETS = sa.select(datasets.c.id, datasets.c.created_at, dataset_names.c.name).outerjoin(
    dataset_names
)


class _ListQuery(WordSearch):
    model_config = ConfigDict(extra="ignore")

    page: int = 1
    sort: str
    """A minus sign reverses it."""


class DatasetsQuery(_ListQuery):
    sort: Literal["name", "-name", "added", "-added"] = "-added"


class JobsQuery(_ListQuery):
    sort: Literal["model", "-model", "dataset", "-dataset", "submitted", "-submitted"] = (
        "-submitted"
    )
    status: Status | None = None


class ModelsQuery(_ListQuery):
    sort: Literal["name", "-name", "versions", "-versions", "updated", "-updated"] = "-updated"


@dataclass(frozen=True)
class Listing:
    items: Sequence[Any]
    pager: Pager
    sort: str = ""


@dataclass(frozen=True)
class VersionRow:
    version: int
    created_at: datetime
    task: str
    target: str | None
    verdict: Verdict | None
    description: str | None
    tags: dict[str, str]


def list_datasets(
    connection: sa.Connection, asked: DatasetsQuery, size: int = PAGE_SIZE
) -> Listing:
    query = _DATASETS.where(dataset_matches(asked.q))
    order = {"name": sa.func.coalesce(dataset_names.c.search_text, ""), "added": datasets.c.id}
    rows, pager = _page(connection, query, order, datasets.c.id, asked, size)
    described = sa.select(datasets.c.description)
    items = [
        connection.scalars(described.filter_by(id=row.id)).one() | row._asdict() for row in rows
    ]
    return Listing(items, pager, asked.sort)


def list_jobs(connection: sa.Connection, asked: JobsQuery, size: int = PAGE_SIZE) -> Listing:
    model = sa.func.lower(sa.func.coalesce(jobs.c.model, ""))
    query = DESCRIBED_JOBS.with_only_columns(jobs.c.id).where(
        job_matches(Search(q=asked.q)),
        sa.true() if asked.status is None else jobs.c.status == asked.status,
    )
    dataset = sa.func.coalesce(dataset_names.c.search_text, "")
    order = {"model": model, "dataset": dataset, "submitted": jobs.c.id}
    ids, pager = _page(connection, query, order, jobs.c.id, asked, size)
    rows = [connection.execute(jobs.select().filter_by(id=each.id)).one() for each in ids]
    titles = dataset_titles(connection, (row.dataset_id for row in rows))
    items = [row._asdict() | {"dataset_title": titles.get(row.dataset_id)} for row in rows]
    return Listing(items, pager, asked.sort)


def list_models(connection: sa.Connection, asked: ModelsQuery) -> Listing:
    own = (
        sa.select(
            versions.c.model.label("name"),
            sa.func.max(versions.c.version).label("latest_version"),
            sa.func.count().label("n_versions"),
            sa.func.max(versions.c.created_at).label("updated_at"),
        )
        .group_by(versions.c.model)
        .subquery()
    )
    name = sa.func.lower(own.c.name)
    query = (
        sa.select(own, *annotation_columns(model_annotations))
        .outerjoin(model_annotations, model_annotations.c.name == own.c.name)
        .where(model_matches(own.c.name, Search(q=asked.q)))
    )
    order = {"name": name, "versions": own.c.n_versions, "updated": own.c.updated_at}
    rows, pager = _page(connection, query, order, own.c.name, asked, PAGE_SIZE)
    items = []
    for row in rows:
        named = sa.select(aliases.c.alias, aliases.c.version).filter_by(model=row.name)
        its_aliases = dict(connection.execute(named).all())
        number = its_aliases.get(DEFAULT_ALIAS, row.latest_version)
        shown = next(iter(_versions(connection, row.name, [number])), None)
        items.append(row._asdict() | annotations_in(row) | {"aliases": its_aliases, "shown": shown})
    return Listing(items, pager, asked.sort)


def list_versions(connection: sa.Connection, name: str, numbers: list[int], page: int) -> Listing:
    pager = Pager.of(page, len(numbers))
    return Listing(_versions(connection, name, numbers[pager.items]), pager)


def list_moves(connection: sa.Connection, name: str, page: int) -> Listing:
    """Of all the model's aliases, newest first."""
    query = (
        sa.select(alias_moves, api_keys.c.name.label("key_name"))
        .outerjoin(api_keys, api_keys.c.id == alias_moves.c.key_id)
        .where(alias_moves.c.model == name)
    )
    asked, order = _ListQuery(page=page, sort="-time"), {"time": alias_moves.c.created_at}
    return Listing(*_page(connection, query, order, alias_moves.c.number, asked, _MOVES_PER_PAGE))


def dataset_titles(connection: sa.Connection, ids: Iterable[str | None]) -> dict[str, str]:
    """Of those that still exist."""
    rows = connection.execute(_DATASETS.where(datasets.c.id.in_(set(ids) - {None})))
    return {row.id: row.name or row.id for row in rows}


def dataset_choices(
    connection: sa.Connection, trained_on: str | None, chosen: str | None
) -> dict[str, str]:
    """The latest datasets and these two, for a menu."""
    named = [each for each in (trained_on, chosen) if each and each.isprintable()]
    latest = connection.execute(_DATASETS.order_by(datasets.c.id.desc()).limit(_MOST_CHOICES))
    rows = {
        row.id: row
        for row in [*latest, *connection.execute(_DATASETS.where(datasets.c.id.in_(named)))]
    }
    names = tell_apart((row.name or row.id for row in rows.values()), 50)
    return {
        row.id: f"{name} · " + ("trained on" if row.id == trained_on else f"{row.created_at:%F %T}")
        for name, row in zip(names, rows.values(), strict=True)
    }


def job_exists(connection: sa.Connection, job_id: str | None) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(jobs.c.id == job_id))))


def is_trained_on(connection: sa.Connection, dataset_id: str) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(jobs.c.dataset_id == dataset_id))))


def job_spec(connection: sa.Connection, job_id: str) -> dict[str, Any]:
    return dict(connection.scalar(sa.select(jobs.c.spec).filter_by(id=job_id)) or {})


def latest_job(connection: sa.Connection, kind: str, name: str, number: int) -> str | None:
    """Of those of that kind about a version, unless it was erased."""
    own = sa.select(jobs.c.id, jobs.c.spec).filter_by(kind=kind, model=name, parent_id=None)
    found = connection.execute(own.order_by(jobs.c.id.desc())).all()
    return next((job.id for job in found if job.spec.get("version") == number), None)


def _page(
    connection: sa.Connection,
    query: _Select,
    orders: Mapping[str, sa.ColumnElement[Any]],
    tie_breaker: sa.ColumnElement[Any],
    asked: _ListQuery,
    size: int,
) -> tuple[Sequence[_Row], Pager]:
    total = connection.scalars(sa.select(sa.func.count()).select_from(query.subquery())).one()
    pager, direction = (
        Pager.of(asked.page, total, size),
        sa.desc if asked.sort.startswith("-") else sa.asc,
    )
    ordered = query.order_by(direction(orders[asked.sort.lstrip("-")]), direction(tie_breaker))
    return connection.execute(ordered.offset(pager.start).limit(pager.size)).all(), pager


def _versions(connection: sa.Connection, name: str, numbers: list[int]) -> list[VersionRow]:
    """Newest first, without those that a later release stored."""
    query = (
        sa.select(versions, *annotation_columns(version_annotations))
        .outerjoin(version_annotations)
        .where(
            versions.c.model == name, versions.c.version.in_(numbers), versions.c.format <= FORMAT
        )
    )
    return [
        VersionRow(
            row.version,
            row.created_at,
            row.description["task"],
            row.description["target"],
            CvResult.model_validate(cv).verdict if (cv := row.description["cv"]) else None,
            **annotations_in(row),
        )
        for row in connection.execute(query.order_by(versions.c.version.desc()))
    ]
