"""One version: how good it is, its diagnostics, the rows that it fits worst, and its export."""

from pathlib import Path
from typing import Annotated

from fastapi import Query, Response

from service.console.charts.heat_map import heat_map
from service.console.charts.mistakes import against_actual, held_out_confusion, sample_confusion
from service.console.charts.picture import picture
from service.console.downloads import written
from service.console.listings import dataset_titles, job_exists
from service.console.pages.subject import VERSION, Subject
from service.console.paging import Pager
from service.console.routing import REFUSALS, new_router, refusal
from service.console.row_numbers import RowNumbers
from service.console.suspect_rows import suspect_rows, write_suspects
from service.datasets.store import get_dataset
from service.serving.dependencies import AppCache
from service.serving.version_routes import ExportOptions, export_version
from service.web.offloading import AppOffloader
from svmd_core.errors import ProblemError
from svmd_core.inspection.diagnostics import diagnose
from svmd_core.inspection.diagnostics_report import DiagnosticsQuery
from svmd_core.inspection.sample import take_sample
from svmd_core.inspection.suspects import find_suspects

router = new_router()


@router.get(VERSION)
def overview(subject: Subject) -> Response:
    pipeline, version, table = subject.pipeline, subject.version, subject.table()
    confusion, drawn, scatter, no_picture = held_out_confusion(version.cv), None, None, None
    try:
        sample = take_sample(pipeline, table, version.weight)
        confusion = confusion or sample_confusion(pipeline, sample)
        scatter = against_actual(pipeline, sample)
        drawn = picture(pipeline, sample)
    except ProblemError as error:  # Such as a kernel that overflows.
        no_picture = str(error)
    with subject.database.read() as connection:
        titles, has_job = (
            dataset_titles(connection, [version.dataset]),
            job_exists(connection, version.job),
        )
        numbers = RowNumbers()
        if version.dataset in titles and version.warnings:
            numbers = RowNumbers.of(connection, get_dataset(connection, version.dataset))
    used = {version.target, version.weight, *pipeline.schema.names}
    return subject.render(
        "overview",
        name_row=numbers.name,
        unused=[each.name for each in table.columns if each.name not in used] if table else [],
        cv=version.cv,
        confusion=confusion,
        scatter=scatter,
        heat_map=heat_map(version.cv),
        picture=drawn,
        no_picture=no_picture,
        dataset=titles.get(version.dataset or ""),
        has_job=has_job,
    )


@router.get(f"{VERSION}/diagnostics")
def diagnostics_page(subject: Subject, page: int = 1, rows: int = 1) -> Response:
    """`page` is that of the machines, and `rows` that of the rows that fit worst."""
    version, pipeline, table = subject.version, subject.pipeline, subject.table()
    found, suspects = (
        diagnose(version, pipeline, DiagnosticsQuery()),
        find_suspects(version, pipeline),
    )
    of_machines = Pager.of(page, len(found.machines))
    of_rows = Pager.of(rows, len(suspects.rows)) if suspects else None
    worst, numbers = None, None
    if suspects and of_rows and table and version.dataset:
        with subject.database.read() as connection:
            numbers = RowNumbers.of(connection, get_dataset(connection, version.dataset))
        worst = suspect_rows(pipeline, table, numbers, suspects, of_rows.items)
    return subject.render(
        "diagnostics",
        found=found,
        machines=found.machines[of_machines.items],
        of_machines=of_machines,
        of_rows=of_rows,
        worst=worst,
        numbers=numbers,
        spread=pipeline.target.spread,
        is_sparse=bool(table and table.sparse),
    )


@router.get(f"{VERSION}/diagnostics/rows")
async def download_suspects(subject: Subject, offloader: AppOffloader) -> Response:
    name, number = subject.model.name, subject.version.version

    async def write(path: Path) -> None:
        await offloader.run(subject.loaded.n_bytes, write_suspects, name, number, path)

    return await written(f"{name}-{number}-worst-rows.csv", write)


@router.get(f"{VERSION}/export")
async def export(
    subject: Subject,
    cache: AppCache,
    offloader: AppOffloader,
    options: Annotated[ExportOptions, Query()],
) -> Response:
    """The API's own download, which does not take the console's cookie."""
    try:
        return await export_version(cache, offloader, *subject.path, options)
    except REFUSALS as error:
        return subject.render("not_exported", refusal(subject.request, error))
