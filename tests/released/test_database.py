"""A database that a release wrote opens whole, answers as it did, and goes on working."""

import subprocess
import sys

import pytest

from tests.released.calls import connect, ids_in, replay
from tests.released.compare import reply_differences
from tests.released.releases import RELEASES, database_kind


@pytest.fixture(scope="module", params=RELEASES, ids=str)
def opened(request, new_database, start_module_server):
    """The server starts without a worker, so that the queued jobs can be seen as they were."""
    url = new_database()
    request.param.restore(url)
    server = start_module_server(database_url=url, workers=0)
    recorded = request.param.read(database_kind(url))
    with connect(server.url, recorded["keys"]["admin"]) as http:
        yield server, http, recorded


@pytest.fixture(scope="module")
def reading(opened):
    _, http, recorded = opened
    return replay(http, recorded["reading"], known=ids_in(recorded["reading"]))


@pytest.fixture(scope="module")
def working(opened, reading):
    server, http, recorded = opened
    log = server.log_path.with_name("worker.log")
    with log.open("w") as output:
        worker = subprocess.Popen(
            [sys.executable, "-m", "svmd", "worker"],
            env=server.environment,
            cwd=log.parent,
            stdout=output,
            stderr=output,
        )
    try:
        # Without this, a worker that cannot start would cost every job its whole wait.
        first = http.get(recorded["working"][0]["request"]["path"]).json()
        assert first["status"] == "succeeded", (first, log.read_text())
        differences = replay(http, recorded["working"], known=ids_in(recorded["reading"]))
    finally:
        worker.terminate()
        worker.wait(30)
    assert "Traceback" not in log.read_text(), log.read_text()
    return differences


@pytest.mark.parametrize(
    "topic",
    [
        "datasets",
        "jobs",
        "models",
        "diagnostics",
        "predictions",
        "v2",
        "exports",
        "console",
        "keys",
        "retries",
    ],
)
def test_it_gives_the_recorded_replies(reading, topic):
    assert not reading[topic], "\n".join(reading[topic])


def test_its_datasets_and_jobs_can_be_searched_and_its_aliases_have_a_history(opened, reading):
    _, http, _ = opened

    def items(path, **query):
        return http.get(path, params=query).raise_for_status().json()["items"]

    named = next(each for each in items("/datasets") if each["name"])
    assert named in items("/datasets", q=named["name"].upper())
    job = next(each for each in items("/jobs") if each["target"] == "species")
    assert job in items("/jobs", q="SPECIES")
    first = items("/models/ovo/aliases/staging/history")[-1]
    assert (first["version"], first["previous_version"], first["key"]) == (2, None, None)


def test_its_queued_jobs_run(working):
    assert not working["queued"], "\n".join(working["queued"])


def test_its_versions_and_datasets_can_be_built_on(working):
    assert not working["retraining"], "\n".join(working["retraining"])


def test_its_versions_survive_an_export_in_todays_format(opened, working):
    _, http, recorded = opened
    differences = []
    for step in recorded["reading"]:
        request = step["request"]["json"]
        if step["request"]["path"] != "/predict" or not isinstance(request.get("version"), int):
            continue
        exported = http.get(f"/models/{request['model']}/versions/{request['version']}/export")
        copy = http.post("/models/copy/import", content=exported.raise_for_status().content)
        chosen = {"model": "copy", "version": copy.raise_for_status().json()["version"]}
        reply = http.post("/predict", json=request | chosen).json()
        expected = step["reply"]["body"] | chosen
        differences += reply_differences(expected, reply, place=request["model"])
    assert not differences, "\n".join(differences)
