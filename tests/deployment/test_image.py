"""The Dockerfile: linted, and its instructions run in a folder that stands for the image."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.deployment import dockerfile
from tests.deployment.dockerfile import ROOT
from tests.deployment.processes import new_key, train_and_predict
from tests.postgres import free_port

pytestmark = pytest.mark.slow


def test_hadolint_finds_nothing():
    if not shutil.which("hadolint"):
        pytest.skip("hadolint is not installed")
    run = subprocess.run(["hadolint", ROOT / "Dockerfile"], text=True, capture_output=True)
    assert run.returncode == 0, run.stdout + run.stderr


def test_the_builder_is_sent_only_what_it_copies():
    rules = [r for r in (ROOT / ".dockerignore").read_text().splitlines() if r[0] != "#"]
    copies = [argument.split() for word, argument in dockerfile.instructions() if word == "COPY"]
    copied = {name for copy in copies if not copy[0].startswith("--from") for name in copy[:-1]}
    assert rules[0] == "*" and {rule[1:] for rule in rules if rule[0] == "!"} == copied


def build(root):
    """Follow both stages under `root`, as the present user. Returns the image's variables."""
    # pip finds the dependencies here and installs svmd alone, which saves a minute.
    environment = {name: value for name, value in os.environ.items() if "SVMD_" not in name} | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": sysconfig.get_path("purelib"),
    }
    folder = root
    for keyword, original in dockerfile.instructions():
        argument = re.sub(r"/(opt|usr/src|var/\w+)/svmd", lambda path: f"{root}{path[0]}", original)
        if keyword == "WORKDIR":
            folder = Path(argument)
            folder.mkdir(parents=True)
        elif keyword == "ENV":
            environment |= dockerfile.variables(argument)
        elif keyword == "COPY" and not argument.startswith("--from"):
            *sources, target = argument.split()
            for source in sources:
                copy = shutil.copytree if (ROOT / source).is_dir() else shutil.copy
                copy(ROOT / source, folder / target)
        elif keyword == "RUN" and not argument.startswith("useradd"):
            subprocess.run(argument, shell=True, cwd=folder, env=environment, check=True)
    shutil.rmtree(root / "usr/src")
    return environment


def test_a_server_in_the_image_compiles_nothing(tmp_path, start_process):
    environment = build(tmp_path)
    cache = Path(environment["NUMBA_CACHE_DIR"])
    built = {path: path.stat().st_mtime_ns for path in cache.rglob("*")}
    command = dockerfile.entrypoint() + dockerfile.default_command()
    environment |= {"NUMBA_DEBUG_CACHE": "1", "SVMD_ADMIN_KEY": new_key(), "SVMD_WORKERS": "1"}
    server = start_process(command, environment | {"SVMD_PORT": str(port := free_port())})
    server.await_health(dockerfile.health_check())
    train_and_predict(port, environment["SVMD_ADMIN_KEY"])
    assert server.stop() == 0

    assert f"[cache] data loaded from '{cache}" in server.log
    assert "saved to" not in server.log and "Compiling" not in server.log
    assert {path: path.stat().st_mtime_ns for path in cache.rglob("*")} == built
