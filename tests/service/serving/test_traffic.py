"""Several processes' counts meet in the database, outlast an outage, and announce drift once."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import sqlalchemy as sa

from service.models.store import add_version, delete_versions
from service.runtime.migration import migrate
from service.serving.cache import load_version
from service.serving.traffic import Traffic
from service.serving.traffic_store import latest_checks
from service.storage.database import Database
from service.storage.tables import events
from service.webhooks import outbox
from svmd_core.pipeline.storage_format import dump_pipeline
from tests.svmd_core.tables import trained
from tests.svmd_core.texts import table_with

WIDTH = 14


@pytest.fixture(scope="module")
def database(new_database):
    migrate(url := new_database())
    with closing(Database(url)) as database:
        outbox.subscribe(database)
        yield database


@pytest.fixture
def loaded(database):
    x = np.random.default_rng(0).normal(size=(WIDTH, 300))
    new = trained(table_with(**{f"x{at}": x[at] for at in range(WIDTH)}, y=x[0]), target="y")
    with database.write() as connection:
        number = add_version(connection, "m", new.content, dump_pipeline(new.pipeline)).version
    with database.read() as connection:
        loaded = load_version(connection, "m", number)
    yield loaded
    with database.write() as connection:
        connection.execute(events.delete())
        delete_versions(connection, "m", None)


def send(traffic, loaded, n_rows, moved=(), seed=1):
    x = np.random.default_rng(seed).normal(size=(n_rows, WIDTH))
    x[:, list(moved)] += 3
    traffic.count(loaded, loaded.pipeline.encoder.read_numbers(x), None)


def checked(database):
    with database.read() as connection:
        [check] = latest_checks(connection)
    return check


def announced(database):
    with database.read() as connection:
        bodies = map(json.loads, connection.scalars(sa.select(events.c.body).order_by(events.c.id)))
        return [sorted(b["data"]["features"]) for b in bodies if b["type"] == "drift.detected"]


def test_processes_that_store_at_once_lose_nothing_and_announce_once(database, loaded):
    def serve(seed):
        traffic = Traffic()
        for turn in range(3):
            send(traffic, loaded, 50, moved=[3], seed=[seed, turn, 1])
            traffic.store(database, check_all=True)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(serve, range(4)))
    assert (checked(database).n_rows, announced(database)) == (600, [["x3"]])

    send(traffic := Traffic(), loaded, 600, moved=range(2, WIDTH))
    traffic.store(database, check_all=True)
    assert [len(names) for names in announced(database)] == [1, 12]
    assert (checked(database).n_drifted, len(checked(database).features)) == (12, 10)


def test_counts_wait_out_an_outage(database, loaded, tmp_path):
    send(traffic := Traffic(), loaded, 40)
    with closing(Database(f"sqlite:///{tmp_path}/absent/svmd.db")) as unreachable:
        traffic.store(unreachable)
        assert unreachable.failed_at > 0
    send(traffic, loaded, 2)
    traffic.store(database)
    assert (checked(database).n_rows, announced(database)) == (42, [])
