"""What `scripts/setup` does on other machines, whose programs are played by shell scripts."""

import os
import shutil
import subprocess

import pytest

from tests.conftest import ROOT


@pytest.mark.parametrize(
    ("machine", "has_avx2", "status", "ending"),
    [
        ("Linux x86_64", True, 0, "--editable ."),
        ("Linux x86_64", False, 0, "--editable . polars[rtcompat]"),
        ("Linux aarch64", False, 0, "--editable ."),
        ("Darwin x86_64", True, 1, "pip install ./client"),
    ],
)
def test_it_installs_what_the_machine_can_run(tmp_path, machine, has_avx2, status, ending):
    programs = tmp_path / ".venv/bin"
    programs.mkdir(parents=True)
    played = {"uname": f"echo {machine}", "grep": str(has_avx2).lower(), "pip": ""}
    for name, line in (played | {"python": 'echo "$@"', "cksum": ""}).items():
        (programs / name).write_text(f"#!/bin/sh\n{line}\n")
        (programs / name).chmod(0o755)
    (tmp_path / "scripts").mkdir()
    script = shutil.copy(ROOT / "scripts/setup", tmp_path / "scripts")
    environment = {"PATH": f"{programs}:{os.environ['PATH']}"}
    run = subprocess.run([script], env=environment, text=True, capture_output=True)
    assert run.returncode == status and run.stderr.endswith(f"{ending}\n")
