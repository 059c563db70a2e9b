"""A fresh server answers as a release did, and reads the files that the release exported."""

import pytest

from tests.released.calls import connect, metric_names, replay
from tests.released.compare import name_differences, openapi_differences, reply_differences
from tests.released.releases import RELEASES

NOW_ACCEPTED = ("POST /datasets 'a,a\\n1,2\\n3,4\\n':",)
"""Calls that a release refused. Repeated column names are numbered now."""
NOW_LOGS_IN = ("GET /console/models cookie ",)
"""The console's cookie held the key itself. It holds a session now, so browsers log in again."""


@pytest.fixture(scope="module", params=RELEASES, ids=str)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def fresh(release, start_module_server):
    return start_module_server(workers=1)


@pytest.fixture(scope="module")
def session(release, fresh):
    """The differences by topic, and the secret of the admin key that the session made."""
    secrets = []

    def keep_secret(response):
        if response.request.url.path == "/keys" and response.status_code == 201:
            response.read()
            secrets.append(response.json()["secret"])

    with connect(fresh.url) as http:
        http.event_hooks["response"] = [keep_secret]
        return replay(http, release.read("session")), secrets[0]


@pytest.fixture(scope="module")
def http(fresh, session):
    with connect(fresh.url, session[1]) as client:
        yield client


@pytest.mark.parametrize(
    "topic",
    ["datasets", "training", "searching", "importing", "serving", "refusals", "keys", "scopes"],
)
def test_a_session_gets_the_recorded_replies(session, topic):
    intended = NOW_ACCEPTED + NOW_LOGS_IN
    differences = [each for each in session[0][topic] if not each.startswith(intended)]
    assert not differences, "\n".join(differences)


@pytest.mark.parametrize("suffix", [".svmd", ".zip", ".model"])
def test_exported_files_give_the_recorded_predictions(release, http, suffix):
    files = release.exported_files(suffix)
    assert files
    differences = []
    for file in files:
        imported = http.post(f"/models/{file.path.name}/import", content=file.path.read_bytes())
        assert imported.status_code == 201, (file.path.name, imported.text)
        reply = http.post("/predict", json=file.request | {"model": file.path.name}).json()
        differences += reply_differences(file.reply, reply, place=file.path.name)
    assert not differences, "\n".join(differences)


def test_the_openapi_document_is_no_narrower(release, http):
    differences = openapi_differences(release.read("openapi"), http.get("/openapi.json").json())
    assert not differences, "\n".join(differences)


def test_metrics_keep_their_names_types_and_labels(release, http):
    assert not name_differences(release.read("metrics"), metric_names(http.get("/metrics").text))
