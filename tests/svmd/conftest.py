import os
import random
import subprocess
import sys
from contextlib import closing
from uuid import uuid4

import pytest

from svmd import Client
from svmd.cli import main
from tests.conftest import ROOT
from tests.svmd.proxy import Proxy


class Shell:
    """Runs the `svmd` command in a subprocess, pointed at a server."""

    def __init__(self, url, directory):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("SVMD_")}
        self.environment = inherited | {"SVMD_URL": url, "PYTHONPATH": str(ROOT), "TERM": "xterm"}
        self.directory = directory
        self.program = [sys.executable, "-m", "svmd"]
        self.processes = []

    def start(self, *arguments, **streams):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        process = subprocess.Popen(
            [*self.program, *map(str, arguments)],
            env=self.environment,
            cwd=self.directory,
            text=True,
            **(pipes | streams),
        )
        self.processes.append(process)
        return process

    def run(self, *arguments, stdin="", status=0):
        process = self.start(*arguments)
        stdout, stderr = process.communicate(stdin, timeout=120)
        assert process.returncode == status, stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    def error(self, *arguments, status=1, **options):
        """The one line that a failing command prints."""
        done = self.run(*arguments, status=status, **options)
        assert done.stdout == ""
        [line] = done.stderr.splitlines()
        assert line.startswith("error: ")
        return line

    def close(self):
        for process in self.processes:
            with process:
                process.kill()


@pytest.fixture
def shell(server, tmp_path):
    with closing(Shell(server.url, tmp_path)) as shell:
        yield shell


@pytest.fixture
def svmd(server, tmp_path, monkeypatch, capsys):
    """Runs a command in this process, which saves starting one, and returns what it printed."""
    monkeypatch.setenv("SVMD_URL", server.url)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("svmd.cli.terminal._out.width", 1000)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["svmd", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        stdout, stderr = capsys.readouterr()
        assert (ended.value.code or 0) == status, stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    return run


@pytest.fixture(scope="session")
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.fixture
def name():
    """A model name that no other test uses."""
    return f"m-{uuid4().hex[:8]}"


@pytest.fixture(scope="session")
def penguins_csv():
    return ROOT / "service" / "demo" / "penguins.csv"


@pytest.fixture(scope="session")
def penguins(client, penguins_csv):
    return client.datasets.upload(penguins_csv)


@pytest.fixture(scope="session")
def noise_csv(tmp_path_factory):
    """Random labels: with a large C and many folds, a job that runs until it is cancelled."""
    generator = random.Random(0)
    rows = (
        f"{generator.random()},{generator.random()},{generator.choice('ab')}\n" for _ in range(5000)
    )
    path = tmp_path_factory.mktemp("noise") / "noise.csv"
    path.write_text("u,v,y\n" + "".join(rows))
    return path


@pytest.fixture(scope="session")
def birds(client, penguins):
    """The name of a model of the penguins' species, which no test may change."""
    # Without `sex`, whose NA is a category in the file and a gap in a frame.
    spec = {"target": "species", "exclude": ["sex"], "learner": {"probability": True}}
    return client.train(penguins, model="svmd-birds", **spec).model


@pytest.fixture
def proxy(server):
    proxy = Proxy(server.url)
    with proxy.upstream:
        yield proxy
        proxy.stop()


@pytest.fixture
def proxied(proxy, monkeypatch):
    """A client behind the proxy, with short pauses between its retries."""
    monkeypatch.setattr("svmd._retries._FIRST_PAUSE_SECONDS", 0.01)
    with Client(proxy.url) as client:
        yield client
