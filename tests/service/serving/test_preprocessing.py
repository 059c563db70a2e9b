import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import preprocessing

from tests.service.api import warnings_of
from tests.service.oracle import blobs, decision_values, preprocess

SCALERS = {
    "standard": preprocessing.StandardScaler(),
    "minmax": preprocessing.MinMaxScaler((-1, 1)),
    "unit": preprocessing.MinMaxScaler(),
    "maxabs": preprocessing.MaxAbsScaler(),
    "none": preprocessing.FunctionTransformer(),
}


def feature_names(version):
    return [feature["name"] for feature in version["features"]]


def as_libsvm(x, y):
    pairs = (" ".join(f"{i + 1}:{v!r}" for i, v in enumerate(row) if v) for row in x.tolist())
    return "\n".join(f"{label} {line}" for label, line in zip(y, pairs, strict=True))


@pytest.mark.parametrize("scale", SCALERS)
@pytest.mark.parametrize("sparse", [False, True])
def test_scaling_matches_scikit_learn(api, scale, sparse):
    x, y = blobs(n_rows=40)
    x[np.random.default_rng(1).random(x.shape) < 0.4] = 0
    dataset = api.upload(as_libsvm(x, y))["id"] if sparse else api.matrix(x, y)
    version = api.train(dataset, target=None if sparse else "y", preprocess={"scale": scale})
    parameters = api.parameters(version)
    expected = SCALERS[scale].fit_transform(x)
    assert_allclose(parameters["support_vectors"], expected[parameters["support_rows"]], atol=1e-12)
    by_hand = decision_values(parameters, api.rows(dataset))
    assert_allclose(api.decision(version, x), by_hand, atol=1e-6)
    assert_allclose(api.decision(version, dataset=dataset), by_hand, atol=1e-6)


def test_categories_booleans_and_gaps(api):
    dataset = api.table(
        n=[1, None, 3, 10], tree=["oak", "elm", None, "oak"], b=[True, False, None, True], y="aabb"
    )
    version = api.train(dataset, preprocess={"scale": "unit"})
    assert version["features"][1] == {
        "name": "tree",
        "type": "category",
        "categories": ["elm", "oak"],
    }
    parameters = api.parameters(version)
    assert parameters["support_rows"] == [0, 1, 2, 3]
    expected = [[0, 0, 0, 1, 1], [2 / 9, 0, 1, 0, 0], [2 / 9, 1, 0, 0, 1], [1, 0, 0, 1, 1]]
    assert_allclose(parameters["support_vectors"], expected)
    assert_allclose(preprocess(parameters, api.rows(dataset)), expected)


def test_constant_tiny_and_huge_columns(api):
    dataset = api.table(
        flat=[0.1] * 3, tiny=[1e-12, 2e-12, 3e-12], huge=[-1.7e308 / 2, 0, 1.7e308 / 2], y="aba"
    )
    spread = [-1.2247, 0, 1.2247]
    vectors = np.array(api.parameters(api.train(dataset))["support_vectors"])
    assert_allclose(vectors.T, [[0, 0, 0], spread, spread], atol=1e-4)


def test_gamma_is_one_when_nothing_varies(api):
    version = api.train_unscaled(api.table(p=[1] * 4, q=[7] * 4, y="aabb"))
    assert version["learner"]["kernel"]["gamma"] == 1
    assert "constant_features" in warnings_of(version)


def test_an_unseen_category_is_all_zeros(api):
    version = api.train(api.table(tree=["oak", "elm", "elm", "elm", "elm"], y="abbbb"))
    reply = api.predict(version, [["ash"]], outputs=["decision"])
    assert "'ash'" in warnings_of(reply)["unknown_category"]
    expected = decision_values(api.parameters(version), [{"tree": "ash"}])
    assert_allclose(reply["decision"], expected, atol=1e-9)


def test_ids_and_free_text_are_left_out_unless_listed(api):
    n = 40
    ids = {name: range(n) for name in ("id", "row_id", "PassengerId")}
    others = {
        "paid": range(0, 3 * n, 3),
        "shop_id": [1, 2] * 20,
        "note": [f"note {i}" for i in range(n)],
    }
    dataset = api.table(**ids, **others, y="ab" * 20)
    version = api.train(dataset)
    assert feature_names(version) == ["paid", "shop_id"]
    assert [w["code"] for w in version["warnings"]] == ["id_column"] * 3 + ["text_column"]
    listed = api.train(dataset, features=["note", "id"])
    assert feature_names(listed) == ["note", "id"]
    assert "`preprocess.encode`" in warnings_of(listed)["text_column"]


def test_a_dataset_is_read_by_the_models_schema_not_its_own(api):
    version = api.train(api.upload("region,y\nNA,a\nEU,b\n007,c\n")["id"])
    assert version["features"][0]["categories"] == ["007", "EU", "NA"]
    looks_numeric = api.upload("region\n007\nNA\n")
    assert looks_numeric["columns"][0]["type"] == "number"
    reply = api.predict(version, dataset=looks_numeric["id"])
    assert (reply["predictions"], reply["warnings"]) == (["c", "a"], [])


def test_wide_sparse_data_stays_sparse(api):
    rng = np.random.default_rng(0)
    rows = [np.sort(rng.choice(10**12, size=40)) for _ in range(30)]
    text = "\n".join(f"{i % 2} " + " ".join(f"{j}:2" for j in row) for i, row in enumerate(rows))
    dataset = api.upload(text)["id"]
    version = api.train(dataset, target=None)
    parameters = api.parameters(version)
    assert version["preprocess"]["scale"] == "maxabs"
    assert parameters["support_vectors"][0] == {str(index): 1 for index in rows[0]}
    records = api.rows(dataset)
    assert_allclose(api.decision(version, records), decision_values(parameters, records), atol=1e-6)
