"""The `svmd` command."""

import sys
from typing import Annotated, NoReturn

import typer

from svmd import SvmdError, _installation
from svmd.cli import (
    datasets,
    diagnosis,
    drift,
    exchange,
    jobs,
    keys,
    models,
    prediction,
    server,
    training,
)
from svmd.cli.declaring import add_commands, add_group
from svmd.cli.terminal import say

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
add_commands(app, server.serve, server.worker, server.migrate)
add_commands(app, training.train, training.crossval, prediction.predict)
add_commands(app, diagnosis.diagnose, exchange.export, exchange.import_, exchange.import_sklearn)
add_group(
    app,
    "models",
    "Inspect, evaluate, promote, update and delete models.",
    *models.COMMANDS,
    *drift.COMMANDS,
)
add_group(app, "jobs", "Inspect, follow and cancel jobs.", *jobs.COMMANDS)
add_group(app, "datasets", "Upload, inspect and delete datasets.", *datasets.COMMANDS)
add_group(app, "keys", "Create, list and revoke API keys.", *keys.COMMANDS)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(_installation.describe())
        raise typer.Exit


@app.callback()
def _root(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Train, version and serve support vector machines."""


def main() -> NoReturn:
    """Exits with 1 on failure, 2 on wrong usage and 130 on Ctrl-C."""
    try:
        status = app(sys.argv[1:] or ["--help"], prog_name="svmd", standalone_mode=False)
    except typer.TyperException as error:
        _fail(error.format_message(), error.exit_code)
    except SvmdError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except typer.Abort:
        _fail("Not confirmed, so nothing was changed.")
    sys.exit(status)


def _fail(message: str, status: int = 1) -> NoReturn:
    say(message, label="error", style="bold red")
    sys.exit(status)
