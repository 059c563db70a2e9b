"""Trains the model `penguins` on the Palmer penguins table; demo/NOTICE gives its credit."""

import json
from importlib.resources import files

from starlette.concurrency import run_in_threadpool

from service.datasets.schemas import ReadOptions
from service.datasets.store import create_dataset
from service.errors import ServiceCode
from service.jobs.kinds.train import Train, TrainSpec
from service.jobs.submission import Jobs
from service.models.store import get_model
from svmd_core.errors import ProblemError
from svmd_core.readers.reading import read_file

_MODEL = "penguins"
_WAIT_SECONDS = 600
_PENGUIN = {
    "island": "Biscoe",
    "bill_length_mm": 47.5,
    "bill_depth_mm": 15.0,
    "flipper_length_mm": 218,
    "body_mass_g": 4950,
    "sex": "female",
}


async def run_demo(jobs: Jobs, url: str) -> str:
    """Train the model unless it exists, and return what to tell the user."""
    try:
        if job_id := await run_in_threadpool(_submit_unless_trained, jobs):
            job = await jobs.wait_for(job_id, _WAIT_SECONDS)
            if job.status != "succeeded":
                return (
                    f"The demo model is not ready: its job is {job.status} ({url}/jobs/{job.id})."
                )
    except ProblemError as error:
        return f"The demo model cannot be trained: {error.detail}"
    body = json.dumps({"model": _MODEL, "rows": [_PENGUIN]})
    return (
        f"The demo model {_MODEL} is ready. Try it:\n"
        f"curl {url}/predict -H 'Content-Type: application/json' -d '{body}'"
    )


def _submit_unless_trained(jobs: Jobs) -> str | None:
    try:
        with jobs.database.read() as connection:
            get_model(connection, _MODEL)
        return None
    except ProblemError as error:
        if error.code is not ServiceCode.MODEL_NOT_FOUND:
            raise
    with files("service.demo").joinpath("penguins.csv").open("rb") as file:
        parsed = read_file(file, ReadOptions(), jobs.settings)
    dataset = create_dataset(jobs.database, parsed, _MODEL)
    spec = TrainSpec(
        dataset=dataset.id, model=_MODEL, target="species", exclude=["year"], auto=True
    )
    return jobs.submit(Train(), spec)
