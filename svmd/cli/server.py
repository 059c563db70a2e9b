"""`svmd serve`, `worker` and `migrate`."""

import sys
from dataclasses import dataclass
from typing import Annotated, TypeAlias

import typer

from svmd.cli.local import require_service, settings_from
from svmd.cli.terminal import say

DatabaseUrl: TypeAlias = Annotated[
    str | None,
    typer.Option(
        metavar="URL", envvar="SVMD_DATABASE_URL", help="sqlite:///svmd.db unless one is given."
    ),
]


@dataclass(frozen=True)
class LogOptions:
    log_format: Annotated[
        str | None,
        typer.Option(envvar="SVMD_LOG_FORMAT", help="json or text; by default text on a terminal."),
    ] = None
    log_level: Annotated[
        str | None,
        typer.Option(envvar="SVMD_LOG_LEVEL", help="debug, info (default), warning or error."),
    ] = None


def serve(
    *,
    host: Annotated[
        str | None, typer.Option(envvar="SVMD_HOST", help="127.0.0.1 unless one is given.")
    ] = None,
    # Text for the settings to read, since Kubernetes may put a URL into the variable.
    port: Annotated[
        str | None,
        typer.Option(
            metavar="NUMBER", envvar="SVMD_PORT", help="8000 unless given; 0 takes a free one."
        ),
    ] = None,
    database: DatabaseUrl = None,
    workers: Annotated[
        int | None,
        typer.Option(envvar="SVMD_WORKERS", help="Jobs that run at once; 0 serves the API only."),
    ] = None,
    http_workers: Annotated[
        int | None,
        typer.Option(envvar="SVMD_HTTP_WORKERS", help="API processes; 1 unless given."),
    ] = None,
    no_auth: Annotated[
        bool | None,
        typer.Option(
            "--no-auth",
            envvar="SVMD_NO_AUTH",
            help="Serve other machines without keys, as behind a proxy that checks callers.",
        ),
    ] = None,
    demo: Annotated[
        bool | None,
        typer.Option(envvar="SVMD_DEMO", help="Train the model penguins, and print a curl line."),
    ] = None,
    logs: LogOptions,
) -> None:
    """Run the API and its workers."""
    _require_posix("`svmd serve`")
    require_service("`svmd serve`")
    with settings_from(
        host=host,
        port=port,
        database_url=database,
        workers=workers,
        http_workers=http_workers,
        no_auth=no_auth,
        demo=demo,
        **vars(logs),
    ) as settings:
        from service.runtime import server

        server.serve(settings)


def worker(logs: LogOptions, database: DatabaseUrl = None) -> None:
    """Run one more worker on a server's database."""
    _require_posix("`svmd worker`")
    require_service("`svmd worker`")
    with settings_from(database_url=database, **vars(logs)) as settings:
        from service.runtime import server

        server.run_worker(settings)


def migrate(database: DatabaseUrl = None) -> None:
    """Create or upgrade the database. Servers and workers also do so at start."""
    require_service("`svmd migrate`")
    with settings_from(database_url=database) as settings:
        from service.runtime import migration

        migration.migrate(settings.database_url)
    say("The database is up to date.")


def _require_posix(command: str) -> None:
    """The server hands sockets and pipes to its children, and steers them by signals."""
    if sys.platform == "win32":
        raise typer.TyperException(
            f"{command} does not run on Windows; use WSL 2 or the container image. "
            "The other commands can call a server that runs there."
        )
