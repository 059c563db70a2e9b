"""`svmd datasets`."""

from itertools import islice
from typing import Annotated, TypeAlias

import typer

from svmd.cli import views
from svmd.cli.remote import Limit, Remote
from svmd.cli.sources import ReadOptions, upload_file
from svmd.cli.terminal import Yes, confirm, say, warn

DatasetId: TypeAlias = Annotated[str, typer.Argument(metavar="DATASET", help="The dataset's id.")]


def list_(remote: Remote, limit: Limit = 20) -> None:
    """List datasets, newest first."""
    remote.show(list(islice(remote.client.datasets.list(), limit or None)), views.datasets)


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


def delete(dataset: DatasetId, remote: Remote, yes: Yes = False) -> None:
    """Delete a dataset. Models trained on it keep working."""
    found = remote.client.datasets.get(dataset)
    confirm(f"Delete {found.id} and its {found.n_rows} row(s)?", yes)
    remote.client.datasets.delete(found)
    say(f"Deleted {found.id}.")


COMMANDS = (list_, upload, show, delete)
