"""The estimate of a job's time left: near the truth, or absent."""

import time

import numpy as np
import pytest

from service.jobs.time_left import TimeLeft
from svmd.cli import views
from svmd.results import Job
from tests.service.api import ok

TIMES = np.arange(0, 100, 0.25)


def estimates(fractions, stages=0, time_limit=None):
    """For a job of 100 seconds; NaN where there is none."""
    time_left = TimeLeft(time_limit)
    heartbeats = zip(TIMES, fractions, np.broadcast_to(stages, TIMES.shape), strict=True)
    return np.array([time_left.at(*each) for each in heartbeats], dtype=float)


@pytest.mark.parametrize(
    ("fractions", "coverage", "factor"),
    [
        (TIMES / 100, 0.8, 1.1),
        (np.maximum(TIMES - 20, 0) / 80, 0.5, 1.5),
        (TIMES // 5 / 20, 0.6, 2),
        (1 - 0.02 ** (TIMES / 100), 0.7, 1.5),
    ],
    ids=["steady", "after a slow start", "in twenty jumps", "converging"],
)
def test_it_is_near_the_truth(fractions, coverage, factor):
    ratios = estimates(fractions) / (100 - TIMES)
    given = ratios[~np.isnan(ratios)]
    assert len(given) > coverage * len(TIMES)
    # At first a converging fit looks steady, and at last one jump is all that is left.
    middle = ratios[(TIMES > 30) & (TIMES < 90)]
    assert 1 / factor < np.nanmin(middle) and np.nanmax(middle) < factor
    assert np.median(given) == pytest.approx(1, abs=0.15)


def test_there_is_none_without_a_basis():
    assert np.isnan(estimates(TIMES / 4)[TIMES < 3]).all()
    assert np.isnan(estimates(0 * TIMES)).all()
    assert np.isnan(estimates(TIMES / 100, stages=None)).all()
    assert np.isnan(estimates(0.99 * (TIMES > 30))).all()
    stalled = estimates(np.minimum(TIMES, 30) / 60)
    assert stalled[TIMES == 30] == pytest.approx(30, rel=0.05)
    assert np.isnan(stalled[TIMES > 42]).all()


def test_a_stage_is_judged_by_its_own_pace():
    found = estimates(np.interp(TIMES, [0, 10, 100], [0, 0.9, 1]), stages=TIMES >= 10)
    assert found[TIMES == 40] == pytest.approx(60, rel=0.05)


def test_a_time_limit_caps_it():
    found = estimates(TIMES / 100, time_limit=50)
    assert found[TIMES == 30] == 20 and np.isnan(found[TIMES >= 50]).all()


def test_the_reply_the_console_and_the_command_line_show_it(server, api):
    id = api.run(api.table(x=range(4), y="aabb"))["id"]
    change = f"UPDATE jobs SET progress_seconds_left = 150, status = '{{}}' WHERE id = '{id}'"
    server.sql(change.format("running"))
    try:
        job = api.job(id)
        assert job["progress"]["seconds_left"] == 150
        assert views.doing(Job.model_validate(job)) == "Done, about 2 min left"
        assert "About 2 min left" in api.get(f"/console/jobs/{id}").text
        assert ok(api.get(f"/console/jobs/{id}/progress"))["time_left"] == "About 2 min left"
    finally:
        server.sql(change.format("succeeded"))
    assert "seconds_left" not in api.job(id)["progress"]


@pytest.mark.slow
def test_a_real_fit_gets_one(api):
    x = np.random.default_rng(0).normal(size=(20_000, 10))
    learner = {"type": "rbf_network", "learn_centers": True, "steps": 10_000}
    reply = api.submit(api.matrix(x, np.sin(x).sum(axis=1)), learner=learner, cv={}, time_limit=20)
    id, ends = ok(reply, 202)["id"], []
    while (job := api.job(id, wait=0.25))["status"] in ("queued", "running"):
        if "seconds_left" in job["progress"]:
            ends.append(time.monotonic() + job["progress"]["seconds_left"])
    assert job["status"] == "succeeded" and len(ends) > 5
    assert np.median(ends) == pytest.approx(time.monotonic(), abs=5)
