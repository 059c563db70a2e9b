"""`svmd serve`, `worker`, `migrate` and `keys`."""

import csv
import io
import json
import re
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from svmd import APIError, Client
from svmd.cli import app
from svmd.cli.keys import Place
from tests.svmd.conftest import Shell


@pytest.fixture(scope="module")
def admin(tmp_path_factory, penguins_csv):
    """The admin of `svmd serve` and a separate `svmd worker`, which have trained the model m."""
    with closing(Shell("unusable", tmp_path_factory.mktemp("served"))) as shell:
        shell.environment |= {
            "SVMD_PORT": "0",
            "SVMD_WORKERS": "3",
            "SVMD_DATABASE_URL": "unusable",
            "SVMD_MAX_PREDICT_ROWS": "100",
        }
        database = ["--database", "sqlite:///shared.db"]
        api = shell.start("serve", "--workers", 0, *database, stderr=subprocess.STDOUT)
        worker = shell.start("worker", *database, "--log-format", "text")
        [key] = shell.run("keys", "create", "me", "--scope", "admin", *database).stdout.split()
        url = next(found[1] for line in api.stdout if (found := re.search(r"ready at (\S+)", line)))
        with Client(url, key=key) as admin:
            dataset = admin.datasets.upload(penguins_csv)
            admin.jobs.wait(admin.jobs.train(dataset, model="m", target="species"), timeout=120)
            admin.secret = key
            yield admin

        assert (shell.directory / "shared.db").exists()
        for process in (api, worker):
            process.send_signal(signal.SIGINT)
        assert [process.wait(30) for process in (api, worker)] == [0, 0]
        assert re.search(r"(?m)^\S+ \S+ INFO ", worker.stderr.read())


def test_keys_are_managed_through_a_server_and_refusals_say_what_to_do(admin, svmd, monkeypatch):
    monkeypatch.setenv("SVMD_URL", admin.url)
    assert "needs a key; set SVMD_KEY" in svmd("keys", status=1).stderr
    monkeypatch.setenv("SVMD_KEY", admin.secret)
    key = json.loads(svmd("keys", "create", "shop", "--json").stdout)
    assert "give its id" in svmd("keys", "revoke", key["secret"], status=1).stderr
    with Client(key=key["secret"]) as shop, pytest.raises(APIError, match=r"scope train.*SVMD_KEY"):
        shop.models.get("m")
    svmd("keys", "revoke", key["id"])
    assert [k.name for k in admin.keys.list() if k.revoked_at] == ["shop"]
    listed = svmd("keys").stdout
    assert re.search(rf"{key['id']} +shop +predict", listed) and key["secret"] not in listed


def test_each_scope_predicts_as_much_as_it_can(admin, penguins_csv):
    rows = list(csv.DictReader(penguins_csv.read_text().splitlines()))
    expected = admin.predict("m", penguins_csv).predictions
    assert len(expected) == 344
    short = b"".join(penguins_csv.read_bytes().splitlines(keepends=True)[:101])
    secrets = [admin.keys.create(scope=scope).secret for scope in ("predict", "train")]
    with Client(admin.url, key=secrets[0]) as shop:
        assert shop.predict("m", rows).predictions == expected
        assert shop.predict("m", io.BytesIO(short)).predictions == expected[:100]
        with pytest.raises(APIError, match="split the file, or use a key with the scope train"):
            shop.predict("m", penguins_csv)
    with Client(admin.url, key=secrets[1]) as trainer:
        answer = trainer.predict("m", penguins_csv)
    assert answer.predictions == expected
    assert next(admin.datasets.list()).id in answer.warnings[-1].message


def test_keys_are_listed_and_revoked_on_a_database(new_database):
    with Place(database=new_database()).keys() as (keys, _):
        made = [keys.create(None, scope="train") for _ in range(101)]
        keys.revoke(made[0].id)
        assert {key.id for key in keys.list()} == {key.id for key in made}
        assert [key.id for key in keys.list() if key.revoked_at] == [made[0].id]


def test_for_keys_a_flag_beats_a_variable_and_a_database_a_server(monkeypatch, tmp_path, server):
    database = f"sqlite:///{tmp_path / 'keys.db'}"

    def chosen(**flags):
        with Place(**flags).keys() as (_, where):
            return where

    monkeypatch.setenv("SVMD_URL", server.url)
    monkeypatch.setenv("SVMD_DATABASE_URL", database)
    assert (chosen(), chosen(url=server.url)) == (database, server.url)
    monkeypatch.delenv("SVMD_DATABASE_URL")
    assert (chosen(), chosen(url=server.url, database=database)) == (server.url, database)


def test_migrate_creates_the_database_that_the_variable_names(svmd, monkeypatch, tmp_path):
    monkeypatch.setenv("SVMD_DATABASE_URL", "sqlite:///named.db")
    svmd("migrate")
    with closing(sqlite3.connect(tmp_path / "named.db")) as database:
        assert database.execute("SELECT count(*) FROM jobs").fetchall() == [(0,)]


def test_a_bad_setting_is_one_line_that_names_it(shell):
    shell.environment["SVMD_MAX_CLASSES"] = "many"
    assert "SVMD_MAX_CLASSES" in shell.error("serve", status=2)


def test_a_busy_port_is_one_line(shell, server):
    assert "Cannot listen" in shell.error("serve", "--port", server.url.rpartition(":")[2])


def test_flags_reach_the_settings(monkeypatch):
    given = []
    monkeypatch.setattr("service.runtime.server.serve", given.append)
    monkeypatch.setenv("SVMD_LOG_FORMAT", "json")
    app(
        ["serve", "--http-workers", "3", "--no-auth", "--log-level", "debug"], standalone_mode=False
    )
    app(["serve"], standalone_mode=False)
    found = [(s.http_workers, s.no_auth, s.log_level, s.log_format) for s in given]
    assert found == [(3, True, "debug", "json"), (1, False, "info", "json")]
