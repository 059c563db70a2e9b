"""`svmd serve`, `worker` and `migrate`.

Only these import `service`, and only once they run, so that the other commands start quickly.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer
from pydantic import ValidationError

from svmd.cli.terminal import say

if TYPE_CHECKING:
    from service.settings import Settings

DatabaseUrl: TypeAlias = Annotated[
    str | None,
    typer.Option(
        metavar="URL", envvar="SVMD_DATABASE_URL", help="sqlite:///svmd.db unless one is given."
    ),
]


def serve(
    host: Annotated[
        str | None, typer.Option(envvar="SVMD_HOST", help="127.0.0.1 unless one is given.")
    ] = None,
    port: Annotated[
        int | None, typer.Option(envvar="SVMD_PORT", help="8000 unless given; 0 takes a free one.")
    ] = None,
    database: DatabaseUrl = None,
    workers: Annotated[
        int | None,
        typer.Option(envvar="SVMD_WORKERS", help="Jobs that run at once; 0 serves the API only."),
    ] = None,
    demo: Annotated[
        bool | None,
        typer.Option(envvar="SVMD_DEMO", help="Train the model penguins, and print a curl line."),
    ] = None,
) -> None:
    """Run the API and its workers."""
    with _settings(
        host=host, port=port, database_url=database, workers=workers, demo=demo
    ) as settings:
        from service import server

        server.serve(settings)


def worker(database: DatabaseUrl = None) -> None:
    """Run one more worker on a server's database."""
    with _settings(database_url=database) as settings:
        from service import server

        server.run_worker(settings)


def migrate(database: DatabaseUrl = None) -> None:
    """Create or upgrade the database. Servers and workers also do so at start."""
    with _settings(database_url=database) as settings:
        from service.storage import migration

        migration.migrate(settings.database_url)
    say("The database is up to date.")


@contextmanager
def _settings(**flags: Any) -> Iterator["Settings"]:
    """The flags over the SVMD_ variables. A failure to start becomes one line."""
    from service.errors import StartupError
    from service.settings import Settings

    try:
        settings = Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        place = f"--{name} or " * (name in flags) + f"SVMD_{name.upper()}"
        raise typer.BadParameter(f"{first['msg']}.", param_hint=place) from error
    try:
        yield settings
    except StartupError as error:
        raise typer.TyperException(str(error)) from error
