"""The estimators work wherever scikit-learn's own do."""

import os
import pickle
import subprocess
import sys

import joblib
import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import solver
import svmd.sklearn
from svmd.sklearn import SVC, SVR
from tests.conftest import ROOT
from tests.svmd.sklearn.oracle import NAMES, assert_same_answers, task

WEIGHT_CHECKS = {
    "check_sample_weight_equivalence_on_dense_data",
    "check_sample_weight_equivalence_on_sparse_data",
}


def failed_checks(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert len(results) > 40
    return {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"}


@pytest.mark.parametrize(
    ("name", "arguments", "excused"),
    [
        ("SVC", {}, WEIGHT_CHECKS),
        ("SVC", {"kernel": "precomputed"}, set()),
        ("NuSVC", {}, {*WEIGHT_CHECKS, "check_class_weight_classifiers"}),
        ("SVR", {}, WEIGHT_CHECKS),
        ("SVR", {"kernel": "precomputed"}, set()),
        ("NuSVR", {}, WEIGHT_CHECKS),
        ("OneClassSVM", {}, WEIGHT_CHECKS),
    ],
    ids=lambda value: "" if isinstance(value, set) else str(value),
)
def test_check_estimator(name, arguments, excused):
    """Only checks fail that scikit-learn excuses its own estimator of that name from."""
    failed = failed_checks(getattr(svmd.sklearn, name)(**arguments))
    assert failed.keys() == excused, failed


@pytest.mark.parametrize(
    "around",
    [
        lambda kind: GridSearchCV(
            make_pipeline(StandardScaler(), kind(tol=1e-8)), {"svc__C": [0.01, 1, 100]}, cv=3
        ),
        lambda kind: CalibratedClassifierCV(kind(tol=1e-8), ensemble=False),
        lambda kind: OneVsRestClassifier(kind(tol=1e-8)),
        lambda kind: RFE(kind(kernel="linear", tol=1e-8)),
        lambda kind: BaggingClassifier(kind(tol=1e-8), n_estimators=3, random_state=0),
    ],
    ids=["search", "calibration", "one-vs-rest", "elimination", "bagging"],
)
def test_inside_a_meta_estimator(around):
    x, y, new = task("SVC")
    ours, theirs = (around(kind).fit(x, y) for kind in (SVC, svm.SVC))
    assert_same_answers(ours, theirs, new)
    if hasattr(theirs, "predict_proba"):
        np.testing.assert_allclose(ours.predict_proba(new), theirs.predict_proba(new), atol=1e-4)


def test_a_search_splits_a_precomputed_kernel_both_ways():
    x, y, _ = task("SVR")
    ours, theirs = (
        GridSearchCV(kind(kernel="precomputed", tol=1e-8), {"C": [0.1, 1]}).fit(x @ x.T, y)
        for kind in (SVR, svm.SVR)
    )
    assert ours.best_score_ == pytest.approx(theirs.best_score_, abs=1e-4)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("form", [np.asarray, csr_matrix])
def test_read_only_maps_of_rows_and_of_a_model(name, form, tmp_path):
    def mapped(value, file):
        joblib.dump(value, tmp_path / file)
        return joblib.load(tmp_path / file, mmap_mode="r")

    kind, (x, y, new) = getattr(svmd.sklearn, name), task(name)
    x, new = (form(np.hstack((rows, np.zeros((len(rows), 40))))) for rows in (x, new))
    wanted = kind().fit(x, y)
    x, y, new = mapped((x, y, new), "rows")
    model = kind().fit(x, y)
    size = len(pickle.dumps(model))
    assert_same_answers(model, wanted, new[:1])
    assert len(pickle.dumps(model)) < 1.05 * size
    for rows in (new, new[:1]):
        np.testing.assert_array_equal(
            mapped(model, f"{rows.shape}").predict(rows), wanted.predict(rows)
        )


@pytest.mark.parametrize(("setting", "threads"), [("1", 1), ("3,2", 3), ("99", 8), ("", 8)])
def test_threads_follow_joblibs_limit(setting, threads, monkeypatch):
    def fit(*arguments, **options):
        seen.append(options["threads"])
        return real_fit(*arguments, **options)

    seen, real_fit = [], solver.fit
    monkeypatch.setattr(solver, "fit", fit)
    monkeypatch.setattr("svmd.sklearn._solver.available_cpus", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    SVR().fit(*task("SVR")[:2])
    assert seen == [threads]


def run(program, folder):
    (folder / "program.py").write_text(program)
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "program.py"]
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600
    )


PARALLEL_SEARCH = """
import joblib
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from svmd.sklearn import SVC
import core, service

x, y = load_iris(return_X_y=True)
grid = {"C": [0.1, 10]}
with joblib.parallel_config(max_nbytes=0):
    parallel = GridSearchCV(SVC(), grid, cv=2, n_jobs=2, error_score="raise").fit(x, y)
serial = GridSearchCV(SVC(), grid, cv=2).fit(x, y)
assert (parallel.cv_results_["mean_test_score"] == serial.cv_results_["mean_test_score"]).all()
print(core.OWNER, service.OWNER, parallel.best_params_)
"""


def test_worker_processes_in_a_folder_with_its_own_service_and_core(tmp_path):
    for module in ("service", "core"):
        (tmp_path / f"{module}.py").write_text("OWNER = 'user'")
    done = run(PARALLEL_SEARCH, tmp_path)
    assert done.stdout == "user user {'C': 10}\n", done.stderr


def test_without_scikit_learn_the_import_says_what_to_install(tmp_path):
    done = run("import sys; sys.modules['sklearn'] = None; import svmd.sklearn", tmp_path)
    assert "pip install scikit-learn" in done.stderr.splitlines()[-1]
