"""`Client.datasets`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from svmd._connection import Connection, route
from svmd.results import Dataset, Label

Rows: TypeAlias = Sequence[Mapping[str, Any] | Sequence[Any]]

_CHUNK_BYTES = 2**18


class Datasets:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def upload(
        self,
        file: str | os.PathLike[str] | BinaryIO,
        *,
        name: str | None = None,
        types: Mapping[str, str] | None = None,
        extends: Dataset | str | None = None,
        idempotency_key: str | None = None,
        **read_options: Any,
    ) -> Dataset:
        """Stream a file, given by its path or opened in binary mode.

        `types` maps columns to types. It and `read_options` (`format`, `delimiter`, `decimal`,
        `header`, `encoding`) override what the server detects. With `extends`, the new dataset is
        that one's rows and then these.
        """
        pairs = ",".join(f"{column}:{kind}" for column, kind in (types or {}).items())
        with ExitStack() as stack:
            if isinstance(file, str | os.PathLike):
                name = name or file_name(file)
                file = stack.enter_context(Path(file).open("rb"))
            return self._connection.fetch(
                Dataset,
                "POST",
                "/datasets",
                query={"name": name, "types": pairs or None, **_extending(extends), **read_options},
                # In chunks: given the file itself, httpx would take a pipe to be empty.
                content=iter(partial(file.read, _CHUNK_BYTES), b""),
                idempotency_key=idempotency_key,
            )

    def create(
        self,
        rows: Rows,
        *,
        columns: Sequence[str] | None = None,
        name: str | None = None,
        extends: Dataset | str | None = None,
        idempotency_key: str | None = None,
    ) -> Dataset:
        """Store rows given as dicts, or as lists in the order of `columns`."""
        body = {"name": name, "columns": columns, "rows": rows}
        return self._connection.fetch(
            Dataset,
            "POST",
            "/datasets",
            query=_extending(extends),
            body=body,
            idempotency_key=idempotency_key,
        )

    def list(self) -> Iterator[Dataset]:
        """Newest first."""
        return self._connection.items(Dataset, "/datasets")

    def get(self, dataset: Dataset | str) -> Dataset:
        return self._connection.fetch(Dataset, "GET", route("datasets", dataset_id(dataset)))

    def rows(self, dataset: Dataset | str) -> Iterator[dict[str, Label | None]]:
        """Sparse rows leave out their zeros."""
        path = route("datasets", dataset_id(dataset), "rows")
        return self._connection.items(dict[str, Label | None], path)

    def delete(self, dataset: Dataset | str) -> None:
        """Refused while a job needs the dataset. Models trained on it keep working."""
        self._connection.send("DELETE", route("datasets", dataset_id(dataset)))


def _extending(dataset: Dataset | str | None) -> dict[str, str]:
    return {} if dataset is None else {"extends": dataset_id(dataset)}


def file_name(path: str | os.PathLike[str]) -> str:
    """The last part of a path, as valid Unicode, which a file's name need not be."""
    return os.fsencode(Path(path).name).decode(errors="replace")


def dataset_id(dataset: Dataset | str) -> str:
    return dataset.id if isinstance(dataset, Dataset) else dataset
