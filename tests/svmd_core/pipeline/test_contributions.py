"""Contributions beside Shapley's own formula, over every subset of the user's columns."""

import csv
import io
import math
import re
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from solver.shapley import gaussian, sampling
from svmd_core.errors import ProblemError
from svmd_core.limits import Limits
from svmd_core.pipeline.csv_answers import write_csv
from svmd_core.pipeline.prediction import Question, predict_rows
from svmd_core.pipeline.rows import read_rows
from svmd_core.pipeline.storage_format import dump_pipeline, load_pipeline
from tests.svmd_core.tables import LIMITS, mixed_table, sparse_table, table_of, trained

TABLE = mixed_table()
FEATURES = ["size", "tree", "ripe", "picked", "weight"]
ROWS = [
    {"size": 1.2, "tree": "oak", "ripe": True, "picked": "2025-03-02", "weight": 83},
    {"size": -0.7, "tree": "fir", "ripe": False, "picked": None, "weight": 111.5},
    {"size": None, "tree": None, "ripe": None, "picked": "2025-03-27", "weight": 100},
]
REFERENCE = {"size": 0.3, "tree": "elm", "ripe": False, "picked": "2025-03-11", "weight": 100}
LINEAR, POLY = {"kernel": {"type": "linear"}}, {"kernel": {"type": "poly"}}
NETWORK = {"type": "rbf_network", "n_centers": 7}
PCA, SELECT, L2 = {"pca": {"components": 3}}, {"select": {"k": 5}}, {"scale": "l2"}


def fitted(table=TABLE, **request):
    if table is TABLE:
        request = {"target": "y", "features": FEATURES} | request
    return trained(table, **request).pipeline


def explain(pipeline, rows, limits=LIMITS, columns=None, **options):
    question = Question(outputs=["decision", "contributions"], options=options)
    return predict_rows(pipeline, rows, columns, question, limits).to_json()


def shapley(worth):
    """From each subset's worth, listed in the order of `itertools.product`."""
    d = int(math.log2(len(worth)))
    sizes = np.array([sum(subset) for subset in product([0, 1], repeat=d)]).reshape([2] * d)
    cube = np.reshape(worth, [2] * d + [-1])
    shares = np.array([1 / (d * math.comb(d - 1, size)) for size in range(d)])
    gains = (
        shares[sizes.take(0, j)][..., None] * (cube.take(1, j) - cube.take(0, j)) for j in range(d)
    )
    return np.transpose([gain.reshape(-1, cube.shape[-1]).sum(axis=0) for gain in gains])


def by_enumeration(pipeline, row, reference):
    names = pipeline.schema.names
    mixes = [
        {
            name: (row if own else reference).get(name)
            for name, own in zip(names, subset, strict=True)
        }
        for subset in product([0, 1], repeat=len(names))
    ]
    answers = predict_rows(pipeline, mixes, None, Question(outputs=["decision"]), LIMITS)
    return shapley(answers.to_json()["decision"])


def assert_shapley(pipeline, rows, method="exact", tolerance=1e-8, **options):
    reply = explain(pipeline, rows, **options)
    expected = [by_enumeration(pipeline, row, reply["reference"]) for row in rows]
    assert np.abs(expected).max() > 5 * tolerance
    np.testing.assert_allclose(reply["contributions"], expected, rtol=0, atol=tolerance)
    totals = np.sum(reply["contributions"], axis=2) + reply["explanation"]["reference_decision"]
    np.testing.assert_allclose(totals, reply["decision"], rtol=0, atol=1e-9)
    assert reply["explanation"]["method"] == method
    assert ("sampled_contributions" in codes(reply)) == (method == "sampled")
    return reply


def codes(reply):
    return [warning["code"] for warning in reply["warnings"]]


EXACT = {
    "gaussian": {},
    "narrow gaussian": {"learner": {"kernel": {"gamma": 30.0}}},
    "one against the rest": {"learner": {"multiclass": "ovr"}},
    "regression": {"target": "amount"},
    "one class": {"target": None, "learner": {"type": "one_class"}},
    "linear": {"learner": LINEAR},
    "network": {"learner": NETWORK},
    "network of many widths": {"learner": NETWORK | {"learn_widths": True}},
    "logarithm": {"preprocess": {"encode": {"weight": "log"}}},
    "selection": {"preprocess": SELECT},
    "linear after selection and pca": {"learner": LINEAR, "preprocess": SELECT | PCA},
}
SAMPLED = {
    "polynomial": {"learner": POLY},
    "sigmoid": {"learner": {"kernel": {"type": "sigmoid"}}},
    "normalised network": {"learner": NETWORK | {"normalized": True}},
    "gaussian after pca": {"preprocess": PCA},
    "linear after l2": {"learner": LINEAR, "preprocess": L2, "features": ["size", "tree", "ripe"]},
}


@pytest.mark.parametrize("name", EXACT)
def test_exact_values_are_those_of_all_subsets(name):
    pipeline = fitted(**EXACT[name])
    assert_shapley(pipeline, ROWS)
    assert assert_shapley(pipeline, ROWS, reference=REFERENCE)["reference"] == REFERENCE


@pytest.mark.parametrize("name", SAMPLED)
def test_sampled_values_come_close_and_say_that_they_are_sampled(name):
    reply = assert_shapley(fitted(**SAMPLED[name]), ROWS, "sampled", 0.01, permutations=10_000)
    assert reply["explanation"]["permutations"] == 10_000


def test_a_sampled_row_gets_the_same_values_in_any_batch(monkeypatch):
    pipeline = fitted(learner=POLY)
    together = explain(pipeline, ROWS)["contributions"]
    monkeypatch.setattr(sampling, "_CELLS_PER_BATCH", 500)
    np.testing.assert_allclose(
        explain(pipeline, ROWS[2:])["contributions"], together[2:], atol=1e-12
    )


def test_two_features_are_exact_under_any_kernel():
    assert_shapley(fitted(learner=POLY, features=["size", "tree"]), ROWS)


def test_a_reference_far_away_loses_no_precision():
    assert_shapley(
        fitted(), [ROWS[0], ROWS[1] | {"size": 1e9}], reference=REFERENCE | {"size": 1e9}
    )


def test_many_machines_share_their_vectors():
    lines = (f"{n % 10 + n / 100},{n % 7},{n % 3},c{n % 10}" for n in range(60))
    pipeline = fitted(table_of("\n".join(["a,b,c,y", *lines])), target="y")
    reply = assert_shapley(pipeline, [{"a": 1, "b": 6, "c": 0}])
    assert np.shape(reply["contributions"]) == (1, 45, 3)


def test_hundreds_of_features_still_sum_exactly():
    x = np.random.default_rng(0).normal(size=(20, 300)).round(3)
    lines = [",".join([*map(str, row), "ab"[n % 2]]) for n, row in enumerate(x)]
    header = ",".join([*(f"x{j}" for j in range(300)), "y"])
    reply = explain(fitted(table_of("\n".join([header, *lines])), target="y"), x[:2].tolist())
    totals = np.sum(reply["contributions"], axis=2) + reply["explanation"]["reference_decision"]
    np.testing.assert_allclose(totals, reply["decision"], rtol=0, atol=1e-10)


@pytest.mark.parametrize("scale", ["maxabs", "standard"])
@pytest.mark.parametrize("learner", [{}, LINEAR, POLY], ids=["gaussian", "linear", "poly"])
def test_sparse_models(learner, scale, monkeypatch):
    monkeypatch.setattr(gaussian, "_CELLS_PER_BATCH", 1)
    pipeline = fitted(sparse_table(150), learner=learner, preprocess={"scale": scale})
    rows = [{"1": 0.5, "9": -1.5, "700": 2}, {"2": 1}, {}]
    how = {"method": "sampled", "tolerance": 0.02, "permutations": 2000} if learner is POLY else {}
    assert_shapley(pipeline, rows, **how)
    assert_shapley(pipeline, rows, reference={"2": 1, "5": -1}, **how)


def test_the_default_reference_is_typical_of_the_weighted_training_rows():
    text = "x,kind,w,y\n1,ash,1,a\n2,ash,1,b\n3,elm,1,a\n9,oak,4,b\n9,,5,a\n"
    for weight, expected in ((None, {"x": 3, "kind": "ash"}), ("w", {"x": 9, "kind": "oak"})):
        pipeline = fitted(table_of(text), target="y", features=["x", "kind"], weight=weight)
        reply = explain(load_pipeline(dump_pipeline(pipeline)), [expected])
        assert (reply["reference"], reply["warnings"]) == (expected, [])
        assert reply["contributions"] == [[[0, 0]]]


def test_the_default_reference_of_a_sparse_model_has_its_medians():
    pipeline = fitted(table_of("1 1:5 2:1\n0 1:7 3:4\n1 1:6 3:8\n0 1:9\n"))
    reply = explain(load_pipeline(dump_pipeline(pipeline)), [])
    assert (reply["reference"], reply["contributions"]) == ({"1": 6.5, "3": 2}, [])


@pytest.mark.parametrize(
    ("table", "forgotten", "said"),
    [(TABLE, "commonest", "'tree'.*first category"), (sparse_table(), "medians", "zeros")],
    ids=["categories", "sparse"],
)
def test_a_version_that_stores_no_typical_row_says_so(table, forgotten, said):
    pipeline = fitted(table)
    encoders = tuple(
        replace(each, **{forgotten: None}) if forgotten in vars(each) else each
        for each in pipeline.encoder.encoders
    )
    older = replace(pipeline, encoder=replace(pipeline.encoder, encoders=encoders))
    reply = explain(load_pipeline(dump_pipeline(older)), [])
    assert codes(reply) == ["stand_in_reference"]
    assert re.search(said, reply["warnings"][0]["message"])
    assert not codes(explain(older, [], reference=reply["reference"]))


def test_a_reference_that_is_an_array_follows_the_requests_columns():
    names = FEATURES[::-1]
    reference = [REFERENCE[name] for name in names]
    assert explain(fitted(), [], columns=names, reference=reference)["reference"] == REFERENCE


def test_faults_in_the_reference_are_not_blamed_on_a_row():
    pipeline = fitted()
    for reference, column in (({"size": 1}, "tree"), (REFERENCE | {"size": "big"}, "size")):
        with pytest.raises(ProblemError, match=r"^`reference`") as raised:
            explain(pipeline, ROWS, reference=reference)
        assert raised.value.place() == {"column": column}
    (warning,) = explain(pipeline, [], reference=REFERENCE | {"tree": "yew"})["warnings"]
    assert warning["message"].startswith("In `reference`: Training never saw 'yew'")


def test_too_much_is_refused_before_it_is_begun():
    with pytest.raises(ProblemError, match=r"45 numbers.*SVMD_MAX_CONTRIBUTIONS"):
        explain(fitted(), ROWS, Limits(max_contributions=44))
    with pytest.raises(ProblemError, match=r"lower `permutations`.*SVMD_MAX_EXPLAIN_SECONDS"):
        explain(fitted(learner=POLY), ROWS * 1000, permutations=10_000)


def test_csv_has_a_column_for_each_machine_and_feature():
    answers = predict_rows(fitted(), ROWS, None, Question(outputs=["contributions"]), LIMITS)
    lines = list(csv.DictReader(io.StringIO(write_csv(answers))))
    assert float(lines[1]["contributions_2_tree"]) == answers.to_json()["contributions"][1][2][1]
    assert len(lines[0]) == 1 + 3 * len(FEATURES)


def notes_table():
    rng, words = np.random.default_rng(0), ["free", "prize", "call", "lunch", "home", "late"]
    lines = ["length,note,hour,y"]
    for n in range(40):
        note = " ".join(rng.choice(words[n % 2 * 2 :][:4], 3))
        lines.append(f"{rng.normal() + n % 2:.2f},{note},{n % 5},{['spam', 'ham'][n % 2]}")
    return table_of("\n".join(lines))


NOTES, NOTE = notes_table(), {"length": 1.5, "note": "Free prize at home, free!", "hour": 4}
TEXT = {"encode": {"note": "text"}}


@pytest.mark.parametrize("steps", [{}, SELECT], ids=["all terms", "selection"])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_a_text_is_one_feature_and_its_terms_are_players_in_a_finer_game(kernel, steps):
    pipeline = fitted(
        NOTES, target="y", learner={"kernel": {"type": kernel}}, preprocess=TEXT | steps
    )
    how = {"method": "sampled", "tolerance": 0.01, "permutations": 2000} if kernel == "poly" else {}
    assert assert_shapley(pipeline, [NOTE], **how)["reference"]["note"] == ""
    reply = assert_shapley(pipeline, [NOTE], reference=NOTE | {"note": "late", "hour": 0}, **how)

    row, reference = (
        pipeline.encoder.encode(read_rows(pipeline.encoder, [each], None, ())).toarray()[0]
        for each in (NOTE, reply["reference"])
    )
    mixes = np.where(list(product([0, 1], repeat=len(row))), row, reference)
    (values,) = shapley(pipeline.model.decision(pipeline.transforms.apply(mixes)))
    named = zip(pipeline.encoder.columns(), values, strict=True)
    expected = {c.term: value for c, value in named if c.feature == "note" and abs(value) > 1e-12}
    ((terms,),) = reply["terms"]
    found = {each["term"]: each["contribution"] for each in terms}
    assert found and found == pytest.approx(expected, abs=how.get("tolerance", 1e-8))
    assert list(found) == sorted(found, key=lambda term: -abs(found[term]))


def test_only_the_strongest_terms_are_listed_and_csv_has_them_too():
    encode = {"note": {"type": "text", "chars": [2, 3]}}
    pipeline = fitted(NOTES, target="y", features=["note"], preprocess={"encode": encode})
    rows = [{"note": NOTE["note"]}, {"note": None}]
    answers = predict_rows(pipeline, rows, None, Question(outputs=["contributions"]), LIMITS)
    (terms,), (none,) = answers.to_json()["terms"]
    assert (len(terms), none) == (10, [])
    assert terms[0] | {"contribution": 0} == {
        "feature": "note", "part": "words", "term": "free", "contribution": 0
    }  # fmt: skip
    first, second = csv.DictReader(io.StringIO(write_csv(answers)))
    assert first["terms"].startswith(f"free ({terms[0]['contribution']:+.3g}); ")
    assert second["terms"] == ""
