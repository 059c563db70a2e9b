"""A version's threshold, intervals and warnings, through every way of predicting."""

import csv
import io

import httpx
import numpy as np
import polars as pl
import pytest

from svmd import APIError, load

MEASURES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm"]


@pytest.fixture(scope="module")
def rows(penguins_csv):
    return pl.read_csv(penguins_csv, null_values="NA").select(MEASURES).rows()


def infer(client, name, rows, **fields):
    tensor = {"name": "x", "datatype": "FP64", "shape": [len(rows), 3], "data": rows}
    return httpx.post(f"{client.url}/v2/models/{name}/infer", json={"inputs": [tensor], **fields})


def try_in_console(client, name, row):
    fields = {f"f{at}": value for at, value in enumerate(row)}
    return httpx.post(f"{client.url}/console/models/{name}/versions/1/try", data=fields).text


def test_every_way_of_predicting_uses_the_threshold(
    svmd, client, penguins, penguins_csv, rows, name, tmp_path
):
    (file := tmp_path / "birds.csv").write_text(penguins_csv.read_text().replace("NA", ""))
    options = f"-t sex --features {','.join(MEASURES)} --positive female --model {name}"
    done = svmd("train", file, *options.split(), "--threshold", "false_negative=9,false_positive=1")
    version = client.models.version(name)
    assert version.threshold.goal == {"costs": {"false_negative": 9, "false_positive": 1}}
    assert "expect on new rows" in done.stdout

    reply = client.predict(name, rows, outputs=["decision"])
    decision = np.ravel(reply.decision)
    expected = np.where(decision > client.models.parameters(name).threshold, "male", "female")
    assert np.sum((decision > 0) & (expected == "female")) > 20
    local = load(client.models.export(name).save(tmp_path))
    printed = csv.DictReader(io.StringIO(svmd("predict", name, file).stdout))
    for predictions in (
        reply.predictions,
        client.predict(name, penguins).predictions,
        [row["prediction"] for row in printed],
        local.predict(rows).predictions,
        infer(client, name, rows).json()["outputs"][0]["data"],
    ):
        assert predictions == expected.tolist()
    sex = pl.read_csv(file)["sex"].to_numpy()
    recall = client.models.evaluate(name, version.dataset).metrics["recall"]
    assert recall == pytest.approx(np.mean(expected[sex == "female"] == "female"))
    moved = rows[np.argmax((decision > 0) & (expected == "female"))]
    assert ">female<" in try_in_console(client, name, moved)
    assert "Threshold" in httpx.get(f"{client.url}/console/models/{name}/versions/1").text


def test_every_way_of_predicting_gives_intervals_and_warnings(
    svmd, client, penguins, penguins_csv, rows, name, tmp_path
):
    client.train(penguins, model=name, target="body_mass_g", features=MEASURES, cv={})
    asked = {"outputs": ["interval"], "coverage": 0.8}
    reply = client.predict(name, rows, page_size=200, **asked)
    assert (reply.coverage, reply.to_polars().columns[1:]) == (
        0.8,
        ["interval_low", "interval_high"],
    )
    local = load(client.models.export(name).save(tmp_path))
    printed = svmd("predict", name, penguins_csv, "--coverage", 0.8).stdout
    wanted = {"outputs": [{"name": "predict_interval"}], "parameters": {"coverage": 0.8}}
    for ends in (
        local.predict(rows, **asked).interval,
        pl.read_csv(printed.encode()).select("interval_low", "interval_high").rows(),
        np.reshape(infer(client, name, rows, **wanted).json()["outputs"][0]["data"], (-1, 2)),
    ):
        np.testing.assert_allclose(ends, reply.interval)
    assert "nine in ten" in try_in_console(client, name, rows[0])
    with pytest.raises(APIError, match="coverage"):
        client.predict(name, rows, outputs=["interval"], coverage=1)

    odd = [[1000 * value for value in rows[0]], [None] * 3]
    for answers in (client.predict(name, odd), client.predict_csv(name, odd), local.predict(odd)):
        assert [each.code for each in answers.warnings] == ["out_of_range", "all_missing"]
    usual = infer(client, name, odd).json()
    assert [each["name"] for each in usual["outputs"]] == ["predict", "decision_function"]
    assert all(code in usual["parameters"]["warnings"] for code in ("out_of_range", "all_missing"))
    assert "far from anything" in try_in_console(client, name, odd[0])
