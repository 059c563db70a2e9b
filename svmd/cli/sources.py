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

from svmd import Client
from svmd._datasets import discard
from svmd._files import file_name, with_text
from svmd.cli.terminal import Bar, progress_bar, warn
from svmd.results import Dataset

Data: TypeAlias = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A table's file, such as CSV, Excel or LIBSVM; - for stdin; or a dataset's id.",
    ),
]

_option = partial(typer.Option, rich_help_panel="Reading the file (detected by default)")


@dataclass(frozen=True)
class ReadOptions:
    format: Annotated[
        str | None, _option(help="csv, xlsx, xls, ods, parquet, json, jsonl, libsvm, arff or npy.")
    ] = None
    delimiter: Annotated[str | None, _option(help="One character, tab or space.")] = None
    quote: Annotated[str | None, _option(help="The character around cells, or none.")] = None
    escape: Annotated[str | None, _option(help="The character before a quote, or none.")] = None
    decimal: Annotated[str | None, _option(help="The decimal mark: . or ,")] = None
    date_order: Annotated[str | None, _option(help="dmy, mdy or ymd, for 03/04/2025.")] = None
    sheet: Annotated[str | None, _option(help="A sheet's name, or its number from 1.")] = None
    skip_lines: Annotated[int | None, _option(help="How many lie above the table.")] = None
    header: Annotated[
        bool | None, _option("--header/--no-header", help="Whether line 1 names the columns.")
    ] = None
    encoding: Annotated[str | None, _option(help="A Python codec, such as cp1250.")] = None
    types: Annotated[
        list[str] | None,
        _option(
            metavar="COLUMN:TYPE,…", help="Each of number, category, boolean, datetime or vector."
        ),
    ] = None
    extends: Annotated[
        str | None, _option(metavar="DATASET", help="Put that dataset's rows before the file's.")
    ] = None

    def for_upload(self) -> dict[str, Any]:
        types = {}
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
    """Upload a file. `text_columns` are kept as written, even if they look like numbers."""
    with watched(file) as source:
        dataset = client.datasets.upload(
            source,
            name=name or (None if file == "-" else file_name(file)),
            **with_text(options.for_upload(), text_columns),
        )
    warn(dataset.warnings)
    return dataset


@contextmanager
def watched(file: str) -> Iterator[BinaryIO]:
    """Open a path, or stdin for -, and show a progress bar as it is read."""
    with (
        nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as source,
        progress_bar("Uploading") as bar,
    ):
        yield cast(BinaryIO, _Watched(source, bar))


def stored_dataset(client: Client, data: str, options: ReadOptions) -> Dataset | None:
    """Return the dataset whose id is `data`, or None if `data` names a file."""
    if not re.fullmatch(r"ds_\w+", data) or Path(data).exists():
        return None
    if options != ReadOptions():
        raise typer.BadParameter("a stored dataset cannot be read anew.", param_hint="DATA")
    return client.datasets.get(data)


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
    if stored := stored_dataset(client, data, options):
        yield stored
        return
    dataset = upload_file(client, data, options, text_columns=text_columns)
    kept = False
    try:
        yield dataset
        kept = keep
    finally:
        if not kept:
            warn(discard(client.datasets, dataset))


class _Watched:
    """A file that moves a progress bar as it is read."""

    def __init__(self, file: BinaryIO, bar: Bar) -> None:
        self._file = file
        self._bar = bar
        self.seekable, self.seek, self.tell = file.seekable, file.seek, file.tell
        self._size = os.fstat(file.fileno()).st_size if file.seekable() else 0

    def read(self, size: int) -> bytes:
        chunk = self._file.read(size)
        if not chunk:
            self._bar.update(1, "The server is reading the file")
        elif self._size:
            self._bar.update(self._file.tell() / self._size, "Uploading")
        return chunk
