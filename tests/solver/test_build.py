"""The solver is compiled as this run claims. `scripts/test-solver-builds` names the build."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from numba import njit

import solver
from solver.qp.cholesky import dot
from solver.simd import LANE_BYTES, load, padded, store
from solver.tiles.formulas import identity
from solver.tiles.loops import kernel_block
from solver.tiles.rows import rows_of

BUILD = os.environ.get("SOLVER_BUILD", "normal")


def index_past_the_end():
    dot(np.ones(8), np.ones(8)[:7])


def store_lanes_past_the_end():
    rows, one = rows_of(np.ones((1, 1)), sparse=False), np.arange(1)
    kernel_block(identity(False), rows, one, rows, one, np.zeros((1, padded(1)))[:, :1], 0, False)


@pytest.mark.parametrize("overrun", [index_past_the_end, store_lanes_past_the_end])
def test_only_the_bounds_build_checks_bounds(overrun):
    """Each overruns a view into a longer array, which is harmless where nothing checks."""
    try:
        overrun()
    except IndexError:
        assert BUILD == "bounds"
    else:
        assert BUILD != "bounds"


def test_lanes_are_four_of_the_builds_registers():
    @njit
    def square(values):
        store(values, 0, load(values, 0) * load(values, 0))

    square(np.ones(padded(1)))
    [assembly] = square.inspect_asm().values()
    wide = set(re.findall(r"mulpd.*%([yz]mm)", assembly))
    register_bytes = 64 if "zmm" in wide else 32 if wide else 16
    assert 4 * register_bytes == LANE_BYTES
    assert register_bytes == {"generic": 16, "avx2": 32}.get(BUILD, register_bytes)


def test_only_the_normal_build_uses_the_normal_cache():
    dot(np.ones(1), np.ones(1))
    cache = Path(dot.stats.cache_path)
    if BUILD == "normal":
        assert cache.is_relative_to(os.environ.get("NUMBA_CACHE_DIR", Path(solver.__file__).parent))
    else:
        assert cache.is_relative_to(os.environ["NUMBA_CACHE_DIR"])
        assert not cache.is_relative_to(Path(solver.__file__).parent)
        assert dot.stats.cache_misses and not dot.stats.cache_hits
