import os
import threading

import numpy as np
import pytest

from solver import available_cpus
from solver.threads import Team
from tests.cgroups import fake_proc

V1_ONE_CPU = {"unit/cpu.cfs_quota_us": 100000, "unit/cpu.cfs_period_us": 100000}


@pytest.mark.parametrize(
    ("version", "own", "root", "files", "quota"),
    [
        (2, "/", "/", {"cpu.max": "max 100000"}, None),
        (2, "/", "/", {"cpu.max": "50000 100000"}, 1),
        (2, "/", "/", {"cpu.max": "100000000 100000"}, None),
        (2, "/pod/app", "/", {"pod/cpu.max": "50000 100000", "pod/app/cpu.max": "999 1"}, 1),
        (2, "/pod/app", "/", {"other/cpu.max": "50000 100000"}, None),
        (1, "/unit", "/", V1_ONE_CPU, 1),
        (1, "/docker/1/unit", "/docker/1", V1_ONE_CPU, 1),
        (1, "/", "/", {"cpu.cfs_quota_us": -1, "cpu.cfs_period_us": 100000}, None),
    ],
)
def test_cpus_respect_the_quota(tmp_path, version, own, root, files, quota):
    unlimited = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    assert available_cpus(tmp_path, proc=tmp_path) == unlimited
    assert available_cpus(tmp_path, proc=fake_proc(tmp_path, version, "cpu", own, files, root)) == (
        quota or unlimited
    )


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


def test_cpus_can_be_read_from_a_named_hierarchy(tmp_path):
    (tmp_path / "cpu.max").write_text("50000 100000")
    assert available_cpus(tmp_path) == 1
