"""`svmd serve`, `worker` and `migrate`."""

import re
import signal
import sqlite3
import subprocess
from contextlib import closing

from svmd import Client


def test_serve_and_a_separate_worker_share_a_database(shell, penguins_csv, tmp_path):
    shell.environment |= {"SVMD_PORT": "0", "SVMD_WORKERS": "3", "SVMD_DATABASE_URL": "unusable"}
    database = ["--database", "sqlite:///shared.db"]
    api = shell.start("serve", "--workers", 0, *database, stderr=subprocess.STDOUT)
    worker = shell.start("worker", *database)
    url = next(found[1] for line in api.stdout if (found := re.search(r"ready at (\S+)", line)))

    with Client(url) as client:
        job = client.jobs.train(client.datasets.upload(penguins_csv), model="m", target="species")
        assert client.jobs.wait(job, timeout=120).result.version == 1

    assert (tmp_path / "shared.db").exists()
    for process in (api, worker):
        process.send_signal(signal.SIGINT)
    assert [process.wait(30) for process in (api, worker)] == [0, 0]


def test_migrate_creates_the_database_that_the_variable_names(shell, tmp_path):
    shell.environment["SVMD_DATABASE_URL"] = "sqlite:///named.db"
    shell.run("migrate")
    with closing(sqlite3.connect(tmp_path / "named.db")) as database:
        assert database.execute("SELECT count(*) FROM jobs").fetchall() == [(0,)]


def test_a_bad_setting_is_one_line_that_names_it(shell):
    shell.environment["SVMD_MAX_CLASSES"] = "many"
    assert "SVMD_MAX_CLASSES" in shell.error("serve", status=2)


def test_a_busy_port_is_one_line(shell, server):
    assert "Cannot listen" in shell.error("serve", "--port", server.url.rpartition(":")[2])
