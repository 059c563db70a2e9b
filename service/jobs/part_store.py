"""The parts of long jobs in the database: a checkpoint, and a list that workers share.

A part is held under a job's lease, and is open again as soon as that lease is not current.
"""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from service.jobs.lease import Lease
from service.jobs.transitions import FIT_PREFIX, add
from service.storage.blobs import delete_blob, write_blob
from service.storage.database import insert_if_absent
from service.storage.tables import jobs, new_id, search_parts

if TYPE_CHECKING:  # Solver processes use this module, and start sooner without DBOS.
    from service.jobs.queue import JobQueue

_HELD = sa.exists().where(
    jobs.c.id == search_parts.c.holder,
    jobs.c.lease == search_parts.c.holder_lease,
    jobs.c.status == "running",
)
_UNFINISHED = search_parts.c.result.is_(None)
OF_FITS = search_parts.c.key.startswith(FIT_PREFIX)
OF_SEARCHES = ~OF_FITS


def has_parts(connection: sa.Connection, job_id: str) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(search_parts.c.job_id == job_id))))


def publish(
    connection: sa.Connection, job_id: str, tasks: dict[str, Any], deadline: datetime | None
) -> None:
    """Make `tasks`, by key, the search's unfinished parts; finished ones stay as they are."""
    own = search_parts.c.job_id == job_id
    connection.execute(search_parts.delete().where(own, OF_SEARCHES, _UNFINISHED, ~_HELD))
    for position, (key, task) in enumerate(tasks.items()):
        values = {"position": position, "task": task, "deadline": deadline}
        insert_if_absent(connection, search_parts, job_id=job_id, key=key, **values)


def claim(
    connection: sa.Connection,
    job_id: str,
    holder: Lease,
    key: str | None = None,
    kind: sa.ColumnElement[bool] = OF_SEARCHES,
) -> sa.Row[*tuple[Any, ...]] | None:
    """Take the part with that key, or else the first open one. None if there is none."""
    is_open = (search_parts.c.job_id == job_id, kind, _UNFINISHED, ~_HELD)
    first = sa.select(search_parts.c.key).where(*is_open).order_by(search_parts.c.position).limit(1)
    # Otherwise all the workers that ask at once would go for the same part, and all but one miss.
    key = key or connection.scalar(first.with_for_update(skip_locked=True))
    take = search_parts.update().where(*is_open, search_parts.c.key == key)
    take = take.values(holder=holder.job_id, holder_lease=holder.number)
    return connection.execute(take.returning(*search_parts.c["key", "task", "deadline"])).first()


def holds_any(connection: sa.Connection, holder: Lease) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(*_held_by(holder)))))


def let_go(connection: sa.Connection, holder: Lease) -> None:
    """Open the parts that were claimed under that lease."""
    connection.execute(search_parts.update().where(*_held_by(holder)).values(holder=None))


def forget(connection: sa.Connection, job_id: str) -> None:
    connection.execute(search_parts.delete().filter_by(job_id=job_id))


def finish(connection: sa.Connection, job_id: str, key: str, result: bytes) -> None:
    part = search_parts.update().filter_by(job_id=job_id, key=key).where(_UNFINISHED)
    connection.execute(part.values(result=result))


def fit_keys(connection: sa.Connection, job_id: str) -> set[str]:
    keys = sa.select(search_parts.c.key).where(search_parts.c.job_id == job_id, OF_FITS)
    return set(connection.scalars(keys))


def offer(
    connection: sa.Connection,
    job_id: str,
    key: str,
    position: int,
    packed: bytes,
    share: float,
    deadline: datetime | None,
) -> None:
    """List a part of a fit. It may take that `share` of the time until `deadline`."""
    task = {"blob": write_blob(connection, packed), "share": share}
    values = {"position": position, "task": task, "deadline": deadline}
    if not insert_if_absent(connection, search_parts, job_id=job_id, key=key, **values):
        delete_blob(connection, str(task["blob"]))
        # It was offered before, and the job may have taken it back just as an outage began.
        again = search_parts.update().filter_by(job_id=job_id, key=key, holder=job_id)
        connection.execute(again.values(holder=None))


def finish_fit(connection: sa.Connection, job_id: str, key: str, result: bytes) -> None:
    """Store the result of a fit's part, and drop its rows if it was on offer."""
    part = {"job_id": job_id, "key": key}
    if not insert_if_absent(connection, search_parts, **part, position=0, task={}, result=result):
        finish(connection, job_id, key, result)
        task = connection.scalars(sa.select(search_parts.c.task).filter_by(**part)).one()
        if "blob" in task:
            delete_blob(connection, task["blob"])


def results(connection: sa.Connection, job_id: str, keys: Collection[str]) -> dict[str, bytes]:
    if not keys:
        return {}
    finished = (search_parts.c.job_id == job_id, ~_UNFINISHED)
    present: Sequence[str] = connection.scalars(
        sa.select(search_parts.c.key).where(*finished)
    ).all()
    result = sa.select(search_parts.c.result).where(*finished)
    return {
        key: connection.scalars(result.filter_by(key=key)).one() for key in present if key in keys
    }


def count_open(connection: sa.Connection, job_id: str, *kind: sa.ColumnElement[bool]) -> int:
    count = sa.select(sa.func.count()).select_from(search_parts)
    return connection.scalars(
        count.where(search_parts.c.job_id == job_id, *kind, _UNFINISHED, ~_HELD)
    ).one()


def count_assistants(connection: sa.Connection, job_id: str) -> int:
    count = sa.select(sa.func.count()).where(jobs.c.parent_id == job_id, jobs.c.status == "running")
    return connection.scalars(count).one()


def call_for_help(connection: sa.Connection, queue: "JobQueue", job_id: str) -> None:
    """While the job has open parts, keep one assistant in the queue for any idle worker."""
    waiting = sa.exists().where(jobs.c.parent_id == job_id, jobs.c.status == "queued")
    if count_open(connection, job_id) and not connection.scalar(sa.select(waiting)):
        same = sa.select(*jobs.c["kind", "dataset_id", "spec", "trace_context"]).filter_by(
            id=job_id
        )
        values = connection.execute(same).one()._asdict()
        add(connection, queue, new_id("job"), parent_id=job_id, warnings=[], **values)


def _held_by(holder: Lease) -> tuple[sa.ColumnElement[bool], ...]:
    own = search_parts.c.holder == holder.job_id, search_parts.c.holder_lease == holder.number
    return (*own, _UNFINISHED)
