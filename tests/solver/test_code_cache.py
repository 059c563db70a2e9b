"""The cache of machine code, on a copy of its two modules with a solver of two functions."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import solver

OUTER = """from solver.inner import factor
from solver.jit import compiled

@compiled
def scaled(x):
    return factor() * x
"""
INNER = "from solver.jit import inlined\n\n@inlined\ndef factor():\n    return {}\n"
PROGRAM = """from solver.code_cache import is_compiled, mark_compiled
from solver.outer import scaled
claimed, value = is_compiled(), scaled(10)
mark_compiled()
print(value, claimed, bool(scaled.stats.cache_hits))
"""


@pytest.fixture
def package(tmp_path):
    package = tmp_path / "solver"
    package.mkdir()
    for name in ("jit.py", "code_cache.py"):
        shutil.copy(Path(solver.__file__).with_name(name), package)
    (package / "__init__.py").touch()
    (package / "outer.py").write_text(OUTER)
    (package / "inner.py").write_text(INNER.format(2))
    return package


def run(package):
    """The value, whether the cache claimed to be complete, and whether Numba found the code."""
    environment = {"XDG_CACHE_HOME": str(package / "home"), "PYTHONDONTWRITEBYTECODE": "1"}
    # Root ignores a folder's permissions, unless it gives up that right.
    plain = ["setpriv", "--bounding-set", "-dac_override"] if os.geteuid() == 0 else []
    command = [*plain, sys.executable, "-c", PROGRAM]
    return subprocess.check_output(command, cwd=package.parent, env=environment, text=True).split()


def test_the_cache_follows_the_source_and_works_read_only(package):
    assert run(package) == ["20", "False", "False"]
    [folder] = package.glob("__pycache__/*")
    for path in (folder, folder.parent, package):
        path.chmod(0o555)
    assert run(package) == ["20", "True", "True"]

    (package / "inner.py").write_text(INNER.format(3))
    assert run(package) == ["30", "False", "False"]
    assert list(package.glob("__pycache__/*")) == [folder]


def test_a_cache_that_lost_a_file_does_not_claim_to_be_complete(package):
    run(package)
    [code] = package.glob("__pycache__/*/*.nbc")
    code.unlink()
    assert run(package) == ["20", "False", "False"]
