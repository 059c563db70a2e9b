"""Keeping short jobs from waiting behind long ones.

Nobody knows how long a job will take, so it is tried. A worker whose job goes on for long runs a
waiting job beside it, for one *turn*. If that is not enough, the job is set aside until a worker
is free. Free workers take jobs in the order of their submission, and a job on its turn inherits
the worker only if no earlier one is set aside, so long ones cannot starve.
"""

from datetime import timedelta

import sqlalchemy as sa

from service.jobs.lease import Lease
from service.storage.database import shared_clock
from service.storage.tables import jobs

_LEFT_TO_FREE_WORKERS = timedelta(seconds=1)
_LONG_AFTER_TURNS = 1 / 3
_YOUNG_FOR_STALE_PERIODS = 2


def next_in_turn(connection: sa.Connection, own_turns: float) -> Lease | None:
    """The job to run beside one that has lasted so many turns.

    A job that has lost its worker comes first, and does not wait for the other to prove long.
    """
    is_new = jobs.c.started_at.is_(None)
    waited = jobs.c.heartbeat_at < shared_clock(connection) - _LEFT_TO_FREE_WORKERS
    query = sa.select(jobs.c.id, jobs.c.lease).where(waited)
    query = query.filter_by(status="queued", parent_id=None, is_long=False)
    if own_turns < _LONG_AFTER_TURNS:
        query = query.where(~is_new)
    row = connection.execute(query.order_by(is_new, jobs.c.id).limit(1)).first()
    return None if row is None else Lease(row.id, row.lease)


def has_overtaken(connection: sa.Connection, lease: Lease) -> bool:
    """Whether an earlier job has been set aside, and waits for a worker to become free."""
    earlier = sa.exists().where(jobs.c.status == "queued", jobs.c.is_long, jobs.c.id < lease.job_id)
    return bool(connection.scalar(sa.select(earlier)))


def first_gives_way(first: Lease, second: Lease, head_start: float, stale_seconds: float) -> bool:
    """At the end of the second job's turn, whether the first is set aside instead.

    A restarted worker takes a later job while its old one still counts as running. That later job
    gives the place back, unless much of its work would be lost. Ids sort by time of submission.
    """
    return second.job_id < first.job_id and head_start < _YOUNG_FOR_STALE_PERIODS * stale_seconds
