"""Each estimator gives scikit-learn's model, in scikit-learn's layout."""

import inspect

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array, csr_matrix
from sklearn import config_context, svm
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics.pairwise import laplacian_kernel

import svmd.sklearn
from svmd.sklearn import SVC, SVR, NuSVC, OneClassSVM
from tests.svmd.sklearn.oracle import (
    CLASSIFIERS,
    NAMES,
    assert_same_answers,
    assert_same_model,
    fit_both,
    task,
)

KERNELS = [
    {},
    {"kernel": "linear"},
    {"kernel": "poly", "gamma": "auto"},
    {"kernel": "poly", "degree": 2, "coef0": 1.5},
    {"kernel": "sigmoid", "gamma": 0.01, "coef0": -0.5},
]
OWN_ARGUMENTS = {
    "SVC": {"C": 3},
    "NuSVC": {"nu": 0.62},
    "SVR": {"C": 3, "epsilon": 0.3},
    "NuSVR": {"C": 3, "nu": 0.31},
    "OneClassSVM": {"nu": 0.23},
}


@pytest.mark.parametrize("name", NAMES)
def test_arguments_and_public_names(name):
    def arguments(function):
        parameters = inspect.signature(function).parameters.values()
        return [(each.name, each.kind, each.default) for each in parameters]

    def public(estimator):
        return {each for each in dir(estimator) if not each.startswith("_")} - {"unused_param"}

    ours, theirs = fit_both(name, *task(name)[:2])
    assert arguments(type(ours)) == arguments(type(theirs))
    assert arguments(ours.fit) == arguments(theirs.fit)
    # scikit-learn also gives each type dummy values for the arguments of the other types.
    of_others = {"C", "nu", "epsilon", "probability", "class_weight", "random_state"}
    assert public(ours) == public(theirs) - (of_others - theirs.get_params().keys())
    assert ours.__sklearn_tags__() == theirs.__sklearn_tags__()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("form", [np.asarray, csr_matrix])
def test_every_kernel(name, kernel, form):
    x, y, new = task(name)
    x[np.abs(x) < 0.3] = 0
    assert_same_model(*fit_both(name, form(x), y, **kernel, **OWN_ARGUMENTS[name]), form(new))


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("shape", ["ovo", "ovr"])
def test_signs_and_order_of_the_machines(name, n_classes, shape):
    x, y, new = task(name, n_classes)
    arguments = {"kernel": "linear", "decision_function_shape": shape} | OWN_ARGUMENTS[name]
    assert_same_model(*fit_both(name, x, y, **arguments), new)


def test_tied_votes():
    x, y, _ = task("SVC", 5)
    new = np.random.default_rng(1).normal(size=(500, 6))
    answers = []
    for break_ties in (False, True):
        ours, theirs = fit_both("SVC", x, y, kernel="linear", break_ties=break_ties)
        answers.append(ours.predict(new))
        np.testing.assert_array_equal(answers[-1], theirs.predict(new))
    assert (answers[0] != answers[1]).sum() > 5
    with pytest.raises(ValueError, match="break_ties"):
        ours.set_params(decision_function_shape="ovo").predict(new)


def test_a_decision_value_of_zero():
    ours, theirs = fit_both("SVC", [[-1], [1]], [3, 7], kernel="linear")
    assert ours.decision_function([[0]]) == 0
    assert ours.predict([[0]]) == theirs.predict([[0]])


@pytest.mark.parametrize("name", NAMES)
def test_precomputed_and_callable_kernels(name):
    x, y, new = task(name)
    fitted = fit_both(name, laplacian_kernel(x), y, kernel="precomputed")
    assert_same_model(*fitted, laplacian_kernel(new, x))
    assert_same_model(*fit_both(name, x, y, kernel=laplacian_kernel), new)


def test_a_kernel_on_strings():
    def shared_letters(some, others):
        return [[len({*p} & {*q}) for q in others] for p in some]

    words = ["moon", "noon", "soon", "spoon", "cat", "cart", "tract", "act"]
    fitted = fit_both("SVC", words, [0] * 4 + [1] * 4, kernel=shared_letters)
    assert_same_answers(*fitted, ["mono", "tact"])
    assert fitted[0].shape_fit_ == fitted[1].shape_fit_


def test_a_data_frame_keeps_its_column_names():
    x, y, new = task("SVC")
    x, new = (pd.DataFrame(rows, columns=[*"abcdef"]) for rows in (x, new))
    ours, theirs = fit_both("SVC", x, pd.Series(y, dtype="category"))
    assert_same_model(ours, theirs, new)
    assert ours.feature_names_in_.tolist() == [*"abcdef"]
    with pytest.raises(ValueError, match="same order"):
        ours.predict(new[[*"bacdef"]])


def test_sparse_arrays_if_scikit_learn_is_set_to_them():
    x, y, new = task("SVC")
    with config_context(sparse_interface="sparray"):
        ours, theirs = fit_both("SVC", coo_array(x), y)
        assert_same_model(ours, theirs, new)
    np.testing.assert_allclose(ours.dual_coef_.data, theirs.dual_coef_.data, atol=1e-4)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_model_without_support_vectors(kernel):
    x, y, new = task("SVR")
    ours, theirs = fit_both("SVR", x, y, kernel=kernel, epsilon=50)
    assert_same_model(ours, theirs, new)
    assert_same_answers(ours, theirs, new[:1])
    assert len(ours.support_) == 0


def test_an_infinite_c_is_the_hard_margin():
    x, y, new = task("SVC")
    assert_same_model(*fit_both("SVC", x, y, C=np.inf, gamma=0.5), new)
    with pytest.raises(ValueError, match="not separable"):
        SVC(C=np.inf, kernel="linear").fit(x[:, :1], y)


def test_the_one_class_offset_when_no_alpha_is_free():
    x = np.array([[1.0], [2], [6], [7]])
    ours, theirs = fit_both("OneClassSVM", x, None, kernel="linear")
    assert_same_model(ours, theirs, x)
    assert ours.offset_ == pytest.approx(3 * 4)


@pytest.mark.filterwarnings("ignore:.*deprecated:FutureWarning")
@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities(name, n_classes):
    x, y, new = task(name, n_classes, n_rows=400)
    y[::7] = y[0]  # Unequal classes give probB_ a clear sign.
    ours, theirs = fit_both(name, x, y, probability=True, random_state=0, tol=1e-6)
    assert_same_answers(ours, theirs, new)
    # Each library draws its own inner folds.
    assert np.abs(ours.predict_proba(new) - theirs.predict_proba(new)).mean() < 0.03
    theirs.probA_[:], theirs.probB_[:] = ours.probA_, ours.probB_
    np.testing.assert_allclose(ours.predict_proba(new), theirs.predict_proba(new), atol=5e-3)
    np.testing.assert_allclose(np.exp(ours.predict_log_proba(new)), ours.predict_proba(new))


def test_random_state_draws_the_inner_folds():
    x, y, _ = task("SVC")
    a, b, c = (SVC(probability=True, random_state=seed).fit(x, y).probA_ for seed in (1, 1, 2))
    assert (a == b).all() and (a != c).all()


@pytest.mark.parametrize("name", NAMES)
def test_a_seeded_program_keeps_its_random_numbers(name):
    draws = []
    for library in (svmd.sklearn, svm):
        np.random.seed(0)
        getattr(library, name)().fit(*task(name)[:2])
        draws.append(np.random.random())
    assert draws[0] == draws[1]


def test_probabilities_must_be_asked_for_before_the_fit():
    x, y, new = task("SVC")
    model = SVC().fit(x, y)
    assert not hasattr(model, "predict_proba")
    with pytest.raises(NotFittedError, match="probability=True"):
        model.set_params(probability=True).predict_proba(new)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("max_iter", [0, 5])
def test_max_iter(name, max_iter):
    x, y, new = task(name)
    with pytest.warns(ConvergenceWarning, match=f"max_iter={max_iter}"):
        model = getattr(svmd.sklearn, name)(max_iter=max_iter).fit(x, y)
    assert model.fit_status_ == 1 and np.all(model.n_iter_ == max_iter)
    assert model.predict(new).shape == (len(new),)


def test_a_tolerance_out_of_reach_warns():
    with pytest.warns(ConvergenceWarning, match="stalled"):
        assert SVR(tol=1e-300).fit(*task("SVR")[:2]).fit_status_ == 1


def test_verbose(capsys):
    x, y, _ = task("SVR")
    SVR().fit(x, y)
    assert capsys.readouterr().out == ""
    model = SVR(verbose=True).fit(x, y)
    assert f"{model.n_iter_} iterations" in capsys.readouterr().out


@pytest.mark.parametrize("name", NAMES)
def test_every_argument_is_checked(name):
    kind, (x, y, _) = getattr(svmd.sklearn, name), task(name)
    for argument in kind().get_params():
        for value in ("wrong", -2.5 if argument != "coef0" else np.nan):
            with pytest.raises(ValueError, match=f"'{argument}' parameter of {name}"):
                kind(**{argument: value}).fit(x, y)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (SVC(gamma=0), "gamma must be positive"),
        (SVC(kernel="poly", degree=0), "degree must be"),
        (SVC(C=np.inf, probability=True), "C must be"),
        (SVC(class_weight={0: 0}), "class_weight needs a positive"),
        (SVR(C=np.inf), "C must be"),
        (NuSVC(nu=0.99), "largest feasible nu"),
        (NuSVC(nu=0.01, kernel="linear"), "leaves no margin"),
        (SVC(kernel="precomputed"), "must be square"),
        (OneClassSVM(kernel=lambda p, q: np.triu(p @ q.T)), "must be symmetric"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(task("SVC")[0], np.arange(90) % 3 // 2)


def test_a_failed_fit_leaves_no_model():
    x, y, new = task("NuSVC")
    model = NuSVC().fit(x, y)
    with pytest.raises(ValueError, match="feasible"):
        model.fit(x, np.arange(90) < 3)
    with pytest.raises(NotFittedError):
        model.predict(new)
