"""In from scikit-learn and out to ONNX, through a server."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from svmd import APIError, ProblemError, load
from tests.svmd_core.onnx_runs import run_onnx, session_of

SCRIPT = """
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

texts = ["win a prize", "lunch at one", "win win", "see you at lunch"]
if __name__ == "__main__":
    print("fitting")
    model = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(texts, ["spam", "ham"] * 2)
"""


@pytest.fixture(scope="module")
def table(penguins_csv):
    return pd.read_csv(penguins_csv)


@pytest.fixture(scope="module")
def fitted(table):
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["island"]),
        (make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder()), ["sex"]),
        (make_pipeline(SimpleImputer(), StandardScaler()), ["bill_length_mm", "body_mass_g"]),
    )
    return make_pipeline(columns, SVC()).fit(table.drop(columns="species"), table.species)


def test_a_pipeline_comes_in_and_goes_out_with_the_same_answers(
    client, name, penguins, penguins_csv, table, fitted, tmp_path
):
    rows = table.drop(columns="species")
    labels = fitted.predict(rows).tolist()
    first, again = (
        client.models.import_sklearn(name, fitted, rows, target="species", idempotency_key=name)
        for _ in range(2)
    )
    assert (first.version, again.version, first.imported_from) == (1, 1, "sklearn")
    found = client.predict(name, rows, outputs=["decision", "class_score"])
    assert found.predictions == labels and found.warnings == []
    assert_allclose(found.class_score, fitted.decision_function(rows), 0, 1e-9)
    # The file has NA where the frame has NaN.
    assert_allclose(
        client.predict(name, penguins_csv, outputs=["decision"]).decision, found.decision
    )
    accuracy = client.models.evaluate(name, penguins).metrics["accuracy"]
    assert accuracy == pytest.approx(np.mean(labels == table.species))
    assert client.models.parameters(name).sklearn["break_ties"] is False

    exported = client.models.export(name)
    assert load(exported.save(tmp_path)).predict(rows).predictions == labels
    assert client.models.import_(name, exported).imported_from == "svmd"
    file = client.models.export(name, 1, format="onnx")
    records = rows.astype(object).where(rows.notna(), None).to_dict("records")
    outputs = run_onnx(session_of(file.content), first.features, records)
    assert file.name == f"{name}-1.onnx" and outputs["prediction"].tolist() == labels
    assert_allclose(outputs["decision"], found.decision, 0, 1e-9)
    assert client.train(penguins, model=name, target="species", warm_start=1).warm_start == 1


def test_nothing_is_stored_if_the_sample_differs(client, name, table, fitted):
    with pytest.raises(ProblemError, match="nothing was imported"):
        client.models.import_sklearn(name, fitted, table.assign(island="DREAM"))
    with pytest.raises(APIError, match=name):
        client.models.get(name)


def test_the_command_prints_class_scores(svmd, birds, penguins_csv):
    header, first, *_ = svmd("predict", birds, penguins_csv, "--class-score").stdout.splitlines()
    assert header == "prediction,class_score_0,class_score_1,class_score_2"
    assert sorted(round(float(cell)) for cell in first.split(",")[1:]) == [0, 1, 2]


def test_the_command_takes_the_model_from_a_script(svmd, client, name, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "train.py").write_text(SCRIPT)
    options = "--sample", "texts", "--columns", "message", "--target", "kind"
    done = svmd("import-sklearn", name, "train.py:model", *options)
    assert "TfidfVectorizer" in done.stdout and "fitting" not in done.stdout
    assert client.predict(name, [{"message": "WIN!"}]).predictions == ["spam"]
    assert "cannot split the text" in svmd("export", name, "--format", "onnx", status=1).stderr
    assert "no variable 'other'" in svmd("import-sklearn", name, "train.py:other", status=1).stderr
    assert "reads no pickle" in svmd("import-sklearn", name, "model.pkl", status=2).stderr
