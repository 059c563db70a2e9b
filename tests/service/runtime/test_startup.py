import gzip
import json
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from service.errors import StartupError
from service.runtime.migration import migrate
from service.runtime.server import serve
from service.settings import Settings
from service.storage.database import Database
from service.storage.tables import metadata
from tests.conftest import FORMAT_1
from tests.faults.cluster import WorkerNode
from tests.service.api import ok


def test_concurrent_migrations_build_the_schema_that_the_code_expects(new_database):
    url = new_database()
    code = f"from service.runtime.migration import migrate; migrate({url!r})"
    processes = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(3)]
    assert [process.wait(60) for process in processes] == [0, 0, 0]

    def is_ours(name, kind, _parents):
        return kind != "table" or name in metadata.tables

    with closing(Database(url)) as database, database.read() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": is_ours})
        assert compare_metadata(context, metadata) == []


def test_a_database_from_a_newer_release_is_refused(new_database):
    url = new_database()
    migrate(url)
    with closing(Database(url)) as database, database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StartupError, match="newer release"):
        migrate(url)


def test_the_first_releases_database_opens_whole_and_its_queued_job_runs(
    tmp_path, start_server, connect
):
    """Commit 340a912 wrote the database and gave the replies. Never regenerate either."""
    with closing(sqlite3.connect(tmp_path / "svmd.db")) as database:
        database.executescript(released("svmd.sql.gz"))
    server = start_server(database_url=f"sqlite:///{tmp_path / 'svmd.db'}", workers=0)
    api = connect(server)
    for call in json.loads(released("svmd.replies.json.gz")):
        assert_holds(
            ok(api.request(call["method"], call["path"], json=call["body"])), call["reply"]
        )

    (queued,) = ok(api.get("/jobs", params={"status": "queued"}))["items"]
    retry = {"dataset": queued["dataset"], "model": "fruit", "target": "y"}
    assert ok(api.post("/jobs", json=retry, headers={"Idempotency-Key": "queued"}), 202) == queued
    worker = WorkerNode(tmp_path, database_url=server.settings["database_url"]).launch()
    try:
        job = api.job(queued["id"], wait=100)
    finally:
        assert worker.stop(signal.SIGINT) == 0
    assert (job["status"], job["attempts"], job["result"]["version"]) == ("succeeded", 1, 3)
    assert api.predict(job["result"], [[58, "purple"]])["predictions"] == ["plum"]


def released(name):
    return gzip.decompress((FORMAT_1 / name).read_bytes()).decode()


def assert_holds(reply, earlier):
    """A reply may have gained fields."""
    if isinstance(earlier, dict):
        for name, value in earlier.items():
            assert_holds(reply[name], value)
    elif isinstance(earlier, list):
        for item, value in zip(reply, earlier, strict=True):
            assert_holds(item, value)
    else:
        assert reply == (pytest.approx(earlier) if isinstance(earlier, float) else earlier)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("svmd.db", "not valid"),
        ("sqlite://", "names no file"),
        ("mysql:///svmd", "SQLite or PostgreSQL"),
        ("sqlite:///{tmp}/absent/svmd.db", "unable to open"),
        ("sqlite:///{tmp}/notes.txt", "not a database"),
    ],
)
def test_a_bad_database_is_one_clear_error(tmp_path, url, message):
    (tmp_path / "notes.txt").write_text("These are not the tables you are looking for.")
    with pytest.raises(StartupError, match=message):
        migrate(url.format(tmp=tmp_path))


def test_a_busy_port_is_one_clear_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        settings = Settings(host="127.0.0.1", port=port, database_url=f"sqlite:///{tmp_path}/s.db")
        with pytest.raises(StartupError, match=f"{port} .*in use"):
            serve(settings)
    assert not (tmp_path / "s.db").exists()
