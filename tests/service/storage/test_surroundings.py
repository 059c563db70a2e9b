"""Databases as companies run them: pooled, shared, without special rights, old or frozen."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import psycopg
import pytest

from service.jobs import store
from service.jobs.kinds.train import Train, TrainSpec
from service.jobs.lease import Lease
from service.jobs.queue import JobQueue
from service.runtime.migration import migrate
from service.storage.database import Database, DatabaseUnavailableError, take_turn
from tests.postgres import find_pgbouncer
from tests.service.api import eventually, ok, refused

ONE = "SELECT 1"


@pytest.fixture
def pooled_url(postgres, postgres_url):
    """A plain user's, through PgBouncer in transaction mode."""
    if find_pgbouncer() is None:
        pytest.skip("PgBouncer is not installed")
    with postgres.pooled(postgres.new_plain_user(postgres_url)) as url:
        yield url


def test_sqlite_before_3_35_is_refused_at_the_start(tmp_path):
    if not (library := os.environ.get("OLD_SQLITE_LIBRARY")):
        pytest.skip("OLD_SQLITE_LIBRARY does not name a build of SQLite 3.34")
    command = [sys.executable, "-m", "svmd", "serve", "--port", "0"]
    command += ["--database", f"sqlite:///{tmp_path}/svmd.db"]
    # Python's own library follows, for two functions that its module links to and svmd never calls.
    own = [each.path for each in psutil.Process().memory_maps() if "/libsqlite3." in each.path]
    environment = os.environ | {"LD_PRELOAD": " ".join([library, *own])}
    ended = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 1
    assert "SQLite 3.34" in ended.stderr and "3.35" in ended.stderr
    assert not any(tmp_path.iterdir())


def test_two_plain_users_in_one_database_share_no_queue_and_no_lock(postgres, postgres_url):
    urls = [postgres.new_plain_user(postgres_url) for _ in range(2)]
    for url in urls:
        migrate(url)
    with closing(Database(urls[0])) as ours, closing(Database(urls[1], 5)) as theirs:
        with ours.write() as connection, theirs.write() as beside:
            take_turn(connection, "queue")
            take_turn(beside, "queue")
            spec = TrainSpec(dataset="d", model="m")
            store.add_job(connection, JobQueue(ours), "job", Train(), spec, [])
        lease = Lease("job", 1)
        assert JobQueue(ours).not_waiting([lease]) == []
        assert JobQueue(theirs).not_waiting([lease]) == [lease]


def test_a_pooled_transaction_has_its_idle_limit_and_leaves_nothing_behind(pooled_url):
    limit = "SHOW idle_in_transaction_session_timeout"
    with closing(Database(pooled_url)) as database:
        for transaction in (database.read, database.write) * 8:
            with transaction() as connection:
                assert connection.exec_driver_sql(limit).scalar() == "10s"
    with psycopg.connect(pooled_url, prepare_threshold=None) as next_user:
        assert next_user.execute(limit).fetchall() == [("0",)]
        assert next_user.execute("SELECT name FROM pg_prepared_statements").fetchall() == []


@pytest.mark.slow
def test_a_plain_user_works_through_pgbouncer_and_outlasts_a_frozen_server(
    postgres, postgres_url, pooled_url, start_server, connect
):
    with ThreadPoolExecutor() as starts:
        list(starts.map(migrate, [pooled_url] * 2))
    server = start_server(database_url=pooled_url, workers=1)
    api = connect(server)
    dataset = api.table(x=range(12), y="aaaaaabbbbbb")
    versions = [api.train(dataset, cv={"folds": 2}) for _ in range(7)]
    ok(api.delete(f"/models/{versions.pop()['model']}"), 204)
    eventually(lambda: server.sql("SELECT id FROM removals") == [])
    answer = api.predict(versions[0], [[11]])
    assert answer["predictions"] == ["b"]

    with postgres.frozen():
        api.timeout = 20
        with ThreadPoolExecutor(50) as callers:
            waiting = [callers.submit(api.get, "/datasets") for _ in range(49)]
            waiting.append(callers.submit(api.submit, dataset))
            assert api.predict(versions[0], [[11]]) == answer
            assert "\nsvmd_database_up 0" in api.get("/metrics").text
        for call in waiting:
            refused(call.result(), 503, "database_unavailable")
        assert api.predict(versions[0], [[11]]) == answer
        assert ok(api.get("/health/ready")) == {"status": "degraded"}
    api.timeout = 120
    eventually(lambda: api.get("/health/ready").json()["status"] == "ok")
    assert api.train(dataset)["version"] == 1

    server.stop()
    # DBOS logs a traceback when it cannot poll, which the fixture would take for a fault.
    lines = server.log.splitlines()
    server.log_path.write_text("\n".join(line for line in lines if "OperationalError" not in line))
    with psycopg.connect(postgres_url) as owner:
        here = "SELECT oid FROM pg_database WHERE datname = current_database()"
        locks = f"SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND database = ({here})"
        assert owner.execute(locks).fetchall() == []


@pytest.mark.slow
def test_a_slow_statement_is_waited_for_and_a_frozen_server_is_not(postgres, postgres_url):
    def ask(statement):
        with database.read() as connection:
            return connection.exec_driver_sql(statement).scalar()

    def is_answered():
        try:
            return ask(ONE)
        except DatabaseUnavailableError:
            return False

    with closing(Database(postgres_url)) as database:
        assert ask("SELECT 1 FROM pg_sleep(2.5)") == 1
        with postgres.frozen():
            for _ in range(20):
                with pytest.raises(DatabaseUnavailableError, match="does not answer"):
                    ask(ONE)
        eventually(is_answered)
