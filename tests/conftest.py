"""Real servers in subprocesses, real databases, and the optional folder of public datasets."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from service.storage.database import Database
from tests.postgres import Postgres, find_programs

ROOT = Path(__file__).parents[1]
SERVE = "from service.runtime.server import Settings, serve; serve(Settings())"
FORMAT_1 = ROOT / "tests/released/340a912"
# Long enough for a first start, which compiles the solver.
START_SECONDS = 600


class Server:
    """`svmd serve` on a free loopback port. Keyword arguments are settings, such as workers=0."""

    def __init__(self, directory, **settings):
        self.log_path = directory / "server.log"
        # At low priority, jobs would starve beside the other test process.
        self.settings = {"port": 0, "background_niceness": 0, **settings}
        # Solver processes then start up beside the API, and not after it.
        self.settings.setdefault("idle_process_seconds", 0)
        self.settings.setdefault("database_url", f"sqlite:///{directory / 'svmd.db'}")
        self.process = None
        self.url = None

    @property
    def environment(self):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("SVMD_")}
        own = {f"SVMD_{name.upper()}": str(value) for name, value in self.settings.items()}
        return inherited | own | {"PYTHONPATH": str(ROOT)}

    def sql(self, statement):
        """Run a statement on the server's database, and return any rows."""
        database = Database(self.settings["database_url"])
        with closing(database), database.write() as connection:
            result = connection.exec_driver_sql(statement)
            return result.all() if result.returns_rows else None

    @property
    def log(self):
        """All that the current run has printed."""
        return self.log_path.read_text()

    def start(self):
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-c", SERVE],
                env=self.environment,
                cwd=self.log_path.parent,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        self.url = self.wait_for_log(r"ready at (\S+)", START_SECONDS)[1]
        return self

    def wait_for_log(self, pattern, seconds=60):
        deadline = time.monotonic() + seconds
        while not (match := re.search(pattern, self.log)):
            if self.process.poll() is not None or time.monotonic() > deadline:
                pytest.fail(f"The server never printed {pattern!r}:\n{self.log}")
            time.sleep(0.05)
        return match

    def stop(self, how=signal.SIGTERM):
        """Signal the server, wait for it, and return its exit status."""
        self.process.send_signal(how)
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()

    def restart(self):
        """Start again on the same database; `url` changes."""
        self.stop()
        return self.start()


def pytest_addoption(parser):
    parser.addoption(
        "--database",
        choices=["sqlite", "postgresql"],
        default="sqlite",
        help="what the tests' servers store their state in",
    )
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


def pytest_collection_modifyitems(config, items):
    """A run on PostgreSQL repeats only the tests that have a database."""
    if config.getoption("database") == "postgresql":
        items[:] = [item for item in items if {"new_database", "postgres"} & {*item.fixturenames}]


def pytest_make_parametrize_id(val, argname):
    """Gzip and zip files hold the time, and every test process must arrive at the same ids."""
    return argname if isinstance(val, bytes) else None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    # Whether a disk or a network can be made is up to the machine, not to what was installed.
    if (
        report.skipped
        and item.config.getoption("no_skips")
        and not {"small_disk", "private_network"} & {*item.fixturenames}
    ):
        report.outcome, report.longrepr = "failed", report.longrepr[2]
    return report


@pytest.fixture(scope="session")
def postgres():
    if find_programs() is None:
        pytest.skip("PostgreSQL is not installed")
    cluster = Postgres()
    try:
        yield cluster.start()
    finally:
        cluster.remove()


@pytest.fixture
def postgres_url(postgres):
    """A fresh, empty database."""
    return postgres.new_database()


@pytest.fixture(scope="session")
def new_database(request, tmp_path_factory):
    """Makes empty databases of the kind that --database names, and gives their URLs."""
    if request.config.getoption("database") == "postgresql":
        return request.getfixturevalue("postgres").new_database
    return lambda: f"sqlite:///{tmp_path_factory.mktemp('database') / 'svmd.db'}"


@pytest.fixture(scope="session")
def server(tmp_path_factory, new_database):
    """One server for all tests that need no special settings; use model names of your own."""
    shared = Server(tmp_path_factory.mktemp("server"), database_url=new_database())
    try:
        yield shared.start()
    finally:
        shared.stop()
    assert "Traceback" not in shared.log, shared.log


@pytest.fixture
def start_server(tmp_path_factory, new_database):
    """Starts servers with their own databases and settings, and stops them after the test."""
    yield from _starter(tmp_path_factory, new_database)


@pytest.fixture(scope="module")
def start_module_server(tmp_path_factory, new_database):
    """`start_server`, for a server that a file's tests share."""
    yield from _starter(tmp_path_factory, new_database)


def _starter(tmp_path_factory, new_database):
    servers = []

    def start(**settings):
        settings["database_url"] = settings.get("database_url") or new_database()
        servers.append(Server(tmp_path_factory.mktemp("server"), **settings))
        return servers[-1].start()

    yield start
    for started in servers:
        started.stop()
    for started in servers:
        assert "Traceback" not in started.log, started.log


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public datasets named by SVMD_DATA_DIR."""
    path = os.environ.get("SVMD_DATA_DIR")
    if not path or not Path(path).is_dir():
        pytest.skip("SVMD_DATA_DIR does not name a folder of public datasets")
    return Path(path).resolve()
