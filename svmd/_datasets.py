"""`Client.datasets`."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, cast

from svmd._connection import Connection, route
from svmd._errors import SvmdError
from svmd._files import File, FileBody, file_body, is_file, read_query, replacing, with_text
from svmd._sparse import SparseRows, libsvm_file
from svmd._tables import PlainRow, Rows, plain_labels, table_of
from svmd.results import Dataset, Label, Notice

_Record: TypeAlias = dict[str, Label | list[float] | None]
_FORMATS = {".parquet": "parquet", ".pq": "parquet", ".libsvm": "libsvm", ".svm": "libsvm"}


class Datasets:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def upload(
        self,
        file: File | Rows,
        *,
        name: str | None = None,
        types: Mapping[str, str] | None = None,
        extends: Dataset | str | None = None,
        idempotency_key: str | None = None,
        **read_options: Any,
    ) -> Dataset:
        """Stream a file, given by its path or opened in binary mode. Other data goes to `create`.

        `types` maps columns to types. It and `read_options` (`format`, `delimiter`, `sheet`, …)
        override what the server detects. With `extends`, the new dataset is that one's rows and
        then these.
        """
        options = {"name": name, "types": types, "extends": extends, **read_options}
        if not is_file(file):
            return self.create(cast(Rows, file), idempotency_key=idempotency_key, **options)
        with file_body(file) as body:
            return upload_body(self._connection, body, idempotency_key, **options)

    def create(
        self,
        rows: Rows,
        *,
        columns: Sequence[str] | None = None,
        labels: Iterable[Any] | None = None,
        name: str | None = None,
        types: Mapping[str, str] | None = None,
        extends: Dataset | str | None = None,
        idempotency_key: str | None = None,
        **read_options: Any,
    ) -> Dataset:
        """Store dicts, lists, a dict of columns, an array, a sparse matrix, or a frame.

        Lists and arrays have the `columns` given, else c1, c2, … as in a file without a header.
        A sparse matrix without `columns` becomes LIBSVM data, its first column the index 1.
        `labels` become the column `label`.
        """
        table = table_of(rows, columns)
        labels = None if labels is None else plain_labels(labels, len(table.rows))
        if isinstance(table.rows, SparseRows) and table.is_bare_matrix:
            options = {"name": name, "types": types, "extends": extends, **read_options}
            file = libsvm_file(table.rows, labels)
            return self.upload(file, idempotency_key=idempotency_key, **options, format="libsvm")
        plain, columns = table.plain_rows(), table.columns
        if columns is None and plain and all(isinstance(row, list) for row in plain):
            columns = [f"c{number}" for number in range(1, len(plain[0]) + 1)]
        if labels is not None:
            plain, columns = _labelled(plain, columns, labels)
        options = with_text(read_options | {"types": types}, table.categorical)
        query = _extending(extends) | read_query(**options)
        body = {"name": name, "columns": columns, "rows": plain}
        return self._connection.create(
            Dataset, "/datasets", idempotency_key, query=query, body=body
        )

    def list(self, *, q: str | None = None) -> Iterator[Dataset]:
        """List the datasets, newest first; with `q`, those whose name or id holds its words."""
        return self._connection.items(Dataset, "/datasets", q=q)

    def get(self, dataset: Dataset | str) -> Dataset:
        return self._connection.fetch(Dataset, "GET", route("datasets", dataset_id(dataset)))

    def rows(self, dataset: Dataset | str) -> Iterator[_Record]:
        """Iterate over a dataset's rows. Sparse rows leave out their zeros."""
        path = route("datasets", dataset_id(dataset), "rows")
        return self._connection.items(_Record, path)

    def export(self, dataset: Dataset | str, file: File, *, format: str | None = None) -> None:
        """Stream a dataset to a path or an open binary file, as `csv`, `parquet` or `libsvm`.

        The format is by default that of the path's suffix, or else CSV.
        """
        path = route("datasets", dataset_id(dataset), "export")
        if format is None and isinstance(file, str | os.PathLike):
            format = _FORMATS.get(Path(file).suffix.lower())
        with replacing(file) as target:
            self._connection.download(path, {"format": format}, target)

    def delete(self, dataset: Dataset | str) -> None:
        """Delete a dataset, unless a job needs it. Models trained on it keep working."""
        self._connection.send("DELETE", route("datasets", dataset_id(dataset)))


def upload_body(
    connection: Connection,
    body: FileBody,
    idempotency_key: str | None = None,
    *,
    name: str | None = None,
    extends: Dataset | str | None = None,
    **read_options: Any,
) -> Dataset:
    query = {"name": name or body.name} | _extending(extends) | read_query(**read_options)
    return connection.create(Dataset, "/datasets", idempotency_key, query=query, content=body)


def discard(datasets: Datasets, dataset: Dataset) -> list[Notice]:
    """Delete a temporary upload. A failure is only a warning, so the caller keeps its result."""
    try:
        datasets.delete(dataset)
    except SvmdError:
        message = f"An upload is left; run `svmd datasets delete {dataset.id}` with an admin key."
        return [Notice(code="upload_left", message=message)]
    return []


def dataset_id(dataset: Dataset | str) -> str:
    if not isinstance(dataset, Dataset | str):
        raise SvmdError(
            f"A {type(dataset).__name__} is not a stored dataset; "
            "pass it to `datasets.upload` first, and give what that returns."
        )
    return dataset.id if isinstance(dataset, Dataset) else dataset


def _labelled(
    rows: list[PlainRow], columns: Sequence[str] | None, labels: list[Any]
) -> tuple[list[PlainRow], list[str] | None]:
    if "label" in (columns or ()) or any(isinstance(row, dict) and "label" in row for row in rows):
        raise SvmdError("The data has a column 'label' already; rename it, or leave out `labels`.")
    pairs = zip(rows, labels, strict=True)
    labelled: list[PlainRow] = [
        row | {"label": label} if isinstance(row, dict) else [*row, label] for row, label in pairs
    ]
    return labelled, None if columns is None else [*columns, "label"]


def _extending(dataset: Dataset | str | None) -> dict[str, Any]:
    return {} if dataset is None else {"extends": dataset_id(dataset)}
