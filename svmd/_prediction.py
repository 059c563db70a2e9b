"""Predicting for any amount of data: in as many requests as it takes, all on one version."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Generic, TypeAlias, TypeVar

import httpx

from svmd._connection import Connection
from svmd._datasets import Datasets, discard, upload_body
from svmd._errors import APIError, SvmdError
from svmd._files import File, FileBody, file_body, is_file, read_query, with_text
from svmd._models import Models, text_columns
from svmd._tables import OneRow, PlainRow, Rows, Table, one_row, table_of
from svmd.results import CsvPrediction, Dataset, Notice, Prediction, Version

DEFAULT_PAGE_SIZE = 50_000

Data: TypeAlias = Rows | File | Dataset
Answer = TypeVar("Answer", Prediction, CsvPrediction)

_MOST_CELLS_IN_A_PAGE = 1_000_000
_LONGEST_IN_A_QUERY = 2000
_TOO_MUCH = ("limit_exceeded", "body_too_large")
_NOT_PER_ROW = ("classes", "warnings")
_CSV_LINE = re.compile(r'((?:"[^"]*+"|[^"\r\n]++)*+)\r?\n')


@dataclass(frozen=True)
class Question:
    """The fields that every request of one prediction has."""

    model: str
    version: int | str | None = None
    keep: Sequence[str] | None = None
    outputs: Sequence[str] | None = None
    threshold: float | None = None
    coverage: float | None = None
    _: KW_ONLY
    reference: PlainRow | None = None
    permutations: int | None = None

    def explained_by(self, reference: OneRow | None, permutations: int | None) -> "Question":
        return replace(self, reference=one_row(reference), permutations=permutations)


@dataclass(frozen=True)
class Form(Generic[Answer]):
    """One of the forms that the server answers in."""

    media_type: str
    read: Callable[[Connection, httpx.Response], Answer]
    rows_of: Callable[[Sequence[Answer]], dict[str, Any]]
    """The fields that hold the rows of all these pages."""

    def joined(self, pages: Sequence[Answer], more: Sequence[Notice] = ()) -> Answer:
        warnings = [*more, *(warning for page in pages for warning in page.warnings)]
        distinct = {warning.message: warning for warning in warnings}
        update = self.rows_of(pages) | {"warnings": list(distinct.values())}
        return pages[-1].model_copy(update=update)


class Predictor(Generic[Answer]):
    def __init__(self, connection: Connection, form: Form[Answer]) -> None:
        self._connection = connection
        self._form: Form[Answer] = form

    def whole(
        self,
        question: Question,
        data: Data,
        columns: Sequence[str] | None,
        page_size: int,
        read_options: Mapping[str, Any],
    ) -> Answer:
        if is_file(data):
            if columns is not None:
                raise SvmdError("A file names its own columns; leave out `columns`.")
            with file_body(data) as body:
                return self._of_file(question, body, page_size, read_options)
        if read_options:
            raise SvmdError(f"`{min(read_options)}` is no option for rows or a dataset; remove it.")
        if isinstance(data, Dataset):
            return self._form.joined(list(self.pages(question, data.id, page_size)))
        table = table_of(data, columns)
        if table.is_bare_matrix:
            version = self._answering(question)
            question, table = replace(question, version=version.version), table.for_version(version)
        return self._form.joined(list(self.pages(question, table, page_size)))

    def pages(self, question: Question, source: Table | str, size: int) -> Iterator[Answer]:
        """For rows, or for a dataset by its id. Pages shrink until the server takes them."""
        if size < 1:
            raise SvmdError("`page_size` must be at least 1.")
        if isinstance(source, Table) and len(source.rows):
            size = min(size, rows_per_page(source))
        offset: int | None = 0
        while offset is not None:
            try:
                page = self._ask(body=vars(question) | _page_of(source, offset, size))
            except APIError as error:
                if error.code not in _TOO_MUCH or size == 1:
                    raise
                size //= 2
                continue
            yield page
            question = replace(question, version=page.version)
            if isinstance(source, Table):
                offset = offset + size if offset + size < len(source.rows) else None
            else:
                offset = page.next_offset

    def _of_file(
        self, question: Question, body: FileBody, page_size: int, read_options: Mapping[str, Any]
    ) -> Answer:
        """In one request if the server takes that, else by way of a dataset.

        A dataset may be of any length, and its few stray cells become missing, with a warning.
        """
        # In a query, a comma would split the name.
        has_comma = any("," in name for name in question.keep or ())
        reference = None if question.reference is None else json.dumps(question.reference)
        if has_comma or read_options.get("extends") or len(reference or "") > _LONGEST_IN_A_QUERY:
            return self._of_upload(question, body, page_size, read_options)
        query = vars(question) | {"reference": reference}
        query |= read_query(**self._with_kept_types(question, read_options))
        try:
            return self._ask(query=query, content=body)
        except APIError as error:
            if error.code not in ("limit_exceeded", "invalid_value"):
                raise
            refusal = error
        try:
            return self._of_upload(question, body, page_size, read_options)
        except APIError as error:
            if error.code != "insufficient_scope":
                raise
            detail = f"{refusal.detail.rstrip('.')}, or use a key with the scope train."
            raise refusal.reworded(detail) from error

    def _of_upload(
        self, question: Question, body: FileBody, page_size: int, read_options: Mapping[str, Any]
    ) -> Answer:
        version = self._answering(question)
        question = replace(question, version=version.version)
        options = with_text(read_options, text_columns(version, question.keep or ()))
        dataset: Dataset = upload_body(self._connection, body, **options)
        try:
            pages = list(self.pages(question, dataset.id, page_size))
        finally:
            left: list[Notice] = discard(Datasets(self._connection), dataset)
        return self._form.joined(pages, [*dataset.warnings, *left])

    def _with_kept_types(
        self, question: Question, read_options: Mapping[str, Any]
    ) -> Mapping[str, Any]:
        sparse = bool(question.keep) and self._answering(question).sparse
        return with_kept_types(read_options, question.keep or (), sparse)

    def _answering(self, question: Question) -> Version:
        """Found by asking about no rows."""
        number = self._ask(body=vars(question) | {"rows": []}).version
        return Models(self._connection).version(question.model, number)

    def _ask(self, **request: Any) -> Answer:
        accept = self._form.media_type
        response = self._connection.send("POST", "/predict", accept=accept, safe=True, **request)
        return self._form.read(self._connection, response)


def rows_per_page(table: Table) -> int:
    """The most rows to convert and send at once, for a table that has some."""
    [row] = table.plain_rows(0, 1)
    cells = row.values() if isinstance(row, dict) else row
    width = sum(len(cell) if isinstance(cell, list) else 1 for cell in cells) or 1
    return min(len(table.rows), _MOST_CELLS_IN_A_PAGE // width or 1)


def with_kept_types(
    read_options: Mapping[str, Any], keep: Sequence[str], sparse: bool
) -> Mapping[str, Any]:
    """Options that echo a column alike at any size of file. A feature keeps its type."""
    if not sparse:
        return with_text(read_options, keep)
    # A LIBSVM label such as +1 would be echoed as text.
    label = {"label": "number"} if "label" in keep else {}
    return {**read_options, "types": label | dict(read_options.get("types") or {})}


def _page_of(source: Table | str, offset: int, size: int) -> dict[str, Any]:
    if isinstance(source, Table):
        page = {"columns": source.columns, "rows": source.plain_rows(offset, offset + size)}
        return page | {"first_row": offset} if offset else page
    return {"dataset": source, "offset": offset, "limit": size}


def _json_rows(pages: Sequence[Prediction]) -> dict[str, Any]:
    """Outputs are not listed here, so that those of a newer server are joined too."""
    per_row = [
        name
        for name, value in pages[-1]
        if isinstance(value, list) and name not in _NOT_PER_ROW
        if all(len(getattr(page, name)) == len(page.predictions) for page in pages)
    ]
    return {name: [value for page in pages for value in getattr(page, name)] for name in per_row}


def _read_csv(connection: Connection, response: httpx.Response) -> CsvPrediction:
    headers = response.headers
    with connection.expecting_svmd():
        following = headers.get("Svmd-Next-Offset")
        warnings = json.loads(headers.get("Svmd-Warnings", "[]"))
        if untold := int(headers.get("Svmd-Warning-Count", 0)) - len(warnings):
            message = f"{untold} more warning(s) did not fit beside the CSV; JSON has them all."
            warnings.append(Notice(code="more_warnings", message=message))
        return CsvPrediction(
            model=headers["Svmd-Model"],
            version=int(headers["Svmd-Version"]),
            text=_CSV_LINE.sub("\\1\n", response.text),
            next_offset=None if following is None else int(following),
            warnings=warnings,
        )


def _csv_rows(pages: Sequence[CsvPrediction]) -> dict[str, Any]:
    headless = (_CSV_LINE.sub("", page.text, count=1) for page in pages[1:])
    return {"text": pages[0].text + "".join(headless)}


JSON = Form("application/json", lambda connection, r: connection.read(Prediction, r), _json_rows)
CSV = Form("text/csv", _read_csv, _csv_rows)
