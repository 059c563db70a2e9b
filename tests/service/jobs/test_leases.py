"""A worker that has lost its lease can change nothing."""

import io
from dataclasses import replace
from datetime import timedelta

import pytest
import sqlalchemy as sa

from service.datasets.schemas import ReadOptions
from service.datasets.store import create_dataset
from service.jobs import store, transitions, turns
from service.jobs.execution import execute
from service.jobs.kinds.interface import Work
from service.jobs.kinds.train import Train, TrainSpec
from service.jobs.lease import Lease
from service.jobs.part_store import holds_any
from service.jobs.queue import JobQueue
from service.runtime.children import kill, send_line, start_child
from service.runtime.messages import Assignment
from service.runtime.migration import migrate
from service.settings import Settings
from service.storage.database import Database, DatabaseUnavailableError
from service.storage.tables import jobs, now, versions
from svmd_core.budget import Budget
from svmd_core.readers.reading import read_file

BUDGET = Budget(report=lambda *_: None, threads=lambda: 1)


@pytest.fixture
def database(new_database):
    url = new_database()
    migrate(url)
    database = Database(url)
    yield database
    database.close()


@pytest.fixture
def spec(database):
    parsed = read_file(io.BytesIO(b"x,y\n0,a\n1,b\n"), ReadOptions(), Settings())
    return TrainSpec(dataset=create_dataset(database, parsed, None).id, model="m", target="y")


def test_a_worker_that_wakes_after_its_job_was_handed_on_publishes_nothing(database, spec):
    queue, old, new = JobQueue(database), Lease("job", 1), Lease("job", 2)
    with database.write() as connection:
        store.add_job(connection, queue, "job", Train(), spec, [])
        assert transitions.claim(connection, old, "host")
    transitions.reap(database, queue, stale_seconds=0, max_attempts=3)
    with database.write() as connection:
        assert transitions.claim(connection, new, "host")
        assert not transitions.heartbeat(connection, old, 0.5, "Training")

    execute(Work(database, Settings(), old, BUDGET))
    with database.read() as connection:
        assert connection.execute(versions.select()).all() == []
    execute(Work(database, Settings(), new, BUDGET))
    with database.read() as connection:
        assert store.get_job(connection, "job").result.version == 1


def test_the_queue_entry_rolls_back_with_the_job(database, spec):
    queue, lease = JobQueue(database), Lease("job", 1)
    with pytest.raises(InterruptedError), database.write() as connection:
        store.add_job(connection, queue, "job", Train(), spec, [])
        raise InterruptedError
    assert queue.not_waiting([lease]) == [lease]
    with database.write() as connection:
        store.add_job(connection, queue, "job", Train(), spec, [])
    assert queue.not_waiting([lease]) == []


def test_a_claim_whose_reply_was_lost_can_be_repeated(database, spec):
    with database.write() as connection:
        store.add_job(connection, JobQueue(database), "job", Train(), spec, [])
    for _ in range(2):
        with database.write() as connection:
            assert transitions.claim(connection, Lease("job", 1), "host")
            assert store.get_job(connection, "job").attempts == 1


def test_a_job_that_was_dequeued_and_never_claimed_is_queued_again(database, spec):
    queue, old, new = JobQueue(database), Lease("job", 1), Lease("job", 2)
    with database.write() as connection:
        store.add_job(connection, queue, "job", Train(), spec, [])
    assert transitions.reap(database, queue, 0, 3, {old}) == set()
    with database.write() as connection:
        # What a worker leaves behind if it dies between the two.
        connection.exec_driver_sql(
            "UPDATE workflow_status SET status = 'PENDING', executor_id = 'gone'"
        )

    suspects = transitions.reap(database, queue, 0, 3)
    assert queue.not_waiting([new]) == [new]
    transitions.reap(database, queue, 0, 3, suspects)
    assert queue.not_waiting([new]) == []
    with database.write() as connection:
        assert store.get_job(connection, "job").attempts == 0
        assert not transitions.claim(connection, old, "host")
        assert transitions.claim(connection, new, "host")


def test_a_job_that_is_started_out_of_order_runs_once(database, spec):
    queue, old = JobQueue(database), Lease("job", 1)
    with database.write() as connection:
        store.add_job(connection, queue, "job", Train(), spec, [])
        assert transitions.claim_out_of_order(connection, old, "host") == Lease("job", 2)
        assert transitions.claim_out_of_order(connection, old, "another") is None
        assert not transitions.claim(connection, old, "another")
    queue.withdraw(old)
    assert queue.not_waiting([old]) == [old]


def test_a_job_that_lost_its_worker_has_the_next_turn_and_a_long_one_has_none(database, spec):
    queue = JobQueue(database)

    def next_beside(own_turns):
        with database.write() as connection:
            connection.execute(jobs.update().values(heartbeat_at=now() - timedelta(seconds=5)))
            lease = turns.next_in_turn(connection, own_turns)
        return lease and lease.job_id

    with database.write() as connection:
        for name in ("a-long", "b-new", "c-new", "d-lost"):
            store.add_job(connection, queue, name, Train(), spec, [])
        assert turns.next_in_turn(connection, 1) is None
        for name in ("a-long", "d-lost"):
            transitions.claim(connection, Lease(name, 1), "host")
        transitions.set_aside(connection, queue, Lease("a-long", 1))
    assert (next_beside(0), next_beside(1)) == (None, "b-new")
    transitions.reap(database, queue, stale_seconds=0, max_attempts=3)
    assert (next_beside(0), next_beside(1)) == ("d-lost", "d-lost")


def test_a_search_that_an_outage_has_interrupted_takes_up_its_own_part_again(database):
    rows = b"x,y\n" + b"".join(b"%d,%d\n" % (x, x > 4) for x in range(10))
    dataset = create_dataset(database, read_file(io.BytesIO(rows), ReadOptions(), Settings()), None)
    spec = TrainSpec(dataset=dataset.id, model="m", target="y", cv={"folds": 2})
    lease, n_reports = Lease("job", 1), 0
    with database.write() as connection:
        store.add_job(connection, JobQueue(database), "job", Train(), spec, [])
        transitions.claim(connection, lease, "host")

    def run(report):
        settings = Settings(search_share_seconds=0)
        execute(Work(database, settings, lease, replace(BUDGET, report=report)))

    def lose_the_database(*_):
        with database.read() as connection:
            if holds_any(connection, lease):
                raise DatabaseUnavailableError

    def count(*_):
        nonlocal n_reports
        n_reports += 1
        assert n_reports < 200, "it waits for the part that it holds itself"

    with pytest.raises(DatabaseUnavailableError):
        run(lose_the_database)
    run(count)
    with database.read() as connection:
        assert store.get_job(connection, "job").status == "succeeded"


def test_a_wrong_statement_is_not_waited_out_as_an_outage(database):
    with pytest.raises(sa.exc.DBAPIError), database.read() as connection:
        connection.exec_driver_sql("SELECT absent FROM jobs")


@pytest.mark.slow
def test_a_solver_whose_worker_has_died_does_not_fail_the_job(database, spec):
    with database.write() as connection:
        store.add_job(connection, JobQueue(database), "job", Train(), spec, [])
        transitions.claim(connection, Lease("job", 1), "host")
    settings = Settings(database_url=database.url, background_niceness=0)
    solver = start_child("service.runtime.solver_main", settings, replies=True)
    try:
        # A worker's death closes two pipes, and the solver may notice this one first.
        with solver.stdout:
            assert "idle" in solver.stdout.readline()
        send_line(solver, Assignment(job_id="job", lease=1, host="host").model_dump_json())
        solver.wait(60)
    finally:
        kill(solver)
    with database.read() as connection:
        assert store.get_job(connection, "job").status == "running"
