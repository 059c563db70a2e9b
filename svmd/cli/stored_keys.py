"""The calls of `Client.keys`, made directly on a database. This creates a server's first key."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import typer
from pydantic import ValidationError

from service.access import store
from service.access.schemas import KeyRequest
from service.runtime.migration import migrate
from service.schemas import PageQuery
from service.storage.database import Database, DatabaseUnavailableError
from svmd.cli.local import settings_from
from svmd.results import Key


class StoredKeys:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.place = database.engine.url.render_as_string(hide_password=True)

    def create(self, name: str | None, *, scope: str) -> Key:
        try:
            request = KeyRequest.model_validate({"name": name, "scope": scope})
        except ValidationError as error:
            message = "give at most 255 characters, and no control characters."
            raise typer.BadParameter(message, param_hint="NAME") from error
        with self._database.write() as connection:
            return Key.model_validate(store.create_key(connection, request).model_dump())

    def list(self) -> Iterator[Key]:
        cursor = None
        with self._database.read() as connection:
            while True:
                page = store.list_keys(connection, PageQuery(cursor=cursor))
                yield from (Key.model_validate(key.model_dump()) for key in page.items)
                if (cursor := page.next) is None:
                    return

    def revoke(self, key: str) -> None:
        with self._database.write() as connection:
            store.revoke_key(connection, key)


@contextmanager
def stored_keys(database_url: str | None) -> Iterator[StoredKeys]:
    with settings_from(database_url=database_url) as settings:
        migrate(settings.database_url)
        try:
            with closing(Database(settings.database_url)) as database:
                yield StoredKeys(database)
        except DatabaseUnavailableError as error:
            message = f"The database is not available ({error}); try again shortly."
            raise typer.TyperException(message) from error
