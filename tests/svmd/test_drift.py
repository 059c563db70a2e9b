"""Drift through the client, the command line and a loaded model."""

import io

import pandas as pd
import pytest

from svmd import APIError, load
from tests.released.releases import exported_files


def test_every_way_of_asking_gives_the_same(client, birds, name, penguins_csv, svmd, tmp_path):
    frame = pd.read_csv(penguins_csv)
    frame["body_mass_g"] /= 1000
    frame.to_csv(tmp_path / "kilograms.csv", index=False)
    file = client.models.export(birds)
    client.models.import_(name, file)
    client.predict(name, frame, page_size=100)
    expected, local = client.models.drift(name), load(io.BytesIO(file.content))
    assert (expected.n_rows, expected.drifted_features) == (344, ["body_mass_g"])
    assert list(expected.to_pandas()) == ["name", "score", "drifted", "change"]
    for report in (
        client.models.drift(name, client.datasets.upload(tmp_path / "kilograms.csv")),
        local.drift(frame),
        local.drift(tmp_path / "kilograms.csv"),
    ):
        assert (report.features, report.predictions) == (expected.features, expected.predictions)

    printed = svmd("models", "drift", name, "--check", status=3).stdout
    assert "The value is below 2700 in 100% of the rows, where 0% were expected." in printed
    assert "344 rows" in svmd("models", "reference", name, "kilograms.csv").stdout
    assert "0 of 6 features" in svmd("models", "drift", name, "kilograms.csv", "--check").stdout


def test_a_released_version_takes_a_reference(client, name, penguins):
    [file] = (each for each in exported_files(".svmd") if each.path.name == "penguins-1.svmd")
    client.models.import_(name, file.path)
    with pytest.raises(APIError, match="svmd models reference"):
        client.models.drift(name)
    assert client.models.set_drift_reference(name, penguins).n_rows == 344
    assert not client.models.drift(name, penguins).drifted
