"""From a command's DATA argument to a dataset on the server."""

import csv
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, BinaryIO, TypeAlias, cast

import typer

from svmd import APIError, Client, SvmdError
from svmd._datasets import file_name
from svmd.cli.terminal import Bar, progress_bar, say, warn
from svmd.results import Dataset

Data: TypeAlias = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A CSV, LIBSVM or JSON file, gzipped or not; - for stdin; or a dataset's id.",
    ),
]

_option = partial(typer.Option, rich_help_panel="Reading the file (detected by default)")


@dataclass(frozen=True)
class ReadOptions:
    format: Annotated[str | None, _option(help="csv, libsvm or json.")] = None
    delimiter: Annotated[str | None, _option(help="One character, tab or space.")] = None
    decimal: Annotated[str | None, _option(help="The decimal mark: . or ,")] = None
    header: Annotated[
        bool | None, _option("--header/--no-header", help="Whether line 1 names the columns.")
    ] = None
    encoding: Annotated[str | None, _option(help="A Python codec, such as cp1250.")] = None
    types: Annotated[
        list[str] | None,
        _option(metavar="COLUMN:TYPE,…", help="Each of number, category or boolean."),
    ] = None
    extends: Annotated[
        str | None, _option(metavar="DATASET", help="Put that dataset's rows before the file's.")
    ] = None

    def for_upload(self, text_columns: Iterable[str]) -> dict[str, Any]:
        types = dict.fromkeys(text_columns, "category")
        for entry in split_commas(self.types) or ():
            column, _, kind = entry.rpartition(":")
            if not column:
                raise typer.BadParameter("write COLUMN:TYPE.", param_hint="--types")
            types[column] = kind
        return vars(self) | {"types": types}


def split_commas(values: list[str] | None) -> list[str] | None:
    """The entries of an option that may be repeated. One with a comma is quoted as in CSV."""
    if not values:
        return None
    return [entry for value in values for entry in next(csv.reader([value]))]


def upload_file(
    client: Client,
    file: str,
    options: ReadOptions,
    *,
    name: str | None = None,
    text_columns: Iterable[str] = (),
) -> Dataset:
    """`text_columns` are kept as written, even if they look like numbers."""
    piped = file == "-"
    with (
        nullcontext(sys.stdin.buffer) if piped else Path(file).open("rb") as source,
        progress_bar("Uploading") as bar,
    ):
        dataset = client.datasets.upload(
            cast(BinaryIO, _Watched(source, bar)),
            name=name or (None if piped else file_name(file)),
            **options.for_upload(text_columns),
        )
    warn(dataset.warnings)
    return dataset


@contextmanager
def dataset_from(
    client: Client,
    data: str,
    options: ReadOptions,
    *,
    keep: bool = False,
    text_columns: Iterable[str] = (),
) -> Iterator[Dataset]:
    """A file's dataset is deleted after the block, unless `keep` is set and the block succeeds."""
    if re.fullmatch(r"ds_\w+", data) and not Path(data).exists():
        if options != ReadOptions():
            raise typer.BadParameter("a stored dataset cannot be read anew.", param_hint="DATA")
        yield client.datasets.get(data)
        return
    try:
        dataset = upload_file(client, data, options, text_columns=text_columns)
    except APIError as error:
        # The server blames `types`, which the user may never have given.
        raise SvmdError(error.detail.replace("`types` names", "The command needs")) from error
    kept = False
    try:
        yield dataset
        kept = keep
    finally:
        if not kept:
            _discard(client, dataset)


def _discard(client: Client, dataset: Dataset) -> None:
    """Never raises, which would hide the result or the first error."""
    try:
        client.datasets.delete(dataset)
    except SvmdError:
        say(f"An upload is left; run `svmd datasets delete {dataset.id}`.", label="warning")


class _Watched:
    """A file that moves a progress bar as it is read."""

    def __init__(self, file: BinaryIO, bar: Bar) -> None:
        self._file = file
        self._bar = bar
        self._size = os.fstat(file.fileno()).st_size if file.seekable() else 0

    def read(self, size: int) -> bytes:
        chunk = self._file.read(size)
        if not chunk:
            self._bar.update(1, "The server is reading the file")
        elif self._size:
            self._bar.update(self._file.tell() / self._size, "Uploading")
        return chunk
