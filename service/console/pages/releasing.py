"""A model's versions side by side, and what changes them: aliases, notes and deleting."""

from collections import Counter
from collections.abc import Mapping
from itertools import chain
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import Query, Request, Response
from pydantic import ConfigDict, Field
from starlette.datastructures import QueryParams

from service.access.identity import CallerKey
from service.console import listings
from service.console.model_names import given_name
from service.console.rendering import redirect, render
from service.console.routing import ADMIN_ONLY, REFUSALS, Fields, new_router, refusal
from service.errors import ServiceCode
from service.models import aliases, store
from service.models.references import read_references
from service.models.schemas import AliasMove, CompareRequest
from service.schemas import VersionNumber
from service.serving.cache import ModelCache
from service.serving.scoring import compare_versions
from service.settings import Settings
from service.storage.database import Database
from service.storage.removal import removing
from service.web.dependencies import AppDatabase, AppSettings, provided
from service.web.parameters import ModelName, Reference
from svmd_core.errors import ProblemError, quoted
from svmd_core.schemas import QueryOptions
from svmd_core.versions.description import Version

router = new_router()

_MODEL = "/console/models/{name}"
_SIDE_BY_SIDE, _MOST_SIDE_BY_SIDE = 4, 6
_FORCIBLE = (ServiceCode.VERSION_UNCONVERGED, ServiceCode.VERSION_INCOMPATIBLE)


class _View(QueryOptions):
    model_config = ConfigDict(extra="ignore")

    of: VersionNumber | None = None
    """The version whose tab this is."""
    show: list[VersionNumber] = Field(default_factory=list)
    page: int = 1
    moves: int = 1
    first: VersionNumber | None = None
    second: VersionNumber | None = None
    dataset: str | None = None


class _AliasForm(QueryOptions):
    model_config = ConfigDict(extra="ignore")

    alias: str
    shown: str = ""
    """The aliases as the page had them, such as "production:2 staging:3"."""


class _Move(_AliasForm):
    version: VersionNumber
    force: bool = False


@router.get(f"{_MODEL}/versions")
def versions_page(request: Request, name: ModelName, view: Annotated[_View, Query()]) -> Response:
    if view.dataset is None:
        return _page(request, name, view)
    try:
        asked = {"dataset": view.dataset, "versions": [view.first, view.second]}
        resources = (
            provided(request, Database),
            provided(request, Settings),
            provided(request, ModelCache),
        )
        found = compare_versions(*resources, name, CompareRequest.model_validate(asked))
    except REFUSALS as error:
        return _page(request, name, view, refusal(request, error), about="compare")
    return _page(request, name, view, comparison=found)


@router.post(f"{_MODEL}/aliases", dependencies=ADMIN_ONLY)
def move_alias(
    request: Request,
    database: AppDatabase,
    settings: AppSettings,
    key: CallerKey,
    name: ModelName,
    fields: Fields,
) -> Response:
    form = _Move.model_validate(fields)
    try:
        alias = given_name(fields, "alias")
        with database.write() as connection:
            if _is_as_shown(connection, name, alias, form.shown, form.version):
                move = AliasMove(version=form.version, force=form.force)
                aliases.move_alias(connection, settings, name, alias, move, key)
    except REFUSALS as error:
        problem = refusal(request, error)
        about = "force" if problem.code in _FORCIBLE else "alias"
        return _page(request, name, _view_of(fields), problem, about=about, given=fields)
    return _back(name, fields)


@router.post(f"{_MODEL}/aliases/delete", dependencies=ADMIN_ONLY)
def delete_alias(
    request: Request, database: AppDatabase, key: CallerKey, name: ModelName, fields: Fields
) -> Response:
    form = _AliasForm.model_validate(fields)
    try:
        alias = given_name(fields, "alias")
        with removing(database) as connection:
            if _is_as_shown(connection, name, alias, form.shown, None):
                aliases.delete_alias(connection, name, alias, None, key)
    except REFUSALS as error:
        return _page(request, name, _view_of(fields), refusal(request, error), about="alias")
    return _back(name, fields)


@router.post(f"{_MODEL}/delete", dependencies=ADMIN_ONLY)
def delete_model(request: Request, database: AppDatabase, name: ModelName) -> Response:
    try:
        with removing(database) as connection:
            store.delete_versions(connection, name, None)
    except ProblemError as error:
        return _page(request, name, _View(), error, about="delete")
    return redirect("/console/models")


@router.post(f"{_MODEL}/versions/{{version}}/delete", dependencies=ADMIN_ONLY)
def delete_version(
    request: Request, database: AppDatabase, name: ModelName, version: Reference, fields: Fields
) -> Response:
    try:
        with removing(database) as connection:
            store.delete_versions(connection, name, version)
            any_left = bool(read_references(connection, name).versions)
    except ProblemError as error:
        return _page(request, name, _view_of(fields), error, about="delete")
    return redirect(f"/console/models/{name}/versions" if any_left else "/console/models")


def _is_as_shown(
    connection: sa.Connection, name: str, alias: str, shown: str, wanted: int | None
) -> bool:
    """Nobody undoes a move that they have not seen.

    False if the alias already is where it is wanted, as after the first of two clicks.
    """
    current = store.lock_model(connection, name).aliases.get(alias)
    seen = dict(each.partition(":")[::2] for each in shown.split())
    if current == wanted:
        return False
    if seen.get(alias) != (current and str(current)):
        change = f"moved it to version {current}" if current else "removed it"
        raise ProblemError(
            ServiceCode.ALIAS_MOVED,
            f"The alias {quoted(alias)} has changed since you loaded the page: someone has "
            f"{change}. Look at the versions again, and then decide.",
        )
    return True


def _view_of(fields: Mapping[str, str]) -> _View:
    return _View.model_validate({"of": fields.get("of")})


def _back(name: str, fields: Mapping[str, str]) -> Response:
    of = _view_of(fields).of
    return redirect(f"/console/models/{name}/versions{f'?of={of}' if of else ''}")


def _own_features(versions: list[Version]) -> dict[int, list[str]]:
    """For each version, those of its features that another of them lacks."""
    names = {each.version: [feature.name for feature in each.features] for each in versions}
    n_users = Counter(chain.from_iterable(names.values()))
    return {at: [name for name in own if n_users[name] < len(names)] for at, own in names.items()}


def _page(
    request: Request, name: str, view: _View, error: ProblemError | None = None, **shown: Any
) -> Response:
    with provided(request, Database).read() as connection:
        model, references = store.get_model(connection, name), read_references(connection, name)
        answering, numbers = references.resolve(None), sorted(references.versions, reverse=True)
        own = view.of if view.of and view.of in references.versions else answering
        wanted = (
            view.show[-_MOST_SIDE_BY_SIDE:]
            or [*dict.fromkeys([own, answering, *numbers])][:_SIDE_BY_SIDE]
        )
        readable = {
            number: version
            for number in sorted({own, *wanted} & {*numbers}, reverse=True)
            if (version := store.find_readable_version(connection, name, number))
        }
        heading = readable.get(own) or next(iter(readable.values()), None)
        heading = heading or store.get_version(connection, name, own)
        beside = [version for number, version in readable.items() if number in wanted]
        context = {
            "about": None,
            "given": {},
            "comparison": None,
            "versions": beside,
            "own_features": _own_features(beside),
            "titles": listings.dataset_titles(connection, (each.dataset for each in beside)),
            "listing": listings.list_versions(connection, name, numbers, view.page),
            "history": listings.list_moves(connection, name, view.moves),
            "datasets": listings.dataset_choices(connection, heading.dataset, view.dataset),
        }
    return render(
        request,
        "versions",
        error,
        model=model,
        version=heading,
        view=view,
        asked=QueryParams({"of": str(heading.version)} if error else request.query_params),
        answering=answering,
        numbers=numbers,
        **context | shown,
    )
