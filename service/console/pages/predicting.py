"""Predicting for many rows: a dropped file at once, or a stored dataset in a job."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from anyio.to_thread import run_sync
from fastapi import Response

from service.console.downloads import written
from service.console.file_predictions import predict_and_keep
from service.console.kept_files import copy_file
from service.console.once import form_key
from service.console.pages.subject import VERSION, ShownVersion, Subject
from service.console.rendering import redirect
from service.console.routing import REFUSALS, Fields, Form, new_router, refusal
from service.console.uploads import chosen_file, keep_upload, read_options, required
from service.datasets.contents import open_table
from service.jobs.kinds.prediction import PredictDataset, PredictionSpec
from service.jobs.submission import AppJobs
from service.web.offloading import AppOffloader
from svmd_core.errors import ProblemError
from svmd_core.readers.options import FileOptions
from svmd_core.readers.reading import reading_cost

router = new_router()

_PREDICT = f"{VERSION}/predict"
_MOST_COPIED = 200
"""Of a wider dataset, only the columns that are no features stand beside the predictions."""


@router.get(_PREDICT)
def predict_page(subject: Subject) -> Response:
    return _page(subject, {})


@router.post(_PREDICT)
async def predict_file(
    subject: Subject, offloader: AppOffloader, form: Form, fields: Fields
) -> Response:
    name, number = subject.model.name, subject.version.version
    kept, predicted, problem = None, None, None
    try:
        async with chosen_file(subject.database, form, "file") as file:
            kept = await keep_upload(subject.database, file)
            received, options = required(file), FileOptions.model_validate(read_options(fields))
            n_bytes = reading_cost(received.path) + subject.loaded.n_bytes
            predicted = await offloader.run(
                n_bytes, predict_and_keep, name, number, received, options, subject.outputs
            )
    except REFUSALS as error:
        problem = refusal(subject.request, error)
    return await run_sync(partial(_page, subject, fields, problem, kept=kept, predicted=predicted))


@router.get(f"{_PREDICT}/{{file_id}}")
async def download(subject: Subject, file_id: str) -> Response:
    async def write(path: Path) -> None:
        await run_sync(copy_file, subject.database, file_id, path)

    return await written(f"{subject.model.name}-{subject.version.version}-predictions.csv", write)


@router.post(f"{_PREDICT}/dataset")
def predict_dataset(subject: Subject, jobs: AppJobs, fields: Fields) -> Response:
    version = subject.version
    try:
        asked = {"model": version.model, "version": version.version, "outputs": subject.outputs}
        spec = PredictionSpec.model_validate(asked | {"dataset": fields.get("dataset")})
        names = [column.name for column in open_table(subject.database, spec.dataset).columns]
        if len(names) > _MOST_COPIED:
            names = [name for name in names if not subject.pipeline.schema.uses(name)]
        spec = spec.model_copy(update={"keep": names[:_MOST_COPIED] or None})
        job_id = jobs.submit(PredictDataset(), spec, form_key(fields))
    except REFUSALS as error:
        return _page(subject, fields, refusal(subject.request, error), about="dataset")
    return redirect(f"/console/jobs/{job_id}")


def _page(
    subject: ShownVersion, given: Mapping[str, str], error: ProblemError | None = None, **shown: Any
) -> Response:
    context = {"kept": None, "predicted": None, "about": "file"} | shown
    return subject.render(
        "predict",
        error,
        given=given,
        datasets=subject.datasets(given.get("dataset")),
        spread=subject.pipeline.target.spread,
        **context,
    )
