"""Real servers in subprocesses, and the optional folder of public datasets."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SERVE = "from service.server import serve; from service.settings import Settings; serve(Settings())"
# Long enough for a first start, which compiles the solver.
START_SECONDS = 600


class Server:
    """`svmd serve` on a free loopback port. Keyword arguments are settings, such as workers=0."""

    def __init__(self, directory, **settings):
        self.database_path = directory / "svmd.db"
        self.log_path = directory / "server.log"
        self.settings = {"port": 0, "database_url": f"sqlite:///{self.database_path}", **settings}
        self.process = None
        self.url = None

    @property
    def environment(self):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("SVMD_")}
        own = {f"SVMD_{name.upper()}": str(value) for name, value in self.settings.items()}
        return inherited | own | {"PYTHONPATH": str(ROOT)}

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


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for all tests that need no special settings; use model names of your own."""
    shared = Server(tmp_path_factory.mktemp("server"))
    try:
        yield shared.start()
    finally:
        shared.stop()
    assert "Traceback" not in shared.log, shared.log


@pytest.fixture
def start_server(tmp_path_factory):
    """Starts servers with their own databases and settings, and stops them after the test."""
    servers = []

    def start(**settings):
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
