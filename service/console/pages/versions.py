"""One version: how good it is, trying it, its diagnostics and its export."""

from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

from fastapi import Depends, Query, Request, Response

from service.access.guard import Guard
from service.console.charts.heat_map import heat_map
from service.console.charts.mistakes import against_actual, held_out_confusion, sample_confusion
from service.console.charts.picture import picture
from service.console.rendering import PAGE_SIZE, render
from service.console.routing import REFUSALS, Fields, new_router, refusal
from service.console.row_form import RowForm, curl_line, example_row
from service.datasets.contents import open_table
from service.errors import ServiceCode
from service.models import store
from service.models.schemas import Model
from service.serving.cache import LoadedVersion
from service.serving.dependencies import AppCache
from service.serving.version_routes import ExportOptions, export_version
from service.settings import Settings
from service.storage.database import Database
from service.web.dependencies import AppDatabase, AppSettings, provided
from service.web.offloading import AppOffloader
from service.web.parameters import ModelName, Reference
from svmd_core.errors import ProblemError
from svmd_core.inspection.diagnostics import diagnose
from svmd_core.inspection.diagnostics_report import DiagnosticsQuery
from svmd_core.inspection.sample import take_sample
from svmd_core.pipeline.intervals import FEWEST_RESIDUALS
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.prediction import Question, predict_rows
from svmd_core.pipeline.rows import Record
from svmd_core.tables.table import Table
from svmd_core.versions.description import Version

router = new_router()

_VERSION = "/console/models/{name}/versions/{version}"
_WORST_ROWS = 8


@dataclass(frozen=True, eq=False)
class _Subject:
    request: Request
    model: Model
    version: Version
    loaded: LoadedVersion

    @property
    def pipeline(self) -> Pipeline:
        return self.loaded.pipeline

    def table(self) -> Table | None:
        """None if the version was imported, or its dataset has been deleted."""
        try:
            dataset = self.version.dataset
            return (
                None if dataset is None else open_table(provided(self.request, Database), dataset)
            )
        except ProblemError as error:
            if error.code is not ServiceCode.UNKNOWN_DATASET:
                raise
            return None

    def render(self, template: str, error: ProblemError | None = None, **context: Any) -> Response:
        return render(
            self.request, template, error, model=self.model, version=self.version, **context
        )

    def prediction_body(self, row: Record) -> dict[str, Any]:
        body = {"model": self.model.name, "version": self.version.version, "rows": [row]}
        if (self.version.n_residuals or 0) >= FEWEST_RESIDUALS:
            return body | {"outputs": ["interval"]}
        with_probability = self.pipeline.model.calibrated and self.version.classes
        return body | ({"outputs": ["probability"]} if with_probability else {})

    def curl(self, row: Record) -> str:
        root = provided(self.request, Settings).root_path
        url = self.request.base_url.replace(path=f"{root}/predict")
        return curl_line(str(url), self.prediction_body(row), provided(self.request, Guard).keys_on)


def _subject(
    request: Request, database: AppDatabase, cache: AppCache, name: ModelName, version: Reference
) -> _Subject:
    with database.read() as connection:
        model = store.get_model(connection, name)
        described = store.get_version(connection, name, store.resolve(connection, name, version))
    loaded = cache.get(name, described.version)
    return _Subject(request, model, described, loaded)


Subject: TypeAlias = Annotated[_Subject, Depends(_subject)]


@router.get(_VERSION)
def overview(subject: Subject) -> Response:
    pipeline, cv, table = subject.pipeline, subject.version.cv, subject.table()
    confusion, drawn, scatter, no_picture = held_out_confusion(cv), None, None, None
    try:
        sample = take_sample(pipeline, table)
        confusion = confusion or sample_confusion(pipeline, sample)
        scatter = against_actual(pipeline, sample)
        drawn = picture(pipeline, sample)
    except ProblemError as error:  # Such as a kernel that overflows.
        no_picture = str(error)
    return subject.render(
        "overview",
        cv=cv,
        confusion=confusion,
        scatter=scatter,
        heat_map=heat_map(cv),
        picture=drawn,
        no_picture=no_picture,
        has_dataset=table is not None,
    )


@router.get(f"{_VERSION}/try")
def try_page(
    subject: Subject, settings: AppSettings, row: Annotated[int, Query(ge=0)] = 0
) -> Response:
    form, table = RowForm(subject.pipeline.schema), subject.table()
    values = form.show(example_row(subject.pipeline, table, row))
    curl = subject.curl(form.read(values, settings.max_json_depth))
    n_rows = table.n_rows if table else None
    return subject.render(
        "try", form=form, values=values, curl=curl, answer=None, row=row, n_rows=n_rows
    )


@router.post(f"{_VERSION}/try")
def try_row(subject: Subject, settings: AppSettings, fields: Fields) -> Response:
    form, curl, answer, problem = RowForm(subject.pipeline.schema), None, None, None
    try:
        row = form.read(fields, settings.max_json_depth)
        question = Question(outputs=subject.prediction_body(row).get("outputs", ()))
        answer = predict_rows(subject.pipeline, [row], None, question, settings)
        curl = subject.curl(row)
    except REFUSALS as error:
        problem = refusal(subject.request, error)
    return subject.render(
        "try", problem, form=form, values=fields, curl=curl, answer=answer, n_rows=None
    )


@router.get(f"{_VERSION}/diagnostics")
def diagnostics_page(subject: Subject, cursor: Annotated[int, Query(ge=0)] = 0) -> Response:
    found = diagnose(subject.version, subject.pipeline, DiagnosticsQuery())
    slacks = (each for machine in found.machines for each in machine.largest_slacks or ())
    worst = {each.row: each.slack for each in sorted(slacks, key=lambda each: each.slack)}
    worst.pop(None, None)
    stop = cursor + PAGE_SIZE
    return subject.render(
        "diagnostics",
        found=found,
        worst=Counter(worst).most_common(_WORST_ROWS),
        machines=found.machines[cursor:stop],
        next=stop if stop < len(found.machines) else None,
    )


@router.get(f"{_VERSION}/export")
async def export(
    cache: AppCache,
    offloader: AppOffloader,
    name: ModelName,
    version: Reference,
    options: Annotated[ExportOptions, Query()],
) -> Response:
    """The API's own download, which does not take the console's cookie."""
    return await export_version(cache, offloader, name, version, options)
