"""What a version relies on: starting the job that measures it, and its latest result."""

from collections.abc import Mapping

from fastapi import Response

from service.console.listings import dataset_titles, latest_job
from service.console.once import form_key
from service.console.pages.subject import VERSION, ShownVersion, Subject
from service.console.rendering import redirect
from service.console.routing import REFUSALS, Fields, new_router, refusal
from service.jobs.kinds.importance import ImportanceRequest, MeasureImportance
from service.jobs.store import get_job
from service.jobs.submission import AppJobs
from service.serving.scoring import shares_rows
from svmd_core.errors import ProblemError

router = new_router()

_IMPORTANCE = f"{VERSION}/importance"
_MOST_ROWS = 5000


@router.get(_IMPORTANCE)
def importance_page(subject: Subject) -> Response:
    return _page(subject, {})


@router.post(_IMPORTANCE)
def measure(subject: Subject, jobs: AppJobs, fields: Fields) -> Response:
    name, number = subject.path
    try:
        asked = ImportanceRequest(dataset=fields.get("dataset", ""), max_rows=_MOST_ROWS)
        job_id = jobs.submit(
            MeasureImportance(), asked, form_key(fields), model=name, version=number
        )
    except REFUSALS as error:
        return _page(subject, fields, refusal(subject.request, error))
    return redirect(f"/console/jobs/{job_id}?follow=1")


def _page(
    subject: ShownVersion, given: Mapping[str, str], error: ProblemError | None = None
) -> Response:
    name, number = subject.model.name, subject.version.version
    with subject.database.read() as connection:
        job_id = latest_job(connection, MeasureImportance.name, name, number)
        job = get_job(connection, job_id) if job_id else None
        titles = dataset_titles(connection, [job.dataset] if job else [])
        flatters = job and job.dataset and shares_rows(connection, subject.version, job.dataset)
    shown = {"job": job, "titles": titles, "flatters": flatters, "given": given}
    return subject.render(
        "importance", error, datasets=subject.datasets(given.get("dataset")), **shown
    )
