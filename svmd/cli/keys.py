"""`svmd keys`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from svmd import Client
from svmd._keys import Keys
from svmd.cli import views
from svmd.cli.local import require_service
from svmd.cli.remote import Output
from svmd.cli.terminal import say

if TYPE_CHECKING:
    from svmd.cli.stored_keys import StoredKeys


@dataclass(frozen=True)
class Place(Output):
    database: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="Work on this database. By default SVMD_DATABASE_URL, else the server at "
            "SVMD_URL, else sqlite:///svmd.db.",
        ),
    ] = None
    url: Annotated[
        str | None, typer.Option(help="Go through this server, with an admin key in SVMD_KEY.")
    ] = None

    @contextmanager
    def keys(self) -> Iterator[tuple["Keys | StoredKeys", str]]:
        """Yield the key store and its URL.

        A flag takes precedence over a variable, and then a database over a server.
        """
        by_variable = None if os.environ.get("SVMD_DATABASE_URL") else os.environ.get("SVMD_URL")
        if not self.database and (url := self.url or by_variable):
            with Client(url) as client:
                yield client.keys, client.url
        else:
            require_service("`svmd keys` on a database, rather than through a server's --url,")
            from svmd.cli.stored_keys import stored_keys

            with stored_keys(self.database) as stored:
                yield stored, stored.place


def list_(place: Place) -> None:
    """List keys, newest first. Their secrets are not stored."""
    with place.keys() as (keys, _):
        place.show(list(keys.list()), views.keys)


def create(
    place: Place,
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Whose key it is.")] = None,
    scope: Annotated[
        Literal["predict", "train", "admin"], typer.Option(help="Each includes those before it.")
    ] = "predict",
) -> None:
    """Make a key and print its secret. The first key turns keys on for good."""
    with place.keys() as (keys, where):
        key = keys.create(name, scope=scope)
    place.show(key, lambda made: print(made.secret))
    say(f"Made {key.id} with the scope {key.scope} in {where}. Its secret is shown only this once.")


def revoke(
    key: Annotated[str, typer.Argument(metavar="KEY", help="The key's id.")], place: Place
) -> None:
    """Revoke a key. Every server refuses it within a second."""
    with place.keys() as (keys, _):
        keys.revoke(key)
    say(f"Revoked {key}.")


COMMANDS = (list_, create, revoke)
