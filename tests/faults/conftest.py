"""Every test here runs on both databases, whatever --database says; choose one with -k."""

import sys

import pytest

from tests.faults.cluster import Cluster


def pytest_addoption(parser):
    group = parser.getgroup("chaos", "the chaos run in tests/faults")
    group.addoption("--chaos-jobs", type=int, default=20, help="how many jobs to submit")
    group.addoption("--chaos-kills", type=int, default=2, help="how often to kill -9")
    group.addoption("--chaos-workers", type=int, default=2, help="how many workers to start")
    group.addoption("--chaos-seed", type=int, default=1, help="chooses the jobs and the victims")
    group.addoption(
        "--chaos-stale-seconds", type=float, default=3, help="SVMD_JOB_STALE_SECONDS for the run"
    )


@pytest.fixture(params=["sqlite", "postgresql"])
def backend(request):
    return request.param


@pytest.fixture
def database_url(request, backend, tmp_path):
    if backend == "postgresql":
        return request.getfixturevalue("postgres_url")
    return f"sqlite:///{tmp_path / 'svmd.db'}"


@pytest.fixture
def cluster(tmp_path, database_url):
    if sys.platform != "linux":
        pytest.skip("the faults are Linux's")
    with Cluster(tmp_path, database_url) as cluster:
        yield cluster
    print(cluster.logs())  # Shown if the test has failed.
    assert [line for line in cluster.logs().splitlines() if is_alarming(line)] == []


def is_alarming(line):
    """DBOS may report that it cannot reach the database; nothing else may leave a traceback."""
    is_outage = '"logger":"dbos"' in line and "OperationalError" in line
    return "database is locked" in line or ("Traceback" in line and not is_outage)
