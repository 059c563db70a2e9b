"""`svmd datasets`."""

import sys
from itertools import islice
from pathlib import Path
from typing import Annotated, TypeAlias

import typer

from svmd.cli import views
from svmd.cli.annotations import Words
from svmd.cli.remote import Limit, Remote
from svmd.cli.sources import ReadOptions, upload_file
from svmd.cli.terminal import Yes, confirm, print_json, printable, progress_bar, say, warn

DatasetId: TypeAlias = Annotated[str, typer.Argument(metavar="DATASET", help="The dataset's id.")]


def list_(remote: Remote, search: Words = None, limit: Limit = 20) -> None:
    """List datasets, newest first."""
    found = remote.client.datasets.list(q=search)
    remote.show(list(islice(found, limit or None)), views.datasets)


def upload(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A path, or - for stdin.")],
    reading: ReadOptions,
    remote: Remote,
    name: Annotated[str | None, typer.Option(help="By default the file's.")] = None,
) -> None:
    """Store a file, so that other commands can take its id."""
    remote.show(upload_file(remote.client, file, reading, name=name), views.dataset)


def show(dataset: DatasetId, remote: Remote) -> None:
    """Describe a dataset's columns, and how it was read."""
    found = remote.client.datasets.get(dataset)
    warn(found.warnings)
    remote.show(found, views.dataset)


def export(
    dataset: DatasetId,
    remote: Remote,
    format: Annotated[
        str | None,
        typer.Option(help="csv, parquet or libsvm. By default as --output ends, or csv."),
    ] = None,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="PATH",
            help="A file, or - for stdout. By default DATASET.FORMAT here.",
        ),
    ] = None,
) -> None:
    """Save a dataset as a file, and print the file's path."""
    if output == "-":
        remote.client.datasets.export(dataset, sys.stdout.buffer, format=format)
        return
    path = Path(output or ".")
    if path.is_dir():
        path /= Path(f"{dataset}.{format or 'csv'}").name
        if path.exists():
            raise typer.TyperException(f"{path} exists; to replace it, name it in --output.")
    with progress_bar("Exporting"):
        remote.client.datasets.export(dataset, path, format=format)
    if remote.json:
        print_json({"path": str(path)})
    else:
        print(printable(path))


def delete(dataset: DatasetId, remote: Remote, yes: Yes = False) -> None:
    """Delete a dataset. Models trained on it keep working."""
    found = remote.client.datasets.get(dataset)
    confirm(f"Delete {found.id} and its {found.n_rows} row(s)?", yes)
    remote.client.datasets.delete(found)
    say(f"Deleted {found.id}.")


COMMANDS = (list_, upload, show, export, delete)
