"""Trying a version on one row."""

from typing import Annotated, Any

from fastapi import Query, Response
from fastapi.responses import PlainTextResponse

from service.access.guard import Guard
from service.console.column_page import place_in
from service.console.explanation import explain
from service.console.pages.subject import VERSION, ShownVersion, Subject
from service.console.routing import REFUSALS, Fields, new_router, refusal
from service.console.row_form import RowForm, curl_line, example_row
from service.console.row_numbers import RowNumbers
from service.datasets.store import get_dataset
from service.settings import Settings
from service.web.dependencies import AppSettings, provided
from svmd_core.errors import ProblemError
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.prediction import Question, predict_rows
from svmd_core.pipeline.rows import Record

router = new_router()

_TRY = f"{VERSION}/try"
_MOST_SECONDS_TO_EXPLAIN = 3


@router.get(_TRY)
def try_page(
    subject: Subject, settings: AppSettings, row: Annotated[int, Query(ge=0)] = 0
) -> Response:
    form, table = RowForm(subject.pipeline.schema), subject.table()
    values = form.show(example_row(subject.pipeline, table, row))
    curl = _curl(subject, form.read(values, settings.max_json_depth))
    another = (row + 1 + table.n_rows * 5 // 13) % table.n_rows if table else ""
    return _page(subject, form, values | {"row": str(row), "another": str(another)}, curl=curl)


@router.post(_TRY)
def try_row(subject: Subject, settings: AppSettings, fields: Fields) -> Response:
    form, pipeline = RowForm(subject.pipeline.schema), subject.pipeline
    try:
        row = form.read(fields, settings.max_json_depth)
        answer = predict_rows(pipeline, [row], None, Question(outputs=subject.outputs), settings)
    except REFUSALS as error:
        return _page(subject, form, fields, refusal(subject.request, error))
    why = _why(pipeline, row, settings)
    return _page(subject, form, fields, curl=_curl(subject, row), answer=answer, **why)


@router.post(f"{_TRY}/curl")
def curl_of_row(subject: Subject, settings: AppSettings, fields: Fields) -> Response:
    """For the script, which keeps the line in step with the form."""
    try:
        row = RowForm(subject.pipeline.schema).read(fields, settings.max_json_depth)
    except ProblemError as error:
        return PlainTextResponse(f"# {error.detail}")
    return PlainTextResponse(_curl(subject, row))


def _origin(subject: ShownVersion, row: int) -> dict[str, Any] | None:
    """Where the row that filled the form stands in its file, and its true answer."""
    if row < 0 or (table := subject.table()) is None:
        return None
    row %= table.n_rows
    with subject.database.read() as connection:
        numbers = RowNumbers.of(connection, get_dataset(connection, subject.version.dataset or ""))
    labels = table.slice(row, row + 1).find(subject.version.target or "")
    return {"name": numbers.name(row), "label": None if labels is None else labels.cells()[0]}


def _curl(subject: ShownVersion, row: Record) -> str:
    request = subject.request
    body = {"model": subject.model.name, "version": subject.version.version, "rows": [row]}
    if outputs := subject.outputs:
        body["outputs"] = outputs
    url = request.base_url.replace(path=f"{provided(request, Settings).root_path}/predict")
    return curl_line(str(url), body, provided(request, Guard).keys_on)


def _why(pipeline: Pipeline, row: Record, settings: Settings) -> dict[str, Any]:
    """Apart from the answer, which is shown even if it cannot be explained in good time."""
    seconds = min(settings.max_explain_seconds, _MOST_SECONDS_TO_EXPLAIN)
    limits = settings.model_copy(update={"max_explain_seconds": seconds})
    question = Question(outputs=("decision", "contributions"))
    try:
        answers = predict_rows(pipeline, [row], None, question, limits)
    except ProblemError as error:
        return {"why": None, "unexplained": error}
    return {"why": explain(answers, row), "caveats": answers.outputs["contributions"].warnings}


def _page(
    subject: ShownVersion,
    form: RowForm,
    values: dict[str, str],
    error: ProblemError | None = None,
    **shown: Any,
) -> Response:
    return subject.render(
        "try",
        error,
        form=form,
        values=values,
        spread=subject.pipeline.target.spread,
        origin=_origin(subject, place_in(values, "row", -1)),
        only_row=lambda _: "the row",
        **{"curl": None, "answer": None} | shown,
    )
