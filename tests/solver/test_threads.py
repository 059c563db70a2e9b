import os
import threading

import numpy as np
import pytest

from solver import available_cpus
from solver.threads import Team


@pytest.mark.parametrize(
    ("files", "quota"),
    [
        ({}, None),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu.max": "100000000 100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
    ],
)
def test_cpus_respect_the_quota(tmp_path, files, quota):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    unlimited = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    assert available_cpus(tmp_path) == (quota or unlimited)


def test_items_run_side_by_side_and_return_in_order():
    together = threading.Barrier(3, timeout=10)
    with Team(3) as team:
        assert team.map(lambda item: (together.wait(), item)[1], range(6)) == list(range(6))


def test_nested_splits_cover_everything_once():
    counts = np.zeros((5, 1000))

    def outer(row):
        def inner(start, stop):
            counts[row, start:stop] += 1

        team.split(inner, 1000, cost=1e9)

    with Team(4) as team:
        team.map(outer, range(5))
    assert (counts == 1).all()
