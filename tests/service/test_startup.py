import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from service.server import StartupError, migrate, serve
from service.settings import Settings
from service.storage.database import Database
from service.storage.tables import metadata


def test_concurrent_migrations_build_the_schema_that_the_code_expects(tmp_path):
    url = f"sqlite:///{tmp_path / 'svmd.db'}"
    code = f"from service.storage.migration import migrate; migrate({url!r})"
    processes = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(3)]
    assert [process.wait(60) for process in processes] == [0, 0, 0]

    def is_ours(name, kind, _parents):
        return kind != "table" or name in metadata.tables

    with closing(Database(url)) as database, database.read() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": is_ours})
        assert compare_metadata(context, metadata) == []


def test_a_database_from_a_newer_release_is_refused(tmp_path):
    path = tmp_path / "svmd.db"
    migrate(f"sqlite:///{path}")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StartupError, match="newer release"):
        migrate(f"sqlite:///{path}")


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
