"""A job's out-of-fold predictions, in chunks, so that a page never reads them all."""

from collections.abc import Iterator
from itertools import islice

import sqlalchemy as sa

from service.errors import ServiceCode
from service.jobs.store import get_job
from service.schemas import Page
from service.storage.database import Database
from service.storage.tables import datasets
from service.storage.tables import held_out_predictions as chunks
from svmd_core.errors import ProblemError
from svmd_core.selection.predictions import HeldOutPrediction, HeldOutPredictions

_CHUNK_ROWS = 10_000


def add_predictions(
    connection: sa.Connection, job_id: str, predictions: HeldOutPredictions
) -> None:
    for start in range(0, len(predictions), _CHUNK_ROWS):
        data = predictions.slice(start, start + _CHUNK_ROWS).to_bytes()
        connection.execute(chunks.insert(), {"job_id": job_id, "start": start, "data": data})


def require_predictions(database: Database, job_id: str) -> None:
    with database.read() as connection:
        job = get_job(connection, job_id)
        if connection.scalar(sa.select(sa.exists().where(chunks.c.job_id == job_id))):
            return
        has_dataset = connection.scalar(sa.select(sa.exists().where(datasets.c.id == job.dataset)))
    if job.erased_at or not has_dataset:
        absence = "its dataset or version was deleted"
    else:
        absence = "it did not cross-validate, or an earlier release ran it; run one with `cv`"
    reason = {
        "succeeded": absence,
        "failed": "it failed",
        "cancelled": "it was cancelled",
    }.get(job.status, "it has not ended; wait for it")
    raise ProblemError(
        ServiceCode.NO_PREDICTIONS, f"Job {job_id} has no out-of-fold predictions, since {reason}."
    )


def read_page(database: Database, job_id: str, start: int, limit: int) -> Page[HeldOutPrediction]:
    pieces = _read(database, job_id, start)
    found = (item for piece in pieces for item in piece.slice(0, limit + 1).items())
    items = list(islice(found, limit + 1))
    return Page(items=items[:limit], next=str(start + limit) if len(items) > limit else None)


def read_csv(database: Database, job_id: str) -> Iterator[str]:
    for position, piece in enumerate(_read(database, job_id, 0)):
        yield piece.to_csv(with_header=position == 0)


def _read(database: Database, job_id: str, start: int) -> Iterator[HeldOutPredictions]:
    """From item `start` on. No connection is held while a slow client reads."""
    own = sa.select(chunks.c.start, chunks.c.data).filter_by(job_id=job_id)
    while True:
        with database.read() as connection:
            around = own.where(chunks.c.start <= start).order_by(chunks.c.start.desc()).limit(1)
            if (row := connection.execute(around).first()) is None:
                return
        chunk = HeldOutPredictions.from_bytes(row.data)
        if start >= row.start + len(chunk):
            return
        yield chunk.slice(start - row.start, len(chunk))
        start = row.start + len(chunk)
