import os
import random
import subprocess
import sys
from uuid import uuid4

import pytest

from svmd import Client
from tests.conftest import ROOT


class Shell:
    """Runs the `svmd` command in a subprocess, pointed at a server."""

    def __init__(self, url, directory):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("SVMD_")}
        self.environment = inherited | {"SVMD_URL": url, "PYTHONPATH": str(ROOT), "TERM": "xterm"}
        self.directory = directory
        self.processes = []

    def start(self, *arguments, **streams):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        process = subprocess.Popen(
            [sys.executable, "-m", "svmd", *map(str, arguments)],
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


@pytest.fixture
def shell(server, tmp_path):
    shell = Shell(server.url, tmp_path)
    yield shell
    for process in shell.processes:
        with process:
            process.kill()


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
