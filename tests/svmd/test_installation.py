"""The client-only distribution, and local commands beside a user's own modules."""

import io
import os
import re
import signal
import subprocess
import sys
import sysconfig
import tomllib
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from svmd import Client
from tests.conftest import ROOT
from tests.svmd.conftest import Shell

LOCAL_COMMANDS = ["serve", "worker", "migrate", "keys", "keys create --database sqlite:///a.db"]


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


def test_the_two_distributions_agree():
    full, client = project(ROOT), project(ROOT / "client")
    for field in ("version", "requires-python", "scripts"):
        assert client[field] == full[field]
    assert set(client["dependencies"]) < set(full["dependencies"])


@pytest.fixture
def users_folder(tmp_path):
    """A folder with modules that have common names, and fail if anything imports them."""
    folder = tmp_path / "program"
    for name in ("service.py", "core.py", "solver/__init__.py", "migrations/__init__.py"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(f"raise SystemExit('{name} of the user was imported')")
    return folder


class Environment:
    """This package and the libraries, without `service`, as the named distributions install it.

    scripts/smoke does the same with pip, which needs a package index.
    """

    def __init__(self, folder, *distributions):
        self.folder = folder
        self.packages = folder.parent / "site-packages"
        self.packages.mkdir()
        for library in Path(sysconfig.get_path("purelib")).iterdir():
            if not re.match("svmd|service|solver", library.name):
                (self.packages / library.name).symlink_to(library)
        (self.packages / "svmd").symlink_to(ROOT / "svmd")
        for name in distributions:
            record = self.packages / f"{name.replace('-', '_')}-7.dist-info"
            record.mkdir()
            (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 7\n")

    def python(self, *arguments):
        variables = {k: v for k, v in os.environ.items() if not k.startswith("SVMD_")}
        return subprocess.run(
            [sys.executable, "-S", *arguments],
            env=variables | {"PYTHONPATH": str(self.packages)},
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=120,
        )


@pytest.mark.parametrize("command", LOCAL_COMMANDS)
def test_a_local_command_of_the_client_says_what_to_install(users_folder, command):
    done = Environment(users_folder, "svmd-client").python("-m", "svmd", *command.split())
    [line] = done.stderr.splitlines()
    assert re.match(rf"error: `svmd {command.split()[0]}` .*needs the full svmd.*pip install", line)
    assert done.returncode == 1


@pytest.mark.parametrize("command", ["serve", "worker"])
def test_on_windows_the_server_says_where_it_runs(command):
    code = "import sys; from svmd.cli import main; sys.platform = 'win32'; main()"
    done = subprocess.run([sys.executable, "-c", code, command], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith(f"error: `svmd {command}` does not run on Windows; use WSL")


def test_importing_the_estimators_from_the_client_says_what_to_install(users_folder):
    code = "import svmd\ntry: import svmd.sklearn\nexcept ImportError as error: print(error)"
    done = Environment(users_folder, "svmd-client").python("-c", code)
    assert done.stdout.startswith("`svmd.sklearn` needs the full svmd")


def test_the_client_has_a_version_and_manages_keys_through_a_server(users_folder, server):
    environment = Environment(users_folder, "svmd-client")
    assert environment.python("-m", "svmd", "--version").stdout == "svmd 7 (client only)\n"
    assert environment.python("-m", "svmd", "keys", "--url", server.url, "--json").stdout == "[]\n"


@pytest.mark.parametrize("distributions", [["svmd"], ["svmd", "svmd-client"]])
def test_a_broken_installation_is_not_taken_for_the_client(users_folder, distributions):
    environment = Environment(users_folder, *distributions)
    assert environment.python("-m", "svmd", "--version").stdout == "svmd 7\n"
    assert "No module named 'service'" in environment.python("-m", "svmd", "migrate").stderr


def test_no_public_module_imports_the_users_modules(users_folder):
    (users_folder / "solver" / "__init__.py").unlink()
    code = (
        "import importlib, pkgutil, sys, svmd\n"
        "for module in pkgutil.iter_modules(svmd.__path__):\n"
        "    if module.name != '__main__':\n"
        "        importlib.import_module(f'svmd.{module.name}')\n"
        "assert 'svmd.cli' in sys.modules"
    )
    variables = os.environ | {"PYTHONPATH": str(ROOT)}
    subprocess.run([sys.executable, "-c", code], cwd=users_folder, env=variables, check=True)


@pytest.fixture(params=["python -m svmd", "svmd with PYTHONPATH"])
def users_shell(request, users_folder):
    with closing(Shell("", users_folder)) as shell:
        if request.param.endswith("PYTHONPATH"):
            shell.program = [Path(sysconfig.get_path("scripts"), "svmd")]
            shell.environment["PYTHONPATH"] = os.pathsep.join([str(users_folder), ".", str(ROOT)])
        yield shell


@pytest.mark.slow
def test_the_local_commands_work_beside_the_users_modules(users_shell, penguins_csv):
    shell = users_shell
    shell.environment["SVMD_BACKGROUND_NICENESS"] = "0"
    shell.run("migrate")
    [key] = shell.run("keys", "create", "--scope", "admin").stdout.split()
    api = shell.start("serve", "--port", 0, "--workers", 1, stderr=subprocess.STDOUT)
    url = next(found[1] for line in api.stdout if (found := re.search(r"ready at (\S+)", line)))
    header, rows = penguins_csv.read_bytes().split(b"\n", 1)
    with Client(url, key=key) as client:
        n_children = len(psutil.Process(api.pid).children())
        client.datasets.upload(io.BytesIO(header + b"\n" + rows * 40))
        assert len(psutil.Process(api.pid).children()) > n_children, "No reader process started."
        job = client.jobs.train(client.datasets.upload(penguins_csv), model="m", target="species")
        client.jobs.wait(job, timeout=600)
        assert "Gentoo" in client.predict("m", penguins_csv).predictions
    worker = shell.start("worker", stderr=subprocess.STDOUT)
    assert "svmd worker started\n" in worker.stdout
    api.send_signal(signal.SIGINT)
    assert api.wait(60) == 0
