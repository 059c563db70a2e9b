"""Row lengths, selection and PCA in whole jobs: folds, grids, and what a version then offers."""

import io

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pydantic import ValidationError
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.model_selection import LeaveOneOut, PredefinedSplit, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import SVC, SVR

from svmd_core.budget import Budget
from svmd_core.errors import ProblemError
from svmd_core.exchange.formats import export_model, import_model
from svmd_core.inspection.diagnostics import diagnose
from svmd_core.inspection.diagnostics_report import DiagnosticsQuery
from svmd_core.inspection.parameters import describe_parameters
from svmd_core.learners.options import UpdateOptions
from svmd_core.pipeline.storage_format import dump_pipeline
from svmd_core.pipeline.warm_start import warm_start
from svmd_core.readers.options import FileOptions
from svmd_core.readers.reading import read_file
from svmd_core.selection import parts
from svmd_core.selection.request import TrainingRequest
from svmd_core.tables.table import Column, Table
from svmd_core.transforms import select
from svmd_core.versions.training import check_request, score, train
from svmd_core.versions.updating import check_update, update
from tests.service.libsvm_tools import Libsvm, as_text, needs_libsvm, unzipped
from tests.svmd_core.tables import LIMITS, mixed_table, numbered, table_of, trained

RNG = np.random.default_rng(0)
Y = np.arange(40) % 2
X = RNG.normal(2, 1, (40, 60)) + np.outer(Y, np.arange(60) % 20 == 3)
AMOUNT = 3 * X[:, 7] - 2 * X[:, 30] + RNG.normal(size=40)
LINEAR = {"kernel": {"type": "linear"}, "tol": 1e-8}
BOTH = {"select": {"k": 10}, "pca": {"components": 4, "whiten": True}}
ALL = BOTH | {"scale": "l2"}


def table(x=X, y=Y):
    columns = (Column(f"x{at}", "number", values) for at, values in enumerate(x.T))
    return Table(len(y), (*columns, Column("y", "number", y.astype(float))))


def checked(rows, **request):
    return check_request(TrainingRequest.model_validate({"target": "y"} | request), rows, LIMITS)


def scored(rows, **request):
    return score(checked(rows, **request), Budget())[0]


def decision(new, rows):
    return new.pipeline.decision(new.pipeline.encoder.read(rows)).ravel()


def peer(scale="standard", k=None, components=None):
    return make_pipeline(
        Normalizer() if scale == "l2" else StandardScaler(),
        SelectKBest(k=k or "all"),
        PCA(components, whiten=True, svd_solver="full") if components else None,
        SVC(kernel="linear", tol=1e-8),
    )


def test_the_steps_run_in_order():
    new, expected = trained(table(), target="y", learner=LINEAR, preprocess=ALL), peer("l2", 10, 4)
    assert_allclose(decision(new, table()), expected.fit(X, Y).decision_function(X), atol=1e-5)
    assert new.content.selected == [f"x{at}" for at in expected[1].get_support(indices=True)]


def test_selected_names_categories():
    rows = table_of("tree,size,y\n" + "ash,1,a\nelm,2,b\noak,1,b\nash,2,a\n" * 3)
    assert trained(rows, target="y", preprocess={"select": {"k": 1}}).content.selected == [
        "tree=ash"
    ]


@pytest.mark.parametrize(("method", "folds"), [("f_score", 5), ("rfe", 3), ("f_score", "loo")])
def test_selecting_from_noise_scores_at_chance(method, folds):
    noise = table(np.random.default_rng(1).normal(size=(40, 1000)))
    steps = {"select": {"k": 30, "method": method}}
    assert scored(noise, learner=LINEAR, preprocess=steps, cv={"folds": folds}).best.mean < 0.7
    # Chosen once on all rows, the same columns seem to tell nearly everything.
    leaked = trained(noise, target="y", preprocess=steps).content.selected
    assert scored(noise, learner=LINEAR, features=leaked, cv={"folds": folds}).best.mean > 0.85


@pytest.mark.slow
def test_golub_scores_well_and_at_chance_on_random_labels(data_dir):
    with (data_dir / "wide" / "golub.csv.gz").open("rb") as file:
        *genes, diagnosis = read_file(file, FileOptions(), LIMITS).table.columns
    x, y = np.column_stack([gene.values for gene in genes]), diagnosis.values
    asked = {"learner": {"kernel": {"type": "linear"}}, "cv": {"metric": "balanced_accuracy"}}
    shuffled = (table(x, np.random.default_rng(seed).permutation(y)) for seed in range(8))
    means = [scored(each, preprocess={"select": {"k": 50}}, **asked).best.mean for each in shuffled]
    assert np.mean(means) == pytest.approx(0.5, abs=0.08)
    assert scored(table(x, y), preprocess={"select": {"k": 50}}, **asked).best.mean > 0.88


@pytest.mark.parametrize("row_fits_per_part", [10**6, 100])
def test_each_candidate_of_a_grid_scores_as_in_scikit_learn(row_fits_per_part, monkeypatch):
    monkeypatch.setattr(parts, "_ROW_FITS_PER_PART", row_fits_per_part)
    grid = {"pca.components": [2, None, 4], "select.k": [5, None], "scale": ["l2", "standard"]}
    cv = {"folds": 2, "grid": grid, "metric": "roc_auc"}
    request = checked(table(), learner=LINEAR, preprocess={"pca": {"whiten": True}}, cv=cv)
    content, folds = (
        train(request, Budget()).content,
        PredefinedSplit(request.cv_plan.folds.fold_of[0]),
    )
    assert len(content.cv.candidates) == 12
    for each in content.cv.candidates:
        components, k, scale = each.params.values()
        expected = cross_val_score(peer(scale, k, components), X, Y, cv=folds, scoring="roc_auc")
        assert_allclose(each.scores, expected)
    steps = content.preprocess
    stored = [steps.pca and steps.pca.components, steps.select and steps.select.k, steps.scale]
    assert stored == list(content.cv.best.params.values())


def test_a_fold_ranks_its_columns_once_for_a_whole_grid(monkeypatch):
    sizes, rank = [], select.explained_shares
    monkeypatch.setattr(select, "explained_shares", lambda d: sizes.append(len(d.y)) or rank(d))
    grid = {"C": [1, 10], "select.k": [3, 6, 12], "pca.components": [1, 2]}
    nested = scored(table(), cv={"folds": 2, "grid": grid, "outer_folds": 2}).nested
    assert sizes == [20, 20, 10, 10, 20, 10, 10, 20]
    assert all(params.keys() == grid.keys() for params in nested.params)


def test_a_tie_goes_to_fewer_columns_and_all_columns_are_no_edge():
    rows = table(np.column_stack((Y, Y, Y)))
    content = trained(rows, target="y", cv={"grid": {"select.k": [3, 1, 2]}}).content
    assert content.preprocess.select.k == 1
    assert "grid_edge" not in [warning.code for warning in content.warnings]


def test_leave_one_out_refits_everything_for_each_row():
    steps, cv = BOTH | {"scale_target": False}, {"folds": "loo", "metric": "mae"}
    result = scored(table(y=AMOUNT), learner=LINEAR, preprocess=steps, cv=cv)
    first = StandardScaler(), SelectKBest(f_regression, k=10), PCA(4, whiten=True)
    model = make_pipeline(*first, SVR(kernel="linear", tol=1e-8))
    expected = cross_val_predict(model, X, AMOUNT, cv=LeaveOneOut())
    assert_allclose(result.best.scores, np.abs(expected - AMOUNT), atol=1e-4)


@pytest.mark.parametrize("folds", [3, "loo"])
def test_a_search_out_of_time_still_has_an_answer(folds):
    cv = {"grid": {"select.k": [3, 6], "gamma": [0.1, 1]}, "folds": folds}
    steps = {"select": {"method": "rfe"}}
    content = trained(table(), target="y", preprocess=steps, cv=cv, time_limit=1e-3).content
    assert len(content.selected) in (3, 6)
    assert "time_limit" in [warning.code for warning in content.warnings]


@pytest.mark.parametrize(
    ("asked", "mention"),
    [
        ({"preprocess": {"select": {"k": 61}}}, "only 60 encoded columns"),
        ({"preprocess": {"pca": {"components": 41}}}, "only 40 rows"),
        ({"preprocess": BOTH, "cv": {"grid": {"select.k": [3]}}}, "only 3 selected columns"),
        ({"preprocess": BOTH, "learner": {"type": "one_class"}}, "one_class"),
        ({"preprocess": {"pca": {"whiten": True}}}, "give `preprocess.pca.components`"),
        ({"cv": {"grid": {"select.k": [0]}}}, "`select.k` is not valid"),
        ({"cv": {"grid": {"scale": [["l2"]]}}}, "`scale` is not valid"),
        ({"cv": {"grid": {"pca.whiten": [True]}}}, "nor one of scale"),
    ],
)
def test_a_bad_request_is_refused(asked, mention):
    with pytest.raises((ProblemError, ValidationError), match=mention):
        checked(table(), **asked)


def test_leave_one_out_with_selection_has_a_limit():
    rows = table(np.tile(X, (26, 1)), np.tile(Y, 26))
    with pytest.raises(ProblemError, match="each of the 1040 rows"):
        checked(rows, preprocess=BOTH, cv={"folds": "loo"})


def test_parameters_are_enough_to_predict():
    new = trained(table(), target="y", preprocess=ALL)
    found = describe_parameters(new.content, new.pipeline).model_dump()
    columns, (l2, chosen, pca) = found["preprocess"]["columns"], found["preprocess"]["steps"]
    x = (X - [each["center"] for each in columns]) * [each["factor"] for each in columns]
    assert l2 == {"type": "l2"}
    x = (x / np.linalg.norm(x, axis=1, keepdims=True))[:, chosen["columns"]]
    x = (x - pca["mean"]) @ np.transpose(pca["components"]) * pca["factors"]
    [machine], vectors = found["machines"], np.array(found["support_vectors"])
    k = np.exp(-found["kernel"]["gamma"] * ((x[:, None] - vectors[machine["support"]]) ** 2).sum(2))
    expected = k @ np.multiply(machine["alphas"], machine["signs"]) + machine["b"]
    assert_allclose(decision(new, table()), expected, atol=1e-9)


def test_original_weights_go_through_the_linear_steps():
    new = trained(table(y=AMOUNT), target="y", learner=LINEAR, preprocess=BOTH)
    [machine] = diagnose(numbered(new), new.pipeline, DiagnosticsQuery()).machines
    weights, intercept = machine.w_original.weights, machine.w_original.intercept
    assert len(machine.w) == 4 and [each.feature for each in weights] == new.content.selected
    by_hand = intercept + sum(each.weight * X[:, int(each.feature[1:])] for each in weights)
    assert_allclose(by_hand, new.pipeline.predict(decision(new, table())[:, None]))

    new = trained(table(), target="y", learner=LINEAR, preprocess={"scale": "l2"})
    report = diagnose(numbered(new), new.pipeline, DiagnosticsQuery())
    assert report.machines[0].w_original is None and "l2" in " ".join(report.notes)


def test_a_warm_start_finds_every_support_vector():
    earlier, rows = trained(table(), target="y", preprocess=ALL), table(X[::-1], Y[::-1])
    [machine] = warm_start(earlier.pipeline, rows, checked(rows, preprocess=ALL).plan).machines
    assert sorted(39 - machine.support) == earlier.pipeline.model.vector_rows.tolist()


def test_an_update_keeps_the_steps():
    network = {"type": "rbf_network", "n_centers": 5, "ridge": 0}
    earlier = trained(table(), target="y", learner=network, preprocess=ALL)
    again = check_update(earlier.content, earlier.pipeline, UpdateOptions(), table(), LIMITS)
    later = update(again, Budget())
    assert later.content.selected == earlier.content.selected
    assert_allclose(decision(later, table()), decision(earlier, table()), atol=1e-6)


def exported(new, format):
    return export_model(numbered(new), dump_pipeline(new.pipeline), format, LIMITS).content


def test_our_own_file_holds_every_step_and_must_describe_them():
    steps = {"scale": "l2", "select": {"k": 5}, "pca": {"components": 3}}
    new = trained(mixed_table(), target="y", preprocess=steps)
    copy = import_model(exported(new, "svmd"), None, LIMITS)
    assert decision(copy, mixed_table()).tolist() == decision(new, mixed_table()).tolist()
    without_pca = new.content.preprocess.model_copy(update={"pca": None})
    for lie in ({"preprocess": without_pca}, {"selected": ["size"]}):
        with pytest.raises(ProblemError, match="damaged"):
            import_model(exported(new.noting(**lie), "svmd"), None, LIMITS)


@pytest.mark.parametrize("steps", [{"scale": "l2"}, {"pca": {"components": 2}}])
def test_libsvm_cannot_hold_row_lengths_or_components(steps):
    with pytest.raises(ProblemError, match="svm-scale cannot"):
        exported(trained(table(), target="y", preprocess=steps), "libsvm")


@needs_libsvm
@pytest.mark.parametrize("scale", ["standard", "none"])
@pytest.mark.parametrize("sparse", [False, True])
def test_libsvm_holds_a_selection(scale, sparse, tmp_path):
    text = as_text(X, AMOUNT)
    by_index = read_file(io.BytesIO(text), FileOptions(), LIMITS).table
    rows = by_index if sparse else table(y=AMOUNT)
    steps = {"select": {"k": 3}, "scale": scale}
    new = trained(rows, target="label" if sparse else "y", preprocess=steps)
    bundle, libsvm = exported(new, "libsvm"), Libsvm(tmp_path)
    files = unzipped(bundle)
    predicted, _ = libsvm.predict(files["m-1.model"], libsvm.scale(text, files["m-1.range"]))
    expected = new.pipeline.predict(decision(new, rows)[:, None])
    assert_allclose(predicted, expected, atol=1e-3)
    copy = import_model(bundle, None, LIMITS)
    assert_allclose(copy.pipeline.predict(decision(copy, by_index)[:, None]), expected)
