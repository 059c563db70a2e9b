"""`svmd export` and `svmd import`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from svmd.cli import views
from svmd.cli.models import ModelName, Reference
from svmd.cli.remote import Remote
from svmd.cli.terminal import print_json, printable, progress_bar, say, warn


def export(
    model: ModelName,
    remote: Remote,
    version: Reference = "latest",
    format: Annotated[
        str, typer.Option(help="svmd, which carries everything to another server, or libsvm.")
    ] = "svmd",
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="PATH",
            help="A file, a folder, or - for stdout. By default MODEL-VERSION.SUFFIX here.",
        ),
    ] = None,
) -> None:
    """Save a version as a file, and print the file's path."""
    with progress_bar("Exporting"):
        file = remote.client.models.export(model, version, format=format)
    if output == "-":
        sys.stdout.buffer.write(file.content)
        return
    if output is None and Path(file.name).exists():
        raise typer.TyperException(f"{file.name} exists; to replace it, name it in --output.")
    path = file.save(output or ".")
    if file.name.endswith(".zip") and path.suffix != ".zip":
        say(f"{path} is a zip: the model file, with its ranges or label names.", label="warning")
    if remote.json:
        print_json({"path": str(path)})
    else:
        print(printable(path))


def import_(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="The model to add a version to.")],
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="An export or a LIBSVM model file; - for stdin.")
    ],
    remote: Remote,
    range: Annotated[
        str | None, typer.Option(metavar="FILE", help="What `svm-scale -s` saved for that model.")
    ] = None,
) -> None:
    """Store a model file as a new version."""
    source = sys.stdin.buffer if file == "-" else file
    with progress_bar("Importing"):
        version = remote.client.models.import_(model, source, range=range)
    warn(version.warnings)
    remote.show(version, views.version)
