"""Models traded with LIBSVM and between servers, through the API."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from svmd_core.containers import write_zip
from tests.service.api import LINEAR, ok, path_of, refused, unique_name, warnings_of
from tests.service.libsvm_tools import Libsvm, as_text, needs_libsvm, unzipped

# d = 2·x₁ − 1, for the label listed first.
TINY = b"""svm_type c_svc
kernel_type linear
nr_class 2
total_sv 2
rho 1
label 3 7
nr_sv 1 1
SV
1 1:1 \n-1 1:-1 \n"""
SHARED_MODELS = {
    "heart": "libsvm/heart_scale",
    "heart_prob": "libsvm/heart_scale",
    "heart_one_class": "libsvm/heart_scale",
    "iris_prob": "libsvm/iris.scale",
    "svmguide1_unscaled": "guide/svmguide1.t",
    "ffsvm_csvc_poly_prob": None,
    "ffsvm_esvr_rbf_prob": None,
    "vmaf_nflx_v1": None,
}


@pytest.fixture
def libsvm(tmp_path):
    return Libsvm(tmp_path)


def send(api, file, ranges=None, name=None, **options):
    files = {"file": file} | ({} if ranges is None else {"range": ranges})
    return api.post(f"/models/{name or unique_name()}/import", files=files, **options)


def imported(api, file, ranges=None, name=None):
    return ok(send(api, file, ranges, name), 201)


def export(api, version, format="libsvm"):
    return api.get(f"{path_of(version)}/export", params={"format": format})


def answers(api, version, data):
    outputs = ["decision", "probability"][: 1 + version["learner"].get("probability", False)]
    return api.predict(version, dataset=api.upload(data, format="libsvm")["id"], outputs=outputs)


def assert_same_answers(ours, theirs, tolerance=1e-9):
    predictions, probabilities = theirs
    assert ours["predictions"] == pytest.approx(predictions, abs=tolerance)
    if probabilities:
        expected = np.array([probabilities[label] for label in ours["classes"]]).T
        assert np.array(ours["probability"]) == pytest.approx(expected, abs=1e-5)


def tied_votes(reply):
    n_classes = len(reply["classes"])
    earlier, later = np.triu_indices(n_classes, 1)
    winners = np.where(np.array(reply["decision"]) > 0, later, earlier)
    votes = np.sort([np.bincount(row, minlength=n_classes) for row in winners])
    return votes[:, -1] == votes[:, -2]


def blobs(labels=(5, -2, 9, 0), n_rows=80, seed=0):
    """Overlapping classes, whose labels first appear out of order, in rows with zeros."""
    rng = np.random.default_rng(seed)
    codes = np.arange(n_rows) % len(labels)
    x = rng.normal(size=(n_rows, 4)) + np.eye(4)[codes] * 1.5
    return np.round(x * (rng.random(x.shape) < 0.8), 3), [labels[code] for code in codes]


@needs_libsvm
@pytest.mark.parametrize("name", SHARED_MODELS)
def test_public_models_answer_as_in_svm_predict(api, libsvm, data_dir, name):
    model = (data_dir / f"models/{name}.model").read_bytes()
    # Indices 0 to 8 include some that these models never saw.
    data = as_text(np.random.default_rng(0).uniform(0, 1.6, (200, 9)), indices=range(9))
    if SHARED_MODELS[name]:
        data = (data_dir / SHARED_MODELS[name]).read_bytes()
    version = imported(api, model)
    assert_same_answers(answers(api, version, data), libsvm.predict(model, data))
    again = export(api, version).content
    assert_same_answers(answers(api, version, data), libsvm.predict(again, data))


@needs_libsvm
@pytest.mark.parametrize(
    ("flags", "labels"),
    [
        ("-s 0 -t 0", (5, -2, 9, 0)),
        ("-s 0 -t 2 -b 1", (5, -2, 9, 0)),
        ("-s 0 -t 3 -b 1", (2, 4)),
        ("-s 1 -t 1 -d 2 -r 1 -b 1", (4, 2)),
        ("-s 2", (1,)),
        ("-s 3 -b 1", (5, -2, 9, 0)),
        ("-s 4 -t 1", (5, -2, 9, 0)),
    ],
)
def test_every_type_answers_as_in_svm_predict(api, libsvm, flags, labels):
    model = libsvm.train(as_text(*blobs(labels), indices=(1, 2, 5, 900)), flags)
    x = np.random.default_rng(1).normal(size=(400, 6))
    data = as_text(x * [1, 1, 0.3, 1, 0.3, 1], indices=(1, 2, 3, 5, 77, 900))
    version = imported(api, model)
    ours = answers(api, version, data)
    assert_same_answers(ours, libsvm.predict(model, data))
    assert_same_answers(ours, libsvm.predict(export(api, version).content, data))
    if flags == "-s 0 -t 0":
        assert ours["classes"] == [-2, 0, 5, 9]
        assert tied_votes(ours).sum() >= 5, "the rows should include tied votes"


@needs_libsvm
@pytest.mark.parametrize("flags", ["", "-l 0", "-l -3 -u 2 -y 0 1"])
def test_a_range_file_scales_as_svm_scale_does(api, libsvm, flags):
    x, y = blobs()
    scaled, ranges = libsvm.fit_scaling(as_text(np.c_[x * 50 + 20 * (x != 0), [3] * 80], y), flags)
    model = libsvm.train(scaled, "-s 3")
    # Index 5 was constant, and 6 is new.
    data = as_text(np.c_[blobs(seed=1)[0] * 60, np.arange(160).reshape(80, 2)])
    values, _ = libsvm.predict(model, libsvm.scale(data, ranges))
    ours = answers(api, imported(api, model, ranges), data)
    assert np.ravel(ours["decision"]) == pytest.approx(values, abs=1e-5)
    in_units = -2 + 11 * np.ravel(ours["decision"]) if "-y" in flags else np.ravel(ours["decision"])
    assert ours["predictions"] == pytest.approx(in_units)


def test_an_index_that_the_range_file_lacks(api):
    version = imported(api, TINY, b"x\n-1 1\n2 0 10\n")
    assert "indices 1," in warnings_of(version)["unknown_columns"]
    assert api.decision(version, [{"1": 50}]).tolist() == [[1]]
    response = send(api, TINY.replace(b" 1:", b" 0:"), b"x\n-1 1\n")
    refused(response, 422, "invalid_file", "index 0")


def test_an_imported_version_is_like_any_other(api):
    response = send(api, TINY)
    version = ok(response, 201)
    assert ok(api.get(response.headers["location"])) == version
    assert version["learner"] == {"type": "c_svc", "kernel": LINEAR, "probability": False}
    assert (version["imported_from"], version["classes"]) == ("libsvm", [3, 7])
    assert [version[field] for field in ("job", "dataset", "training")] == [None] * 3
    # On the boundary, LIBSVM answers with the label listed second.
    reply = api.predict(version, [[1], [0.5], {}], outputs=["decision"])
    assert (reply["predictions"], reply["decision"]) == ([3, 7, 7], [[-1], [0], [1]])
    parameters = api.parameters(version)
    assert parameters["machines"] == [
        {
            "positive": 7,
            "negative": 3,
            "support": [0, 1],
            "alphas": [1, 1],
            "signs": [-1, 1],
            "b": 1,
        }
    ]
    assert (parameters["support_rows"], parameters["libsvm"]["labels"]) == (None, [3, 7])
    dataset = api.upload(b"3 1:1\n7 1:-1\n")["id"]
    assert api.evaluate(version, dataset)["metrics"]["accuracy"] == 1
    ok(api.put(f"/models/{version['model']}/aliases/production", json={"version": 1}))
    warm = api.train(dataset, model=version["model"], target="label", warm_start=1)
    assert (warm["version"], warm["warnings"]) == (2, []) and "imported_from" not in warm


def test_one_class_probabilities_step_at_the_density_marks(api):
    header = b"svm_type one_class\nkernel_type linear\nnr_class 2\ntotal_sv 1\nrho 0\n"
    marks = b"prob_density_marks -5.0 -4.0 -3.0 -2.0 -1.0 1.0 2.0 3.0 4.0 5.0\n"
    version = imported(api, header + marks + b"SV\n1 1:1\n")
    reply = api.predict(version, [[-9], [-4.5], [0], [4.5], [9]], outputs=["probability"])
    assert reply["predictions"] == [-1, -1, -1, 1, 1]
    assert [inlier for _, inlier in reply["probability"]] == [0.001, 0.1, 0.5, 0.9, 0.999]
    assert marks in export(api, version).content
    body = {"model": version["model"], "rows": [[9]], "outputs": ["probability"]}
    as_csv = api.post("/predict", json=body, headers={"Accept": "text/csv"})
    assert as_csv.text.splitlines()[0] == "prediction,probability_-1,probability_1"


def test_the_ways_to_send_a_file(api):
    url = f"/models/{unique_name()}/import"
    for body in (TINY, gzip.compress(TINY), TINY.replace(b"\n", b"\r\n")):
        assert ok(api.post(url, content=body), 201)["n_support"] == 2
    ok(api.post(url, files={"file": TINY, "range": ("", b"")}), 201)
    refused(api.post(url, files={"model": TINY}), 422, "invalid_request", "'model'", "`file`")
    refused(api.post(url, files={"file": TINY}, data={"range": "x"}), 422, "invalid_request")
    refused(api.post(url), 422, "invalid_file", "line 1")
    refused(send(api, TINY[:-9]), 422, "invalid_file", "line 9", "support vector 2 of 2")
    refused(api.get("/models/nobody/versions/1/export"), 404, "model_not_found")


def test_an_idempotency_key_makes_one_version(api):
    name, key = unique_name(), {"Idempotency-Key": unique_name()}
    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(lambda _: ok(send(api, TINY, name=name, headers=key), 201), range(4))
        assert [reply["version"] for reply in replies] == [1] * 4
    for other in (send(api, TINY, b"x\n0 1\n", name, headers=key), send(api, TINY, headers=key)):
        refused(other, 422, "idempotency_key_reused")
    assert imported(api, TINY, name=name)["version"] == 2
    ok(api.delete(f"/models/{name}/versions/1"), 204)
    assert ok(send(api, TINY, name=name, headers=key), 201)["version"] == 3


def answers_of_export(libsvm, response, data):
    """What a LIBSVM user gets: the predictions, and the probabilities by class."""
    assert response.status_code == 200, response.text
    if response.headers["content-type"] != "application/zip":
        return libsvm.predict(response.content, data)
    files = {name.rpartition("-")[2]: file for name, file in unzipped(response.content).items()}
    data = libsvm.scale(data, files["1.range"]) if "1.range" in files else data
    predictions, probabilities = libsvm.predict(files["1.model"], data)
    if "labels.json" not in files:
        return predictions, probabilities
    names = {int(label): name for label, name in json.loads(files["labels.json"]).items()}
    return [names[p] for p in predictions], {names[at]: p for at, p in probabilities.items()}


@needs_libsvm
@pytest.mark.parametrize(
    ("learner", "scale", "labels"),
    [
        ({"type": "c_svc"}, "none", (5, -2, 9, 0)),
        ({"type": "c_svc", "probability": True}, "standard", ("pear", "fig")),
        ({"type": "c_svc", "class_weight": {"true": 3}}, "none", (True, False)),
        ({"type": "nu_svc", "kernel": {"type": "poly"}}, "unit", (0.5, 2**40, -1)),
        ({"type": "hard_margin", "kernel": {"gamma": 2}}, "minmax", (1, -1)),
        ({"type": "epsilon_svr", "kernel": {"type": "sigmoid"}}, "maxabs", (105, 98, 109, 100)),
        ({"type": "nu_svr", "kernel": LINEAR}, "standard", (105, 98, 109, 100)),
        ({"type": "one_class"}, "standard", (1,)),
    ],
)
def test_exports_predict_the_same_in_libsvm(api, libsvm, learner, scale, labels):
    x, y = blobs(labels)
    dataset = api.matrix(np.c_[x + 10 * (scale == "standard"), [7] * 80], y)
    version = api.train(dataset, learner=learner, preprocess={"scale": scale})
    rows = np.c_[blobs(labels, seed=1)[0] + 10 * (scale == "standard"), [7.5] * 80]
    outputs = ["decision", "probability"][: 1 + learner.get("probability", False)]
    ours = api.predict(version, rows, outputs=outputs)
    response = export(api, version)
    plain = scale == "none" and labels[0] == 5
    name = f"{version['model']}-1.{'model' if plain else 'zip'}"
    assert response.headers["content-disposition"] == f'attachment; filename="{name}"'
    predictions, probabilities = answers_of_export(libsvm, response, as_text(rows))
    # Ours and LIBSVM's rules differ on tied votes.
    if len(version["classes"] or ()) > 2:
        clear = ~tied_votes(ours)
        assert clear.mean() > 0.8
        assert (np.array(ours["predictions"]) == predictions)[clear].all()
    else:
        # svm-scale prints six digits, and the regression targets are near 100.
        assert_same_answers(ours, (predictions, probabilities), tolerance=1e-4)
    back = api.predict(imported(api, response.content), rows, outputs=outputs)
    assert back.get("classes") == ours.get("classes")
    compared = "predictions" if version["task"] == "regression" else "decision"
    assert np.array(back[compared]) == pytest.approx(np.array(ours[compared]), abs=1e-9)


@needs_libsvm
@pytest.mark.parametrize(
    "spec", [{}, {"features": ["900", "0", "5"], "preprocess": {"scale": "none"}}]
)
def test_a_sparse_model_keeps_its_indices(api, libsvm, spec):
    data = as_text(*blobs((1, -1)), indices=(0, 2, 5, 900))
    version = api.train(api.upload(data)["id"], target="label", **spec)
    theirs = answers_of_export(libsvm, export(api, version), data)
    assert_same_answers(answers(api, version, data), theirs)


@needs_libsvm
def test_a_model_without_support_vectors_exports(api, libsvm):
    dataset = api.table(x=[0, 1, 2], y=[2, 2.1, 2.6])
    version = api.train_unscaled(dataset, type="epsilon_svr", epsilon=0.5)
    model = export(api, version).content
    assert libsvm.predict(model, b"0 1:5\n")[0] == pytest.approx([2.3])
    for file in (model, export(api, version, "svmd").content):
        assert api.predict(imported(api, file), [[5]])["predictions"] == pytest.approx([2.3])


@needs_libsvm
def test_identical_rows_stay_inliers_in_libsvm(api, libsvm):
    version = api.train_unscaled(api.table(x=[4] * 6, y=[1] * 6), type="one_class")
    assert libsvm.predict(export(api, version).content, b"0 1:4\n")[0].tolist() == [1]


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ({"cv": {"folds": 2, "grid": {"C": [1, 2]}}}, "'tree'"),
        ({"exclude": ["tree"], "learner": {"multiclass": "ovr"}}, "one-vs-rest"),
        ({"learner": {"type": "rbf_network", "n_centers": 4}}, "rbf_network"),
        (
            {"exclude": ["tree"], "learner": {"probability": True, "class_weight": {"a": 2}}},
            "class weight",
        ),
    ],
)
def test_svmd_carries_what_libsvm_cannot(api, spec, reason):
    size, tree = [0, 1, None, 5, 6, 7, 10, 11, 12], ["oak", "elm", None] * 3
    dataset = api.table(size=size, tree=tree, y="aaabbbccc")
    version = api.train(dataset, **spec)
    refused(export(api, version), 422, "not_exportable", reason, "format=svmd")
    file = api.get(f"{path_of(version)}/export").content
    copy = imported(api, file)
    local = {"model": copy["model"], "created_at": copy["created_at"], "job": None, "dataset": None}
    assert copy == version | local | {"imported_from": "svmd"}
    assert api.parameters(copy) == api.parameters(version)
    assert (api.decision(copy, dataset=dataset) == api.decision(version, dataset=dataset)).all()
    refused(send(api, file, b"x\n-1 1\n"), 422, "invalid_request", "`range`")


def test_svmd_carries_the_rules_of_a_libsvm_model(api):
    version = imported(api, TINY.replace(b"linear", b"rbf\ngamma 1"))
    copy = imported(api, export(api, version, "svmd").content)
    assert copy["learner"] == version["learner"]
    assert api.parameters(copy) == api.parameters(version)
    assert api.parameters(copy)["support_vectors"] == [[1], [-1]]
    expected = 1 - (np.exp(-0.25) - np.exp(-4.25))
    assert api.decision(copy, [{"1": 1, "8": 0.3, "9": 0.4}]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("learner", "cv"),
    [
        ("c_svc", {"folds": 2, "outer_folds": 2, "grid": {"C": [1, 2]}}),
        ("c_svc", {"folds": "loo"}),
        ("one_class", {"folds": 2}),
        ("epsilon_svr", {"folds": 2}),
    ],
)
def test_a_cross_validation_travels_whole_or_is_refused(api, learner, cv):
    version = api.train(api.table(x=range(12), y=[-1, 1] * 6), learner={"type": learner}, cv=cv)
    file = export(api, version, "svmd").content
    assert imported(api, file)["cv"] == version["cv"]
    members = unzipped(file)
    for damage in ({"confusion": [[1], []]}, {"best": version["cv"]["best"] | {"scores": []}}):
        document = json.loads(members["svmd.json"])
        document["version"]["cv"] |= damage
        damaged = write_zip(members | {"svmd.json": json.dumps(document).encode()})
        refused(send(api, damaged), 422, "invalid_file", "`cv`")
