"""Contributions and importance through a server, the client, the commands and `svmd.load`."""

import csv
import io
import json

import httpx
import numpy as np
import pandas as pd
import pytest

from svmd import APIError, Client, load
from tests.released.releases import exported_files

ASKED = {"outputs": ["decision", "contributions"]}


def assert_they_sum(answer):
    totals = np.sum(answer.contributions, axis=2) + answer.explanation.reference_decision
    np.testing.assert_allclose(totals, answer.decision, rtol=1e-9, atol=1e-8)


def test_every_way_of_asking_gives_the_same(client, birds, penguins, penguins_csv, svmd):
    frame = pd.read_csv(penguins_csv)
    expected = client.predict(birds, frame, reference=frame.iloc[200], page_size=100, **ASKED)
    assert np.shape(expected.contributions) == (344, 3, 6)
    assert not np.any(expected.contributions[200])
    assert_they_sum(expected)
    local = load(io.BytesIO(client.models.export(birds).content))
    for answer in (
        client.predict(birds, penguins_csv, reference=expected.reference, **ASKED),
        client.predict(birds, penguins, reference=frame[200:201], **ASKED),
        client.predict(birds, frame, reference=frame.to_numpy()[200], **ASKED),
        local.predict(penguins_csv, reference=frame.iloc[200], **ASKED),
    ):
        assert answer.reference == expected.reference
        np.testing.assert_allclose(answer.contributions, expected.contributions, atol=1e-12)
    done = svmd(
        "predict", birds, penguins_csv, "--decision", "--reference", json.dumps(expected.reference)
    )
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(done.stdout)), expected.to_pandas())


def test_terms_are_joined_over_pages_and_shown_alike_in_csv_and_frames(client, name):
    notes = ["win a free prize", "lunch at home", "free cash now", "home late tonight"] * 3
    rows = [{"note": note, "y": "ham" if "home" in note else "spam"} for note in notes]
    encode = {"encode": {"note": "text"}}
    client.train(client.datasets.create(rows), model=name, target="y", preprocess=encode)
    answer = client.predict(name, rows, page_size=5, **ASKED)
    assert [terms[0].term for (terms,) in answer.terms] == ["free", "home"] * 6
    lines = csv.DictReader(io.StringIO(client.predict_csv(name, rows, **ASKED).text))
    assert [line["terms"] for line in lines] == answer.to_polars()["terms"].to_list()


def test_bad_options_are_refused(client, birds, penguins_csv, svmd, server):
    for options, message in (
        ({"reference": {"year": 2008}}, "`reference` goes with the output `contributions`"),
        ({"reference": {"year": 2008}, **ASKED}, "`reference` lacks the feature 'island'"),
        ({"permutations": 7, **ASKED}, "`permutations` is not valid"),
    ):
        for rows in ([], penguins_csv):
            with pytest.raises(APIError, match=message):
                client.predict(birds, rows, **options)
    query = {"model": birds, "outputs": "contributions", "reference": "{not json"}
    reply = httpx.post(f"{server.url}/predict", params=query, content=penguins_csv.read_bytes())
    assert reply.status_code == 422 and reply.json()["detail"].startswith(
        "`reference` is not valid"
    )
    assert "as JSON" in svmd("predict", birds, penguins_csv, "--reference", "3", status=2).stderr


@pytest.mark.slow
def test_the_client_sends_fewer_rows_until_the_server_takes_them(start_server, penguins_csv):
    with Client(start_server(workers=1, max_contributions=1000).url) as client:
        client.train(client.datasets.upload(penguins_csv), model="birds", target="species")
        answer = client.predict("birds", penguins_csv, **ASKED)
    assert len(answer.contributions) == 344
    assert_they_sum(answer)


@pytest.mark.parametrize("file", exported_files(".svmd"), ids=lambda file: file.path.stem)
def test_a_released_file_is_explained(file):
    model, columns = load(file.path), file.request.get("columns")
    answer = model.predict(file.request["rows"][:3], columns=columns, permutations=4, **ASKED)
    codes = {warning.code for warning in answer.warnings}
    has_categories = any(len(each.categories or ()) > 1 for each in model.version.features)
    assert ("stand_in_reference" in codes) == (has_categories or model.version.sparse)
    if not any("leave out their share" in warning.message for warning in answer.warnings):
        assert_they_sum(answer)


def test_importance_is_a_job_that_the_client_the_commands_and_the_console_show(
    client, birds, penguins, penguins_csv, svmd, server
):
    found = client.importance(penguins, model=birds, repeats=2)
    assert (found.model, found.version, found.metric, found.n_rows) == (birds, 1, "accuracy", 344)
    assert found.features[0].name == "bill_length_mm" and found.features[0].mean > 0.1
    assert found.to_polars().columns == ["name", "mean", "std"]
    job = next(client.jobs.list(model=birds))
    assert (job.kind, job.result) == ("importance", found)
    assert client.models.get(birds).n_versions == 1

    assert "worse by" in svmd("jobs", "show", job.id).stdout
    done = svmd("models", "importance", birds, penguins_csv, "--repeats", 2, "--json")
    assert json.loads(done.stdout) == found.model_dump()
    page = httpx.get(f"{server.url}/console/jobs/{job.id}").text
    assert f"Weigh the columns of {birds}" in page and "What the model relies on" in page
    assert f"{found.features[0].mean:.1%}" in page
    assert "bill_length_mm matters most" in httpx.get(f"{server.url}/console/jobs").text
    with pytest.raises(APIError, match="`metric` rmse does not suit"):
        client.jobs.importance(penguins, model=birds, metric="rmse")
