"""`Client.datasets`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

from svmd._connection import Connection, route
from svmd._errors import SvmdError
from svmd._files import File, FileBody, file_body, is_file, read_query, with_text
from svmd._tables import Rows, table_of
from svmd.results import Dataset, Label, Notice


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
        name: str | None = None,
        types: Mapping[str, str] | None = None,
        extends: Dataset | str | None = None,
        idempotency_key: str | None = None,
        **read_options: Any,
    ) -> Dataset:
        """Store dicts, lists, a dict of columns, a NumPy array, or a pandas or Polars frame.

        Lists and arrays have the `columns` given, else c1, c2, … as in a file without a header.
        """
        table = table_of(rows, columns)
        plain, columns = table.plain_rows(), table.columns
        if columns is None and plain and all(isinstance(row, list) for row in plain):
            columns = [f"c{number}" for number in range(1, len(plain[0]) + 1)]
        options = with_text(read_options | {"types": types}, table.categorical)
        query = _extending(extends) | read_query(**options)
        body = {"name": name, "columns": columns, "rows": plain}
        return self._connection.create(
            Dataset, "/datasets", idempotency_key, query=query, body=body
        )

    def list(self) -> Iterator[Dataset]:
        """List the datasets, newest first."""
        return self._connection.items(Dataset, "/datasets")

    def get(self, dataset: Dataset | str) -> Dataset:
        return self._connection.fetch(Dataset, "GET", route("datasets", dataset_id(dataset)))

    def rows(self, dataset: Dataset | str) -> Iterator[dict[str, Label | None]]:
        """Iterate over a dataset's rows. Sparse rows leave out their zeros."""
        path = route("datasets", dataset_id(dataset), "rows")
        return self._connection.items(dict[str, Label | None], path)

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


def _extending(dataset: Dataset | str | None) -> dict[str, Any]:
    return {} if dataset is None else {"extends": dataset_id(dataset)}
