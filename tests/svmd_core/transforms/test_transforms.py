"""What every transform promises, and each against scikit-learn's."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array, issparse, random_array
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFE, f_classif, f_regression
from sklearn.preprocessing import normalize
from sklearn.svm import SVC, SVR

from svmd_core.archive import Archive
from svmd_core.budget import Budget
from svmd_core.encoding.scaling import weighted_medians
from svmd_core.errors import ProblemError
from svmd_core.learners.data import TrainingData
from svmd_core.limits import Limits
from svmd_core.transforms import principal_axes
from svmd_core.transforms.affine import Affine
from svmd_core.transforms.chain import TRANSFORMS, Chain
from svmd_core.transforms.f_score import explained_shares
from svmd_core.transforms.pca import Pca, PcaOptions
from svmd_core.transforms.select import Select, SelectOptions
from svmd_core.transforms.unit_length import UnitLength, UnitLengthOptions
from tests.svmd_core.tables import LIMITS

SIZES = {
    "l2": (UnitLength, [UnitLengthOptions()]),
    "f_score": (Select, [SelectOptions(k=k) for k in (5, 2, 30)]),
    "rfe": (Select, [SelectOptions(k=k, method="rfe") for k in (5, 2, 23)]),
    "pca": (Pca, [PcaOptions(components=n) for n in (5, 2, 9)]),
    "whitened": (Pca, [PcaOptions(components=n, whiten=True) for n in (5, 2, 9)]),
}
every_unit = pytest.mark.parametrize(("kind", "options"), SIZES.values(), ids=SIZES)
both_forms = pytest.mark.parametrize("form", [np.array, csr_array], ids=["dense", "sparse"])
both_tasks = pytest.mark.parametrize("classes", [("a", "b", "c"), ()], ids=["classes", "values"])


@pytest.fixture(autouse=True)
def _small_matrices_stay_sparse(monkeypatch):
    monkeypatch.setattr(principal_axes, "_SMALL_CELLS", 0)


def data_of(form=np.array, n_rows=45, width=40, classes=("a", "b", "c")):
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % 3 if classes else rng.normal(size=n_rows)
    x = rng.normal(1, 1, (n_rows, width)) + np.outer(y, rng.normal(size=width))
    x *= rng.random(x.shape) < 0.6
    return TrainingData(form(x), y, np.ones(n_rows), classes=classes)


def fitted(kind, options, data):
    [(step, _)] = kind.fit_each([options], data, Budget(), LIMITS)
    return step


def dense(x):
    return x.toarray() if issparse(x) else x


def test_every_transform_is_tested():
    """An affine step is never fitted, and is tested with the imports that make one."""
    assert {kind for kind, _ in SIZES.values()} == set(TRANSFORMS.values()) - {Affine}


@every_unit
@both_forms
class TestEveryTransform:
    def test_sizes_fitted_together_are_as_if_fitted_alone(self, kind, options, form):
        data, plain = data_of(form), data_of()
        fits = kind.fit_each(options, data, Budget(), LIMITS)
        for own, (step, warnings) in zip(options, fits, strict=True):
            result = dense(step.apply(data.x))
            assert result.shape == (45, step.width) and not warnings
            assert_allclose(result, fitted(kind, own, plain).apply(plain.x), atol=1e-9)
        assert_array_equal(dense(data.x), plain.x)

    @both_tasks
    def test_a_weight_repeats_its_row(self, kind, options, form, classes):
        data, counts = data_of(form, classes=classes), np.arange(45) % 4 * 2 + 1
        rows = np.repeat(np.arange(45), counts)
        repeated = replace(data, x=data.x[rows], y=data.y[rows], weights=np.ones(len(rows)))
        weighted = fitted(kind, options[0], replace(data, weights=counts.astype(float)))
        expected = fitted(kind, options[0], repeated).apply(data.x)
        assert_allclose(dense(weighted.apply(data.x)), dense(expected), atol=1e-9)

    def test_a_stored_copy_gives_the_same_bits_row_by_row(self, kind, options, form):
        data = data_of(form)
        chain = Chain((fitted(kind, options[0], data),))
        copy = Chain.load(Archive.from_bytes(chain.dump().to_bytes()))
        copy.check(40)
        rows = [dense(copy.apply(data.x[[row]])) for row in range(45)]
        assert_array_equal(np.vstack(rows), dense(chain.apply(data.x)))
        with pytest.raises(ProblemError, match="damaged"):
            copy.check(39)

    def test_damaged_arrays_are_refused(self, kind, options, form):
        state = fitted(kind, options[0], data_of(form)).dump()
        for name, array in state.arrays.items():
            for damaged in (array[:0], array * np.nan, array[np.newaxis], array.astype(np.int8)):
                with pytest.raises(ProblemError, match="damaged"):
                    kind.load(replace(state, arrays={**state.arrays, name: damaged})).check(40)

    def test_weights_pull_back(self, kind, options, form):
        data = data_of(form)
        step = fitted(kind, options[0], data)
        w = np.random.default_rng(1).normal(size=step.width)
        v, c = step.pull_back(w)
        lengths = 1 if kind.is_affine else np.linalg.norm(dense(data.x), axis=1)
        assert_allclose(step.apply(data.x) @ w * lengths, data.x @ v + c, atol=1e-9)

    @pytest.mark.parametrize("value", [0.0, 0.1])
    def test_constant_rows_give_finite_results(self, kind, options, form, value):
        data = replace(data_of(), x=form(np.full((45, 40), value)))
        step = fitted(kind, options[0], data)
        step.check(40)
        result = dense(step.apply(data.x))
        assert np.abs(result).max() <= 1 and not np.ptp(result, axis=0).any()


@every_unit
def test_a_wide_sparse_matrix_is_never_made_dense(kind, options):
    x = random_array((1100, 100_000), density=1e-4, format="csr", rng=0)
    data = TrainingData(x, np.arange(1100) % 2, np.ones(1100), classes=(0, 1))
    fitted(kind, options[0], data_of(csr_array))
    tracemalloc.start()
    result = fitted(kind, options[-1], data).apply(x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * 1100 * 100_000 / 10
    assert issparse(result) == (kind is not Pca)


@both_forms
@pytest.mark.parametrize("size", [1, 1e200, 1e-200])
def test_rows_get_unit_length_whatever_their_size(form, size):
    x = data_of().x
    x[[3, -1]] = 0
    assert_allclose(dense(UnitLength(40).apply(form(x * size))), normalize(x))


@both_forms
@both_tasks
@pytest.mark.parametrize("size", [1, 1e200])
def test_f_scores(form, classes, size):
    data = data_of(classes=classes)
    expected, _ = (f_classif if classes else f_regression)(data.x, data.y)
    x = np.column_stack((data.x, np.full(45, 0.1), np.zeros(45), data.y)) * size
    *shares, constant, zero, perfect = explained_shares(replace(data, x=form(x)))
    groups = len(classes) or 2
    assert_allclose(shares / (1 - np.array(shares)) * (45 - groups) / (groups - 1), expected)
    assert (constant, zero, perfect) == (-1, -1, pytest.approx(1))


@both_forms
@both_tasks
def test_recursive_elimination(form, classes):
    # Below 20 columns, a round drops one.
    data = data_of(form, width=19, classes=classes)
    peer = RFE((SVC if classes else SVR)(kernel="linear"), n_features_to_select=1)
    ranks = peer.fit(dense(data.x), data.y).ranking_
    options = [SelectOptions(k=k, method="rfe") for k in (2, 6, 12)]
    for step, _ in Select.fit_each(options, data, Budget(), LIMITS):
        assert_array_equal(step.columns, np.flatnonzero(ranks <= step.width))


def test_elimination_out_of_time_still_selects():
    options = [SelectOptions(k=3, method="rfe")]
    [(step, [warning])] = Select.fit_each(options, data_of(), Budget(deadline=0), LIMITS)
    assert (step.width, warning.code) == (3, "time_limit")


@both_forms
@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("shape", [(30, 80), (80, 30)])
@pytest.mark.parametrize("largest_gram", [1000, 0], ids=["gram", "lanczos"])
def test_pca(form, whiten, shape, largest_gram, monkeypatch):
    monkeypatch.setattr(principal_axes, "_LARGEST_DENSE_GRAM", largest_gram)
    monkeypatch.setattr(principal_axes, "_LARGEST_SPARSE_GRAM", largest_gram)
    data, new = data_of(form, *shape), np.random.default_rng(1).normal(size=(5, shape[1]))
    step = fitted(Pca, PcaOptions(components=6, whiten=whiten), data)
    peer = PCA(6, whiten=whiten, svd_solver="full").fit(dense(data.x))
    assert_allclose(step.apply(form(new)), peer.transform(new), atol=1e-7)
    assert_allclose(step.variance_shares, peer.explained_variance_ratio_)


def test_pca_resolves_small_components_beside_a_huge_one():
    data = data_of(width=6)
    data.x[:, 0] *= 1e9
    step = fitted(Pca, PcaOptions(components=5, whiten=True), data)
    expected = PCA(5, whiten=True, svd_solver="full").fit_transform(data.x)
    assert_allclose(step.apply(data.x), expected, atol=1e-5)


@both_forms
@pytest.mark.parametrize("n_rows", [8, 45])
def test_whitening_does_not_magnify_rounding_error(form, n_rows):
    data = data_of(n_rows=n_rows, width=3)
    data = replace(data, x=form(np.tile(data.x, 4)))
    options = [PcaOptions(components=6, whiten=True)]
    [(step, [warning])] = Pca.fit_each(options, data, Budget(), LIMITS)
    assert (step.width, warning.code) == (3, "fewer_components")


def test_axes_past_the_limit_are_refused():
    data, limits = data_of(csr_array, width=400), Limits(max_dense_cells=1999)
    with pytest.raises(ProblemError, match="5 components × 400 columns"):
        Pca.fit_each([PcaOptions(components=5)], data, Budget(), limits)


def test_the_medians_of_many_columns_at_once():
    x = data_of().x
    x[x == 0] = np.nan
    expected = [*np.nanmedian(x, axis=0), 0]
    x = np.column_stack((x, np.full(45, np.nan)))
    assert_allclose(weighted_medians(x, np.ones(45)), expected)
