"""What jobs hold of a deleted dataset or version goes in the transaction that deletes it.

Requests, results, warnings and errors all quote columns, labels and cells. An erased job keeps
its ids, times, status and error code, and a cross-validation its scores, since `svmd crossval FILE`
deletes its own upload. Other tables follow a deletion by their foreign keys.
"""

from collections.abc import Iterable
from typing import Any, TypeAlias

import sqlalchemy as sa

from service.storage.idempotency import release_keys
from service.storage.tables import (
    datasets,
    held_out_predictions,
    job_annotations,
    jobs,
    now,
    versions,
)

_Job: TypeAlias = sa.Row[*tuple[Any, ...]]

_ERASABLE = sa.select(jobs.c.id).where(jobs.c.finished_at.is_not(None), jobs.c.erased_at.is_(None))
_ERASED_DETAIL = "The details were erased when the job's dataset or model was deleted."
_SCORES = {"metric", "metrics", "baseline", "p_value", "permutation_scores", "verdict"}
_CANDIDATE_SCORES = {"mean", "std", "scores", "status", "n_rows"}


def erase_jobs_of_dataset(connection: sa.Connection, dataset_id: str) -> None:
    """A job that made a version or a dataset keeps its result, which only describes that."""
    for job_id in connection.scalars(_ERASABLE.filter_by(dataset_id=dataset_id)).all():
        if _product_exists(connection, job_id):
            connection.execute(held_out_predictions.delete().filter_by(job_id=job_id))
        else:
            erase_jobs(connection, [job_id])


def erase_jobs_of_model(connection: sa.Connection, name: str) -> None:
    erase_jobs(connection, connection.scalars(_ERASABLE.filter_by(model=name)).all())


def erase_jobs_of_version(
    connection: sa.Connection, name: str, number: int, made_by: str | None
) -> None:
    """The job that made the version, and those that were about it."""
    of_model = connection.execute(_ERASABLE.filter_by(model=name).add_columns(jobs.c.spec))
    related = [job.id for job in of_model if job.id == made_by or job.spec.get("version") == number]
    erase_jobs(connection, [each for each in related if not _product_exists(connection, each)])


def erase_if_version_is_gone(connection: sa.Connection, job: _Job) -> None:
    """For a job that has just ended, since it may have run while its version was deleted."""
    number = job.spec.get("version")
    if job.result is None or number is None or _version_exists(connection, job.model, number):
        return
    if not _product_exists(connection, job.id):
        erase_jobs(connection, [job.id])


def erase_jobs(connection: sa.Connection, job_ids: Iterable[str]) -> None:
    for job_id in job_ids:
        ending = sa.select(jobs.c.kind, jobs.c.result, jobs.c.error).filter_by(id=job_id)
        if (job := connection.execute(ending).first()) is None:
            continue
        emptied = jobs.update().values(
            spec={},
            result=_scores_of(job.result) if job.result and job.kind == "crossval" else None,
            warnings=[],
            error=job.error and {"code": job.error["code"], "detail": _ERASED_DETAIL},
            erased_at=now(),
        )
        connection.execute(emptied.filter_by(id=job_id))
        connection.execute(held_out_predictions.delete().filter_by(job_id=job_id))
        connection.execute(job_annotations.delete().filter_by(id=job_id))
        release_keys(connection, job_id)


def _scores_of(cv: dict[str, Any]) -> dict[str, Any]:
    """What is kept is listed, so that a new field is erased until it is known to quote nothing."""

    def params(given: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in given.items() if name != "class_weight"}

    def candidate(full: dict[str, Any]) -> dict[str, Any]:
        return _only(_CANDIDATE_SCORES, full) | {"params": params(full["params"])}

    kept = _only(_SCORES, cv)
    kept |= {"best": candidate(cv["best"]), "candidates": list(map(candidate, cv["candidates"]))}
    if nested := cv.get("nested"):
        chosen = list(map(params, nested["params"]))
        kept["nested"] = _only(_CANDIDATE_SCORES, nested) | {"params": chosen}
    return kept


def _only(names: set[str], fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name in names}


def _product_exists(connection: sa.Connection, job_id: str) -> bool:
    """A version's description names the job that made it, and a dataset's has its own id."""
    result = connection.scalar(sa.select(jobs.c.result).filter_by(id=job_id)) or {}
    if result.get("job") == job_id:
        return _version_exists(connection, result["model"], result["version"])
    return bool(connection.scalar(sa.select(sa.exists().where(datasets.c.id == result.get("id")))))


def _version_exists(connection: sa.Connection, name: str, number: int) -> bool:
    found = sa.select(versions.c.version).filter_by(model=name, version=number)
    return connection.scalar(found) is not None
