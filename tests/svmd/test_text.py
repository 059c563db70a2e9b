"""A model of text, through each way of reaching it."""

import httpx
import polars as pl
import pytest
from numpy.testing import assert_allclose

from svmd import SvmdError, load
from tests.service.console.pages import Page
from tests.svmd_core.texts import messages

TEXTS, TOPICS = messages()
NEW = ["Where is my\nPARCEL?", "locked out: 密码", "", None]
ROWS = [{"text": text} for text in NEW]


@pytest.fixture(scope="module")
def dataset(client):
    return client.datasets.upload(pl.DataFrame({"text": TEXTS, "topic": TOPICS}))


@pytest.fixture(scope="module")
def version(client, dataset):
    return client.train(dataset, model="tickets", target="topic", learner={"multiclass": "ovr"})


@pytest.fixture(scope="module")
def http(server):
    with httpx.Client(base_url=server.url) as http:
        yield http


def test_the_worker_keeps_the_linear_default_and_can_start_warm(client, dataset, version):
    assert version.learner["kernel"] == {"type": "linear"}
    spec = {"target": "topic", "learner": {"multiclass": "ovr"}, "warm_start": 1}
    again = client.train(dataset, model="tickets", **spec)
    assert again.training.iterations == 0 < version.training.iterations


def test_every_way_of_predicting_agrees(client, http, version, tmp_path, name):
    served = client.predict("tickets", ROWS, version=1, outputs=["decision"])
    assert served.predictions[:2] == ["delivery", "login"]
    assert [warning.code for warning in served.warnings] == ["all_missing"]
    assert client.predict("tickets", NEW, version=1, outputs=["decision"]) == served

    assert http.get("/v2/models/tickets").json()["inputs"][0]["datatype"] == "BYTES"
    tensor = {"name": "text", "datatype": "BYTES", "shape": [4], "data": NEW}
    body = {"inputs": [tensor], "outputs": [{"name": "decision_function"}]}
    [output] = http.post("/v2/models/tickets/versions/1/infer", json=body).json()["outputs"]
    assert output["data"] == [value for row in served.decision for value in row]

    exported, file = tmp_path / "tickets.svmd", tmp_path / "new.csv"
    exported.write_bytes(client.models.export("tickets", 1).content)
    pl.DataFrame({"n": range(4), "text": NEW}).write_csv(file)
    client.models.import_(name, exported)
    for answer in (
        load(exported).predict(ROWS, outputs=["decision"]),
        client.predict(name, file, outputs=["decision"]),
    ):
        assert_allclose(answer.decision, served.decision, rtol=0, atol=0)
    with pytest.raises(SvmdError, match="LIBSVM"):
        client.models.export("tickets", 1, format="libsvm")


def test_the_terminal_and_the_console_name_the_strongest_terms(svmd, http, version):
    lines = svmd("diagnose", "tickets", "--top", 4).stdout.splitlines()
    assert "refund" in next(line for line in lines if line.startswith("terms for billing"))
    page = "/console/models/tickets/versions/1"
    assert "courier" in Page(http.get(f"{page}/diagnostics")).text
    assert "linear" in Page(http.get(page)).text
    assert Page(http.get(f"{page}/try")).all("textarea")
    assert (
        "Predicted topic login" in Page(http.post(f"{page}/try", data={"f0": "my password"})).text
    )
