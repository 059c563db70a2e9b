"""A prediction in a reader process, which keeps the version that it used last."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from service.models.store import blob_of, resolve_served
from service.serving.cache import LoadedVersion, load_version
from service.serving.replies import Rendered
from service.settings import Settings
from service.storage.database import Database

Versions: TypeAlias = Callable[[str, str | int | None], LoadedVersion]
"""Gives a model's version by its number or alias, or the one that answers by default."""

_last_used: dict[str, LoadedVersion] = {}


def answer_apart(
    database: Database,
    settings: Settings,
    path: str,
    work: Callable[..., Rendered],
    args: tuple[Any, ...],
) -> Rendered:
    """The reply's body goes to the file, so that the API never holds it whole."""
    reply = work(settings, database, partial(_stored_version, database, settings), *args)
    with Path(path).open("r+b") as file:
        file.write(reply.body)
    return replace(reply, body=b"")


def _stored_version(
    database: Database, settings: Settings, name: str, reference: str | int | None
) -> LoadedVersion:
    with database.read() as connection:
        number = resolve_served(connection, settings, name, reference)
        if (blob_id := blob_of(connection, name, number)) not in _last_used:
            _last_used.clear()
            _last_used[blob_id] = load_version(connection, name, number)
    return _last_used[blob_id]
