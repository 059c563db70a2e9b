"""`to_pandas` and `to_polars`."""

import csv
import io
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest

from svmd.results import Prediction
from tests.conftest import ROOT

OUTPUTS = ["distance", "decision", "probability"]


@pytest.fixture(params=["pandas", "polars"])
def columns_of(request):
    """Converts a result to a frame, and that to a dict of lists with None for what is missing."""

    def through_pandas(result):
        return {
            name: [None if value is pd.NA or value != value else value for value in values]
            for name, values in result.to_pandas().to_dict("list").items()
        }

    def through_polars(result):
        return result.to_polars().to_dict(as_series=False)

    return through_pandas if request.param == "pandas" else through_polars


def prediction(predictions, **fields):
    return Prediction(model="m", version=1, predictions=predictions, warnings=[], **fields)


@pytest.mark.parametrize("labels", [["a", "b", "c"], [True, False], [1, 2.5]], ids=str)
def test_a_prediction_has_the_columns_of_the_servers_csv(client, name, columns_of, labels):
    rows = [{"id": f"r{n}", "x": n % len(labels), "y": labels[n % len(labels)]} for n in range(30)]
    spec = {"features": ["x"], "learner": {"type": "c_svc", "probability": True}}
    client.train(client.datasets.create(rows), model=name, target="y", **spec)
    options = {"keep": ["id"], "outputs": OUTPUTS, "page_size": 20}
    columns = columns_of(client.predict(name, rows, **options))
    header, *lines = csv.reader(io.StringIO(client.predict_csv(name, rows, **options).text))
    assert list(columns) == header
    assert columns["id"] == [row["id"] for row in rows]
    assert columns["prediction"] == [row["y"] for row in rows]
    for position, column in enumerate(header[2:], 2):
        assert columns[column] == [float(line[position]) for line in lines]


@pytest.mark.parametrize(
    "values",
    [
        ["007", None],
        [True, False],
        [True, None],
        [1, 2],
        [2**62 + 1, None],
        [2**70, 1],
        [2**62 + 1, 0.5],
        [1.5, None],
        [1, "1", True],
        [None, None],
    ],
    ids=str,
)
def test_values_keep_their_types(columns_of, values):
    result = prediction([0] * len(values), kept=[{"id": value} for value in values])
    assert repr(columns_of(result)["id"]) == repr(values)


def test_the_type_of_the_labels_does_not_depend_on_the_rows():
    assert prediction([1], classes=[1, 2.5]).to_polars()["prediction"].dtype == pl.Float64
    assert prediction([], classes=[1, 2]).to_pandas()["prediction"].dtype == "int64"


def test_no_rows_give_an_empty_frame(client, birds, columns_of):
    result = client.predict(birds, [], outputs=OUTPUTS)
    names = ["prediction", *(f"probability_{label}" for label in ("Adelie", "Chinstrap", "Gentoo"))]
    assert columns_of(result) == {name: [] for name in names}
    assert result.to_polars().dtypes == [pl.String, pl.Float64, pl.Float64, pl.Float64]


def test_a_kept_column_with_an_outputs_name_is_renamed(columns_of):
    kept = [{"prediction": "old", "kept_prediction": "older", "decision": 1, "distance": 2}]
    assert list(columns_of(prediction(["new"], decision=[[0.5]], kept=kept)).items()) == [
        ("kept_kept_prediction", ["old"]),
        ("kept_prediction", ["older"]),
        ("kept_decision", [1]),
        ("distance", [2]),
        ("prediction", ["new"]),
        ("decision", [0.5]),
    ]


def test_one_class_probabilities_are_named_without_classes(columns_of):
    columns = columns_of(prediction([1], probability=[[0.25, 0.75]]))
    assert columns == {"prediction": [1], "probability_-1": [0.25], "probability_1": [0.75]}


def test_the_outputs_of_a_newer_server_come_through(columns_of):
    result = prediction(
        [1.5, 2.5],
        novel=[True, False],
        band=[[1.0, 2.0], [2.0, 3.0]],
        shares=[[[0.1, 0.2]], [[0.3, 0.4]]],
        notes=[["a"], ["b", "c"]],
        prediction=[7, 8],
        level=0.9,
        unit="kg",
        sources=["a", "b", "c"],
    )
    assert columns_of(result) == {
        "prediction": [1.5, 2.5],
        "novel": [True, False],
        "band_0": [1.0, 2.0],
        "band_1": [2.0, 3.0],
        "shares_0": [0.1, 0.3],
        "shares_1": [0.2, 0.4],
        "notes": [["a"], ["b", "c"]],
        "prediction_": [7, 8],
    }


def test_a_cross_validation_has_a_row_per_candidate(client, penguins, columns_of):
    cv = {"grid": {"C": [1, 10], "gamma": [0.1, "scale"]}, "folds": 2}
    result = client.crossval(penguins, target="species", cv=cv)
    columns = columns_of(result)
    assert list(columns) == ["C", "gamma", "mean", "std", "status", "error", "score_0", "score_1"]
    assert list(zip(*columns.values(), strict=True)) == [
        (c.params["C"], c.params["gamma"], c.mean, c.std, "scored", None, *c.scores)
        for c in result.candidates
    ]
    assert columns_of(result.confusion_matrix)["actual"] == ["Adelie", "Chinstrap", "Gentoo"]


def test_an_evaluation_is_a_row_of_metrics_and_a_confusion_matrix(client, name, columns_of):
    rows = [{"x": x, "y": x > 0} for x in (-2, -1, 1, 2)]
    client.train(client.datasets.create(rows), model=name, target="y")
    result = client.models.evaluate(name, client.datasets.create([*rows, {"x": 2, "y": False}]))
    columns = columns_of(result)
    assert (columns["version"], columns["n_rows"], columns["accuracy"]) == ([1], [5], [0.8])
    assert columns_of(result.confusion_matrix) == {
        "actual": [False, True],
        "predicted_false": [2, 0],
        "predicted_true": [1, 2],
    }
    assert result.model_copy(update={"classes": None, "confusion": None}).confusion_matrix is None


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("broken", [False, True], ids=["absent", "broken"])
def test_only_an_absent_library_is_reported_as_one_to_install(tmp_path, library, broken):
    if broken:
        (tmp_path / f"{library}.py").write_text("import its_dependency")
    code = (
        "import sys; from svmd.results import Prediction\n"
        "result = Prediction(model='m', version=1, predictions=[1], warnings=[])\n"
        f"sys.path[:] = [{str(tmp_path)!r}]\n"
        f"result.to_{library}()"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    expected = "No module named 'its_dependency'" if broken else f"run `pip install {library}`."
    assert done.stderr.rstrip().endswith(expected)
