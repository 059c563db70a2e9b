"""Published results and real files, end to end."""

import csv
import gzip

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_svmlight_file
from sklearn.svm import SVC

from tests.service.api import warnings_of
from tests.service.oracle import decision_values, dual_objective
from tests.svmd_core.readers.files import read


@pytest.fixture
def upload(api, data_dir):
    return lambda file: api.upload((data_dir / file).read_bytes())["id"]


@pytest.mark.parametrize(
    ("train", "test", "scale", "c", "gamma", "correct", "slack"),
    [
        ("svmguide1", "svmguide1.t", "none", 1, 0.25, 2677, 2),
        ("svmguide1", "svmguide1.t", "minmax", 1, 0.25, 3846, 2),
        ("svmguide1", "svmguide1.t", "minmax", 2, 2, 3875, 2),
        ("svmguide3.gz", "svmguide3.t", "minmax", 128, 0.125, 36, 0),
    ],
)
def test_the_practical_guides_table(api, upload, train, test, scale, c, gamma, correct, slack):
    """Hsu, Chang and Lin, "A Practical Guide to Support Vector Classification"."""
    spec = {"learner": {"C": c, "kernel": {"gamma": gamma}}, "preprocess": {"scale": scale}}
    version = api.train(upload(f"guide/{train}"), target=None, **spec)
    confusion = api.evaluate(version, upload(f"guide/{test}"))["confusion"]
    assert abs(np.trace(confusion) - correct) <= slack


@pytest.mark.parametrize("kernel", [{"type": "rbf", "gamma": 0.1}, {"type": "linear"}])
def test_heart_agrees_with_libsvm(api, data_dir, upload, kernel):
    dataset = upload("libsvm/heart_scale")
    spec = {"learner": {"C": 10, "kernel": kernel}, "preprocess": {"scale": "none"}}
    version = api.train(dataset, target=None, **spec)
    x, y = load_svmlight_file(data_dir / "libsvm/heart_scale")
    peer = SVC(C=10, kernel=kernel["type"], gamma=0.1).fit(x.toarray(), y)
    assert version["training"]["objective"] == pytest.approx(dual_objective(peer, kernel), rel=1e-4)
    expected = decision_values(api.parameters(version), api.rows(dataset))
    assert_allclose(api.decision(version, dataset=dataset), expected, atol=1e-6)


def test_penguins_need_only_a_target(api, upload):
    dataset = upload("mixed/penguins.csv")
    version = api.train(dataset, target="species")
    rows = api.rows(dataset)
    predictions = api.predict(version, rows)["predictions"]
    assert np.mean(np.array(predictions) == [row["species"] for row in rows]) > 0.98
    expected = decision_values(api.parameters(version), rows)
    assert_allclose(api.decision(version, rows), expected, atol=1e-6)


def test_titanic_in_two_locales_gives_one_model(api, upload):
    english, german = (
        api.train(upload(f"mixed/{file}.csv"), target="Survived")
        for file in ("titanic", "de_titanic")
    )
    assert {"id_column", "text_column"} <= warnings_of(english).keys()
    assert api.parameters(english) == api.parameters(german)


@pytest.mark.parametrize("probability", [False, True])
def test_probabilities_do_not_undo_class_weights(api, upload, probability):
    learner = {"class_weight": "balanced", "probability": probability}
    dataset = upload("mixed/bank-additional.csv.gz")
    job = api.crossval(dataset, exclude=["duration"], learner=learner, cv={"folds": 3})
    assert 0.4 < job["result"]["metrics"]["recall"] < 0.7


def test_text_data_with_indices_past_100000(api, upload):
    learner = {"kernel": {"type": "linear"}}
    version = api.train(upload("sparse/sofia_demo.train.gz"), target=None, learner=learner)
    reply = api.evaluate(version, upload("sparse/sofia_demo.test.gz"))
    majority = np.sum(reply["confusion"], axis=1).max() / reply["n_rows"]
    assert reply["metrics"]["accuracy"] > majority and "unknown_columns" in warnings_of(reply)


TEXT_COLUMNS = {
    "letter": 1,
    "magic04": 1,
    "shuttle": 1,
    "abalone": 1,
    "california_housing": 1,
    "adult": 9,
    "bank-additional": 11,
    "penguins": 3,
    "titanic": 5,
    "de_titanic": 5,
    "credit-g": 14,
    **dict.fromkeys(("banking77", "20news", "sms", "promoters"), 2),
    **dict.fromkeys(("bike_hourly", "beijing_pm25", "golub", "alon"), 1),
}


@pytest.mark.slow
def test_every_public_file_needs_no_options(data_dir):
    with (data_dir / "SOURCES.tsv").open(encoding="utf-8") as file:
        sources = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    for source in (s for s in sources if not s["file"].startswith("models/")):
        path = data_dir / source["file"]
        if "vector" in source["features"]:
            continue
        table = read(path.read_bytes()).table
        assert table.n_rows == int(source["rows"]), path
        if source["format"] == "libsvm":
            assert table.sparse.indices.max() == int(source["features"]), path
            continue
        n_columns = int(source["features"].split()[0]) + 1 + (" or Y2" in source["target"])
        n_texts = TEXT_COLUMNS.get(path.name.partition(".")[0], 0)
        n_dates = int(path.name.startswith("bike"))
        types = ["category"] * n_texts + ["datetime"] * n_dates
        types += ["number"] * (n_columns - len(types))
        assert sorted(column.type for column in table.columns) == types, path


def test_a_workbook_and_its_german_export_give_the_same_columns(data_dir):
    book, export = (
        read((data_dir / "mixed" / name).read_bytes()).table
        for name in ("ENB2012_data.xlsx", "de_energy_efficiency.csv")
    )
    assert book.names == export.names
    for exact, rounded in zip(book.columns, export.columns, strict=True):
        assert_allclose(exact.values, rounded.values, rtol=0, atol=0.00501)


@pytest.mark.slow
def test_adult_needs_only_a_target_and_matching_labels(api, data_dir, upload):
    version = api.train(upload("mixed/adult.data.gz"), target="c15")
    dotted = api.evaluate(version, upload("mixed/adult.test.gz"))
    assert "'<=50K.', '>50K.'" in warnings_of(dotted)["unknown_labels"]
    text = gzip.decompress((data_dir / "mixed/adult.test.gz").read_bytes())
    reply = api.evaluate(version, api.upload(text.replace(b"K.", b"K"))["id"])
    assert reply["n_rows"] == 16281 and reply["metrics"]["accuracy"] >= 0.845
