"""A worker that has lost its lease can change nothing."""

import io

import pytest

from service.datasets.reading import read_file
from service.datasets.schemas import ReadOptions
from service.datasets.store import create_dataset
from service.jobs import store, transitions
from service.jobs.execution import execute
from service.jobs.lease import Lease
from service.jobs.queue import JobQueue
from service.models.store import list_models
from service.schemas import PageQuery
from service.server import migrate
from service.settings import Settings
from service.storage.database import Database
from service.training.budget import Budget
from service.training.spec import TrainSpec

BUDGET = Budget(report=lambda *_: None, threads=lambda: 1)


@pytest.fixture
def database(tmp_path):
    url = f"sqlite:///{tmp_path / 'svmd.db'}"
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
        store.add_job(connection, queue, "job", spec, [])
        assert transitions.claim(connection, old, "host")
    transitions.reap(database, queue, stale_seconds=0, max_attempts=3)
    with database.write() as connection:
        assert transitions.claim(connection, new, "host")
        assert not transitions.heartbeat(connection, old, 0.5, "Training")

    execute(database, Settings(), old, BUDGET)
    with database.read() as connection:
        assert list_models(connection, PageQuery()).items == []
    execute(database, Settings(), new, BUDGET)
    with database.read() as connection:
        assert store.get_job(connection, "job").result.version == 1


def test_the_queue_entry_rolls_back_with_the_job(database, spec):
    queue, lease = JobQueue(database), Lease("job", 1)
    with pytest.raises(InterruptedError), database.write() as connection:
        store.add_job(connection, queue, "job", spec, [])
        raise InterruptedError
    assert queue.not_waiting([lease]) == [lease]
    with database.write() as connection:
        store.add_job(connection, queue, "job", spec, [])
    assert queue.not_waiting([lease]) == []
