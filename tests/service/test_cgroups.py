"""Limits are found in the layouts that Docker, Kubernetes and systemd make."""

import os
import socket
import subprocess
import sys

import psutil
import pytest

from service.cgroups import Memory, cpu_pool, find_memory
from service.settings import Settings
from svmd_core.limits import GIB, MIB
from tests.cgroups import fake_proc

V1_UNLIMITED = 9223372036854771712


@pytest.mark.parametrize(
    ("version", "own", "root", "limits", "lowest"),
    [
        (2, "/", "/", {"": 100 * MIB}, ""),
        (2, "/pod/app", "/", {"pod": 100 * MIB, "pod/app": "max"}, "pod"),
        (2, "/pod/app", "/", {"pod": 200 * MIB, "pod/app": 100 * MIB, "other": MIB}, "pod/app"),
        (2, "/pod/app", "/", {"pod": 100 * MIB, "pod/app": 100 * MIB}, "pod"),
        (1, "/pod/app", "/", {"": V1_UNLIMITED, "pod": 100 * MIB, "pod/app": V1_UNLIMITED}, "pod"),
        (1, "/docker/1", "/docker/1", {"": 100 * MIB}, ""),
        (1, "/docker/1/unit", "/docker/1", {"": 200 * MIB, "unit": 100 * MIB}, "unit"),
    ],
)
def test_the_lowest_memory_limit_applies(tmp_path, version, own, root, limits, lowest):
    name = "memory.max" if version == 2 else "memory.limit_in_bytes"
    files = {f"./{folder}/{name}": limit for folder, limit in limits.items()}
    proc = fake_proc(tmp_path, version, "memory", own, files, root)
    assert find_memory(proc) == Memory(100 * MIB, tmp_path / "cgroup" / lowest)


def test_without_a_limit_the_machine_is_one(tmp_path):
    machine = Memory(psutil.virtual_memory().total, None)
    assert find_memory(tmp_path) == machine
    proc = fake_proc(tmp_path, 1, "memory", "/", {"memory.limit_in_bytes": V1_UNLIMITED})
    assert find_memory(proc) == machine


@pytest.mark.parametrize(
    "files",
    [
        {"memory.current": 90, "memory.stat": "anon 60\nactive_file 10\ninactive_file 20"},
        {
            "memory.usage_in_bytes": 90,
            "memory.stat": "active_file 1\ntotal_active_file 10\ntotal_inactive_file 20",
        },
    ],
)
def test_cached_files_count_as_free(tmp_path, files):
    fake_proc(tmp_path, 2, "memory", "/", files)
    assert Memory(100, tmp_path / "cgroup").free() == 40


def test_the_largest_process_may_be_in_a_cgroup_below(tmp_path):
    with subprocess.Popen([sys.executable, "-S", "-c", "input()"], stdin=subprocess.PIPE) as small:
        files = {"cgroup.procs": f"{small.pid}\n0", "unit/cgroup.procs": os.getpid()}
        fake_proc(tmp_path, 2, "memory", "/", files)
        assert Memory(100, tmp_path / "cgroup").largest_process() == os.getpid()
        small.kill()


def test_default_limits_fit_the_memory_and_given_ones_stay():
    def limits(memory, runs_jobs=True, **given):
        settings = Settings(**given).within(memory, runs_jobs=runs_jobs)
        return settings.job_max_memory_bytes / GIB, settings.max_read_memory_bytes / GIB

    assert limits(100 * GIB) == (16, 8)
    assert limits(5 * GIB) == (4, 2.5)
    assert limits(5 * GIB, runs_jobs=False) == (16, 2.5)
    assert limits(5 * GIB, job_max_memory_bytes=16 * GIB) == (16, 2.5)
    shared = Settings(http_workers=2).within(2 * GIB, runs_jobs=False)
    assert shared.max_in_flight_bytes == shared.model_cache_bytes == 256 * MIB


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have only the host name")
def test_cpus_are_shared_by_machine_and_quota(tmp_path, monkeypatch):
    quotas = {"a": "50000", "a/1": "max", "a/2": "max", "b": "50000", "c": "max", "d": "9" * 9}
    files = {f"{folder}/cpu.max": f"{quota} 100000" for folder, quota in quotas.items()}

    def pool(own, boot="one", host="localhost"):
        monkeypatch.setattr(socket, "gethostname", lambda: host)
        return cpu_pool(fake_proc(tmp_path, 2, "cpu", own, files, boot=boot))

    assert pool("/c", host="pod-1") == pool("/d", host="pod-2")
    assert pool("/c") != pool("/c", boot="another")
    assert pool("/a/1") == pool("/a/2")
    assert len({pool("/a/1"), pool("/b"), pool("/c")}) == 3
