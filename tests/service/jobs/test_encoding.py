"""`preprocess.encode`, through the API."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from tests.service.api import ok, path_of, refused

RNG = np.random.default_rng(0)
AMOUNT = np.exp(RNG.normal(5, 3, 80)) * RNG.choice([-1, 1], 80)
ZIP = RNG.choice([1010, 2020, 3030], 80)
LABELS = np.where((np.abs(AMOUNT) > 150) ^ (ZIP == 2020), "a", "b")


@pytest.fixture(scope="module")
def dataset(api):
    return api.table(amount=AMOUNT, zip=ZIP, note=["x", "y"] * 40, y=LABELS)


def test_named_columns_become_features_under_their_encoders(api, dataset):
    encode = {"amount": "log", "zip": {"type": "one_hot"}}
    learner = {"kernel": {"gamma": 1}, "tol": 1e-8}
    version = api.train(
        dataset, features=["amount"], preprocess={"encode": encode}, learner=learner
    )
    assert version["features"] == [
        {"name": "amount", "type": "number", "encoder": "log"},
        {"name": "zip", "type": "category", "categories": ["1010", "2020", "3030"]},
    ]
    assert version["preprocess"]["encode"] == {
        "amount": {"type": "log"},
        "zip": {"type": "one_hot"},
    }
    logged = StandardScaler().fit_transform((np.sign(AMOUNT) * np.log1p(np.abs(AMOUNT)))[:, None])
    x = np.hstack([logged, ZIP[:, None] == [1010, 2020, 3030]])
    expected = SVC(gamma=1, tol=1e-8).fit(x, LABELS).decision_function(x)
    rows = list(zip(AMOUNT.tolist(), ZIP.tolist(), strict=True))
    assert_allclose(api.decision(version, rows).ravel(), expected, atol=1e-5)
    assert [column["type"] for column in api.parameters(version)["preprocess"]["columns"]][:2] == [
        "log",
        "one_hot",
    ]


def test_libsvm_cannot_hold_a_logarithm(api, dataset):
    version = api.train(dataset, features=["zip"], preprocess={"encode": {"amount": "log"}})
    export = f"{path_of(version)}/export"
    refused(api.get(export, params={"format": "libsvm"}), 422, "not_exportable", "shift and scale")
    copy = ok(api.post("/models/logged/import", content=api.get(export).content), 201)
    assert_allclose(api.decision(copy, [[1010, -5e4]]), api.decision(version, [[1010, -5e4]]))


@pytest.mark.parametrize(
    ("encode", "code", "mention"),
    [
        ({"amount": "square"}, "invalid_request", "`preprocess.encode.amount`"),
        (
            {"amount": {"type": "log", "base": 2}},
            "invalid_request",
            "`preprocess.encode.amount.base`",
        ),
        ({"absent": "log"}, "unknown_column", "'absent'"),
        ({"y": "one_hot"}, "invalid_request", "the target"),
        ({"note": "log"}, "invalid_value", "Row 0, column 'note'"),
    ],
)
def test_a_bad_choice_is_refused(api, dataset, encode, code, mention):
    refused(api.submit(dataset, preprocess={"encode": encode}), 422, code, mention)
