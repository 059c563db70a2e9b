"""`svmd.load` gives what `/predict` gives, with no server."""

import io
import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import svmd
from tests.conftest import ROOT
from tests.released.compare import reply_differences
from tests.released.releases import exported_files

PENGUINS = ROOT / "service/demo/penguins.csv"
ASKED = {"outputs": ["decision", "distance", "probability"], "keep": ["year", "island"]}


@pytest.mark.parametrize("file", exported_files(".svmd"), ids=lambda file: file.path.stem)
def test_a_released_file_gives_the_recorded_answers(file):
    asked = dict(file.request)
    answer = svmd.load(file.path).predict(asked.pop("rows"), **asked)
    assert reply_differences(file.reply, answer.model_dump(exclude_none=True)) == []


@pytest.fixture(scope="module")
def served(server, tmp_path_factory):
    with svmd.Client(server.url) as client:
        dataset = client.datasets.upload(PENGUINS)
        client.train(dataset, model="loaded", target="species", learner={"probability": True})
        path = tmp_path_factory.mktemp("load") / "penguins.svmd"
        path.write_bytes(client.models.export("loaded", 1).content)
        yield client, path


@pytest.mark.parametrize(
    "data",
    [
        lambda: PENGUINS,
        lambda: io.BytesIO(PENGUINS.read_bytes().replace(b",", b";").replace(b"Dream", b"Anvers")),
        lambda: pd.read_csv(PENGUINS),
        lambda: pl.read_csv(PENGUINS, null_values="NA"),
        lambda: [
            {
                k: np.float64(v) if k == "year" else v
                for k, v in pd.read_csv(PENGUINS).iloc[3].items()
            }
        ],
        lambda: [],
    ],
)
def test_it_answers_as_the_client_does(served, data):
    client, path = served
    ours, theirs = (
        svmd.load(path).predict(data(), **ASKED),
        client.predict("loaded", data(), **ASKED),
    )
    assert ours.warnings == theirs.warnings
    assert reply_differences(theirs.model_dump(), ours.model_dump()) == []


def test_it_describes_itself_and_can_be_pickled(served):
    client, path = served
    model = pickle.loads(pickle.dumps(svmd.load(path)))
    assert model.version == client.models.version("loaded", 1)
    frame = model.predict(PENGUINS, keep=["species"]).to_pandas()
    assert (frame["prediction"] == frame["species"]).mean() > 0.98


def test_any_number_of_rows_is_answered_and_a_fault_names_its_own_row(served, monkeypatch):
    monkeypatch.setenv("SVMD_MAX_DENSE_CELLS", "3000")
    monkeypatch.setenv("SVMD_MAX_PREDICT_ROWS", "10")
    model, frame = svmd.load(served[1]), pd.concat([pd.read_csv(PENGUINS)] * 8, ignore_index=True)
    assert model.predict(frame).predictions == served[0].predict("loaded", frame).predictions
    frame = frame.astype({"body_mass_g": object})
    frame.loc[2500, "body_mass_g"] = "heavy"
    with pytest.raises(svmd.ProblemError, match="Row 2500, column 'body_mass_g'") as caught:
        model.predict(frame)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.code, error.row, error.column) == ("invalid_value", 2500, "body_mass_g")


def test_bad_files_and_requests_are_refused(served):
    client, path = served
    for content, code in (
        (PENGUINS.read_bytes(), "unsupported_format"),
        (path.read_bytes()[:-99], "invalid_file"),
    ):
        with pytest.raises(svmd.ProblemError) as caught:
            svmd.load(io.BytesIO(content))
        assert caught.value.code == code
    for asked in (
        {"outputs": ["odds"]},
        {"threshold": 0.5},
        {"keep": ["absent"]},
        {"delimiter": "ab"},
    ):
        with pytest.raises(svmd.ProblemError) as ours:
            svmd.load(path).predict(PENGUINS, **asked)
        with pytest.raises(svmd.APIError) as theirs:
            client.predict("loaded", PENGUINS, **asked)
        assert (ours.value.code, ours.value.detail) == (theirs.value.code, theirs.value.detail)


def test_it_works_beside_a_users_own_service_and_core(served, tmp_path):
    for name in ("service", "core"):
        (tmp_path / f"{name}.py").write_text("MINE = True\n")
    (tmp_path / "main.py").write_text(
        "import sys, service, core, svmd\n"
        "print(svmd.load(sys.argv[1]).predict(sys.argv[2]).predictions[0])\n"
        "print(service.MINE, core.MINE)\n"
        "assert not {'fastapi', 'sqlalchemy'} & set(sys.modules)\n"
    )
    command, environment = (
        [sys.executable, "main.py", served[1], PENGUINS],
        {"PYTHONPATH": str(ROOT)},
    )
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | environment, capture_output=True)
    assert done.stdout.split() == [b"Adelie", b"True", b"True"] and not done.returncode, done.stderr
