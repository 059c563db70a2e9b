"""A converted model answers as the scikit-learn model does, on rows that neither has seen."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn import svm
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    PolynomialFeatures,
    RobustScaler,
    StandardScaler,
)

import svmd.sklearn
from svmd import ProblemError, SvmdError
from svmd._from_sklearn.conversion import svmd_file
from svmd._tables import table_of
from svmd_core import errors
from svmd_core.exchange.formats import export_model, import_model
from svmd_core.inspection.comparison import Contender, compare
from svmd_core.inspection.diagnostics import diagnose
from svmd_core.inspection.diagnostics_report import DiagnosticsQuery
from svmd_core.inspection.evaluation import evaluate
from svmd_core.inspection.parameters import describe_parameters
from svmd_core.pipeline.prediction import Question, predict_rows
from svmd_core.pipeline.storage_format import dump_pipeline
from svmd_core.versions.compatibility import breaking_change
from tests.svmd_core.onnx_runs import assert_onnx_agrees, export_onnx, run_onnx, session_of
from tests.svmd_core.tables import LIMITS, numbered, table_of_columns, trained

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*probability.*:FutureWarning"),
    pytest.mark.filterwarnings("ignore:Found unknown categories"),
    pytest.mark.filterwarnings("ignore:Skipping features without any observed"),
]

RNG = np.random.default_rng(0)
X, NEW_X = RNG.normal(size=(2, 90, 4)) * [1, 2, 0.5, 1] + [0, 3, 0, -1]
AMOUNT = X[:, 0] - X[:, 2] + RNG.normal(size=90)
TWO = np.where(AMOUNT > 0, "yes", "no")
FOUR = np.array([7, -2, 30, 4])[np.argsort(np.argsort(AMOUNT)) * 4 // 90]
NUMBERS, CATEGORIES = ["size", "weight"], ["tree", "floor"]


def frame(seed, trees):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "id": [f"row {number}" for number in range(90)],
            "size": X[:, 0] + rng.normal(size=90),
            "tree": rng.choice(trees, 90),
            "weight": 1e6 + 50 * rng.normal(size=90),
            "floor": rng.choice([1.0, 2.0, 2.5], 90),
            "ripe": rng.random(90) < 0.5,
        }
    )
    for name in ("size", "tree", "floor"):
        table[name] = table[name].mask(rng.random(90) < 0.15)
    return table


TREES = ["ash"] * 6 + ["elm"] * 6 + ["oak", "fir"]
FRAME, NEW_FRAME = frame(0, TREES), frame(1, [*TREES, "yew", "yew"])
SENTENCE = "the a I of Café cafe\u0301 ﬁne İst ＷＩＮ win win WIN! don't 4 u_2 東京 हिन्दी 🙂 ? a-b"
WORDS = SENTENCE.split()
TEXTS, NEW_TEXTS = ([" ".join(RNG.choice(WORDS, RNG.integers(1, 9))) for _ in X] for _ in "ab")
NEW_TEXTS += ["", "?", "unheard of", "win\nwin\t win  the\u00a0a"]


def imported(fitted, sample=None, **options):
    """By way of the file, so that the server's checks run too."""
    given = {"columns": None, "target": None} | options
    return import_model(svmd_file("m", fitted, sample, **given), None, LIMITS)


def answers(new, rows, outputs=("decision",)):
    table = table_of(rows, None).for_version(new.content)
    question = Question(outputs=outputs)
    return predict_rows(new.pipeline, table.plain_rows(), table.columns, question, LIMITS).to_json()


def assert_same(fitted, given, rows=None, **options):
    """`given` is what scikit-learn takes, and `rows` the same for svmd."""
    new, rows = imported(fitted, given, **options), given if rows is None else rows
    found = answers(new, rows)
    if new.content.task == "regression":
        assert_allclose(found["predictions"], fitted.predict(given), 0, 1e-9)
        return new
    assert found["predictions"] == fitted.predict(given).tolist()
    expected, decision = fitted.decision_function(given), np.squeeze(found["decision"])
    if decision.shape != expected.shape:
        decision = answers(new, rows, ["class_score"])["class_score"]
    assert_allclose(decision, expected, 0, 1e-9)
    assert np.ptp(expected) > 0.1
    if hasattr(fitted, "predict_proba"):
        probability = answers(new, rows, ["probability"])["probability"]
        assert_allclose(probability, fitted.predict_proba(given), 0, 1e-9)
    return new


def as_records(new, rows):
    table = table_of(rows, None)
    names = table.columns or new.pipeline.schema.names
    return [dict(zip(names, row, strict=True)) for row in table.plain_rows()]


@pytest.mark.parametrize("library", [svm, svmd.sklearn])
@pytest.mark.parametrize(
    ("kind", "arguments", "y"),
    [
        ("SVC", {}, TWO),
        ("SVC", {"kernel": "linear", "class_weight": "balanced"}, FOUR),
        ("SVC", {"probability": True, "random_state": 0}, TWO == "yes"),
        ("SVC", {"probability": True, "random_state": 0, "class_weight": {7: 9}}, FOUR),
        (
            "NuSVC",
            {"kernel": "poly", "degree": 2, "coef0": 0.5, "gamma": "auto", "nu": 0.8},
            FOUR * 1.0,
        ),
        ("SVR", {"kernel": "sigmoid", "gamma": 0.01, "coef0": -0.2}, AMOUNT),
        ("SVR", {"epsilon": 100}, AMOUNT),
        ("NuSVR", {"kernel": "poly"}, AMOUNT),
        ("OneClassSVM", {"nu": 0.2}, None),
    ],
)
def test_every_kernel_estimator(library, kind, arguments, y):
    new = assert_same(getattr(library, kind)(**arguments).fit(X, y), NEW_X)
    assert (new.content.imported_from, new.content.learner.estimator) == ("sklearn", kind)
    assert_onnx_agrees(new, as_records(new, NEW_X))
    assert diagnose(numbered(new), new.pipeline, DiagnosticsQuery()).machines


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (svm.LinearSVC(), TWO),
        (svm.LinearSVC(penalty="l1", intercept_scaling=3, tol=1e-2), FOUR),
        (svm.LinearSVC(multi_class="crammer_singer", C=0.01, fit_intercept=False), FOUR),
        (svm.LinearSVR(C=0.1, max_iter=10**5), AMOUNT),
    ],
)
def test_every_linear_estimator(estimator, y):
    new = assert_same(estimator.fit(X, y), NEW_X)
    assert_onnx_agrees(new, as_records(new, NEW_X))
    machines = diagnose(numbered(new), new.pipeline, DiagnosticsQuery()).machines
    assert_allclose([each.w for each in machines], np.atleast_2d(estimator.coef_))
    assert {each.slack_sum for each in machines} == {None}


def test_ties_and_probabilities_give_the_labels_of_scikit_learn():
    y, labels = np.resize(list("abcd"), 90), []
    for arguments in ({}, {"break_ties": True}, {"probability": True, "random_state": 0}):
        fitted = svm.SVC(C=30, **arguments).fit(X, y)
        new = assert_same(fitted, NEW_X)
        labels.append(assert_onnx_agrees(new, as_records(new, NEW_X))["prediction"])
    assert (labels[0] != labels[1]).any()
    assert (labels[2] != fitted.classes_[fitted.predict_proba(NEW_X).argmax(axis=1)]).any()


def test_a_decision_of_zero_and_the_order_of_pairs():
    for fitted in (svm.SVC(kernel="linear"), svm.LinearSVC(fit_intercept=False)):
        assert_same(fitted.fit([[-1.0], [1.0]], ["a", "b"]), np.array([[0.0], [0.5]]))
    by_pair = svm.SVC(decision_function_shape="ovo").fit(X, FOUR)
    found = answers(imported(by_pair), NEW_X)["decision"]
    assert_allclose(found, -by_pair.decision_function(NEW_X), 0, 1e-9)


@pytest.mark.parametrize(
    ("steps", "transforms"),
    [
        ([StandardScaler()], []),
        ([StandardScaler(with_mean=False), "passthrough", MinMaxScaler((-2, 5))], []),
        ([RobustScaler(), MaxAbsScaler(), StandardScaler(with_std=False)], []),
        ([SelectKBest(k=2), RobustScaler(with_centering=False)], []),
        ([StandardScaler(), Normalizer()], ["l2"]),
        ([PCA(3, whiten=True), MinMaxScaler(), PCA(2), Normalizer()], ["affine", "l2"]),
        ([make_union(MinMaxScaler(), StandardScaler(), PCA(1))], ["affine"]),
        ([make_column_transformer((StandardScaler(), [3, 0]), ("passthrough", [2]))], []),
    ],
)
def test_steps_on_an_array(steps, transforms):
    new = assert_same(make_pipeline(*steps, svm.SVC()).fit(X, TWO), NEW_X)
    assert [step.type for step in new.pipeline.transforms.steps] == transforms
    assert new.pipeline.schema.names == ["c1", "c2", "c3", "c4"]
    assert_onnx_agrees(new, as_records(new, NEW_X))
    assert np.shape(describe_parameters(new.content, new.pipeline).support_vectors) == (
        new.pipeline.model.vectors.shape
    )


def table_model(categories, *after, numbers=None, estimator=None, **arguments):
    numbers = numbers or make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    branches = [
        ("numbers", numbers, NUMBERS),
        ("categories", categories, CATEGORIES),
        ("flags", "passthrough", make_column_selector(dtype_include=bool)),
        ("none", PolynomialFeatures(), []),
    ]
    return make_pipeline(ColumnTransformer(branches, **arguments), *after, estimator or svm.SVC())


def one_hot(**arguments):
    return OneHotEncoder(**{"handle_unknown": "ignore", "sparse_output": False} | arguments)


@pytest.mark.parametrize(
    "model",
    [
        table_model(one_hot()),
        table_model(one_hot(sparse_output=True, drop="first"), sparse_threshold=1),
        table_model(one_hot(drop=["oak", 2.5]), StandardScaler()),
        table_model(one_hot(min_frequency=12)),
        table_model(one_hot(handle_unknown="infrequent_if_exist", max_categories=3)),
        table_model(one_hot(handle_unknown="warn", max_categories=2, drop="if_binary")),
        table_model(one_hot(categories=[["oak", "elm"], [1.0, 2.0]], dtype=int)),
        table_model(make_pipeline(SimpleImputer(strategy="most_frequent"), one_hot())),
        table_model(
            make_pipeline(
                make_column_transformer(
                    (SimpleImputer(strategy="constant"), ["tree"]),
                    (SimpleImputer(strategy="constant", fill_value=2), ["floor"]),
                ),
                one_hot(),
            ),
            PCA(4),
            transformer_weights={"categories": 0.5, "numbers": 3},
        ),
        table_model(one_hot(), numbers=make_pipeline(MinMaxScaler(), SimpleImputer(), PCA(1))),
        table_model(
            one_hot(),
            make_column_transformer((MinMaxScaler(), ["numbers__size"]), remainder="passthrough"),
        ).set_output(transform="pandas"),
    ],
)
def test_tables_with_gaps_and_unseen_categories(model):
    new = assert_same(model.fit(FRAME, TWO), NEW_FRAME, target="answer")
    assert [(each.name, each.type) for each in new.content.features] == [
        ("size", "number"),
        ("tree", "category"),
        ("weight", "number"),
        ("floor", "category"),
        ("ripe", "boolean"),
    ]
    assert new.pipeline.schema.other_columns == {"id", "answer"}
    rows = as_records(new, NEW_FRAME)
    assert_onnx_agrees(new, [row | {"floor": row["floor"] and f"{row['floor']:g}"} for row in rows])


def test_a_target_that_was_never_named_does_not_stand_in_a_successors_way():
    fitted, table = svm.SVC().fit(X[:, :1], TWO), table_of_columns(c1=X[:, 0], answer=TWO)
    old, new = imported(fitted), trained(table, target="answer", positive="yes")
    found = compare(Contender(1, old.pipeline), Contender(2, new.pipeline), table, None, LIMITS)
    assert found.scores[0] == pytest.approx(fitted.score(X[:, :1], TWO))
    assert found.warnings == []
    assert breaking_change(old.content, new.content) is None
    assert "target" in breaking_change(imported(fitted, target="other").content, new.content)


def test_evaluating_without_a_named_target_says_what_to_do():
    fitted = svm.SVC().fit(X[:, :1], TWO)
    pipeline = imported(fitted).pipeline
    with pytest.raises(errors.ProblemError, match=r"no column 'label'.*import it again"):
        evaluate(pipeline, table_of_columns(c1=X[:, 0], answer=TWO), None, LIMITS)
    found = evaluate(pipeline, table_of_columns(c1=X[:, 0], label=TWO), None, LIMITS)
    assert found.metrics.accuracy == pytest.approx(fitted.score(X[:, :1], TWO))


@pytest.mark.parametrize(
    ("steps", "x", "format", "remedy"),
    [
        ([TfidfVectorizer(), svm.SVC()], TEXTS, "onnx", "use format=svmd."),
        ([PCA(2), svm.SVC()], X, "libsvm", "use format=svmd."),
        ([svm.LinearSVC()], X, "libsvm", "use format=svmd, or format=onnx."),
    ],
)
def test_a_refused_export_does_not_advise_training_in_svmd(steps, x, format, remedy):
    new = imported(make_pipeline(*steps).fit(x, TWO))
    with pytest.raises(errors.ProblemError) as refusal:
        export_model(numbered(new), dump_pipeline(new.pipeline), format, LIMITS)
    assert refusal.value.code == "not_exportable"
    assert refusal.value.detail.endswith(f"; {remedy}")


def test_a_linear_model_of_a_table_is_explained_in_the_original_units():
    categories = make_pipeline(SimpleImputer(strategy="most_frequent"), one_hot())
    fitted = table_model(categories, PCA(3), estimator=svm.LinearSVC()).fit(FRAME, TWO)
    new, rows = imported(fitted, FRAME), pd.concat([FRAME.dropna()[:1]] * 2)
    rows["size"] = [0.0, 1.0]
    [machine] = diagnose(numbered(new), new.pipeline, DiagnosticsQuery()).machines
    slope = np.diff(fitted.decision_function(rows))[0]
    assert machine.w_original.weights[0].weight == pytest.approx(slope)
    sizes = np.array(answers(new, rows, ["contributions"])["contributions"])[:, 0, 0]
    assert np.diff(sizes)[0] == pytest.approx(slope)


def test_an_imputer_drops_a_column_that_had_no_value():
    x = X.copy()
    x[:, 1], x[::7, 2] = np.nan, np.nan
    for keep in (False, True):
        model = make_pipeline(SimpleImputer(keep_empty_features=keep), svm.SVR())
        assert_same(model.fit(x, AMOUNT), np.vstack([x, NEW_X]))


def test_a_gap_is_refused_where_scikit_learn_refuses_it():
    new = imported(make_pipeline(StandardScaler(), svm.SVC()).fit(X, TWO), columns=list("abcd"))
    with pytest.raises(errors.ProblemError, match="no imputer") as refusal:
        answers(new, [[1, 2, 3, 4], [1, 2, None, 4]])
    assert refusal.value.place() == {"row": 1, "column": "c"}
    new = imported(make_pipeline(OneHotEncoder(), svm.SVC()).fit([["NA"], ["EU"]], [0, 1]))
    assert answers(new, [["NA"], ["EU"]])["predictions"] == [0, 1]
    assert answers(new, [["AS"]])["warnings"][0]["code"] == "unknown_category"
    with pytest.raises(errors.ProblemError, match="no imputer"):
        answers(new, [["null"]])
    rows = [{"c1": "NA"}, {"c1": "null"}, {"c1": None}]
    decision = run_onnx(session_of(export_onnx(new)), new.content.features, rows)["decision"]
    assert np.isnan(decision[:, 0]).tolist() == [False, True, True]


def test_inputs_without_names_take_them_from_the_call_or_the_sample():
    rows = pd.DataFrame(X)
    fitted = svm.SVC().fit(rows, TWO)
    assert assert_same(fitted, rows).pipeline.schema.names == list("0123")
    new = imported(fitted, rows, columns=list("abcd"))
    assert new.pipeline.schema.names == list("abcd")
    [warning] = answers(new, X[:1], ["contributions"])["warnings"]
    assert "typical values of 'a'" in warning["message"]
    with_ids = FRAME[["id", "weight"]].to_numpy()
    fitted = make_pipeline(make_column_transformer((StandardScaler(), [1])), svm.SVC())
    assert imported(fitted.fit(with_ids, TWO), with_ids).pipeline.schema.names == ["c2"]
    texts = make_pipeline(TfidfVectorizer(), svm.SVC()).fit(TEXTS, TWO)
    assert imported(texts, pd.Series(TEXTS, name="note")).pipeline.schema.names == ["note"]


def test_a_search_gives_its_best_estimator():
    inner = Pipeline([("scale", StandardScaler()), ("svc", svm.SVC())])
    search = GridSearchCV(inner, {"svc__C": [1e-3, 5]}, cv=2).fit(X, TWO)
    assert assert_same(search, NEW_X).content.learner.C == 5
    assert_same(make_pipeline(PCA(), GridSearchCV(svm.SVC(), {}, cv=2)).fit(X, TWO), NEW_X)


def test_sparse_rows_stay_sparse():
    x, new_x = (csr_array(np.where(each > 0, each, 0)) for each in (X, NEW_X))
    for steps in ([MaxAbsScaler(), svm.SVC()], [TruncatedSVD(2), svm.LinearSVC()]):
        new = assert_same(make_pipeline(*steps).fit(x, FOUR), new_x)
        assert new.content.sparse and new.pipeline.schema.names == ["1", "2", "3", "4"]
    assert imported(svm.SVC().fit(x, TWO)).content.sparse


def test_float32_rows_and_polars_frames():
    fitted = make_pipeline(StandardScaler(), PCA(3, whiten=True), svm.SVC())
    fitted.fit(pl.DataFrame(X.astype(np.float32)), TWO)
    rows = pl.DataFrame(NEW_X.astype(np.float32))
    found = answers(imported(fitted, rows), rows)["decision"]
    assert_allclose(np.ravel(found), fitted.decision_function(rows.cast(pl.Float64)), 0, 1e-9)


@pytest.mark.parametrize(
    "steps",
    [
        [TfidfVectorizer()],
        [TfidfVectorizer(ngram_range=(1, 3), stop_words="english", sublinear_tf=True, min_df=2)],
        [TfidfVectorizer(ngram_range=(2, 2), lowercase=False, binary=True, norm="l1")],
        [TfidfVectorizer(strip_accents="unicode", token_pattern=r"(?u)\b\w+\b", norm=None)],
        [TfidfVectorizer(strip_accents="ascii", token_pattern=r"\S+", smooth_idf=False)],
        [TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), max_features=60, use_idf=False)],
        [TfidfVectorizer(vocabulary=["win", "the", "absent"])],
        [CountVectorizer()],
        [CountVectorizer(), TfidfTransformer(sublinear_tf=True), SelectKBest(k=5)],
        [TfidfVectorizer(), TruncatedSVD(3), Normalizer()],
        [make_union(TfidfVectorizer(analyzer="char_wb"), TfidfVectorizer(stop_words=["of"]))],
    ],
)
def test_vectorisers(steps):
    fitted = make_pipeline(*steps, svm.SVC()).fit(TEXTS, ["win" in text for text in TEXTS])
    assert_same(fitted, NEW_TEXTS, {"text": NEW_TEXTS})


def test_text_beside_other_columns():
    table, new_table = FRAME.assign(note=TEXTS), NEW_FRAME.assign(note=NEW_TEXTS[-90:])
    columns = make_column_transformer(
        (TfidfVectorizer(), "note"), (StandardScaler(), ["weight"]), (one_hot(), ["tree"])
    )
    new = assert_same(make_pipeline(columns, svm.LinearSVC()).fit(table, FOUR), new_table)
    assert new.content.preprocess.steps == ["TfidfVectorizer", "StandardScaler", "OneHotEncoder"]
    assert new.content.features[-1].encoder == "text" and not new.pipeline.transforms.steps


class Shifted(StandardScaler):
    def transform(self, X):
        return super().transform(X) + 1


GAPS = np.where(np.eye(90, 4, dtype=bool), np.nan, X)


@pytest.mark.parametrize(
    ("steps", "x", "named"),
    [
        ([LogisticRegression()], X, "estimator LogisticRegression"),
        ([svm.SVC(kernel="precomputed")], X @ X.T, "SVC(kernel='precomputed')"),
        ([svm.SVC(kernel=np.inner)], X, "SVC(kernel=inner)"),
        ([svm.SVC(gamma=0)], X, "SVC(gamma=0)"),
        ([GridSearchCV(svm.SVC(), {}, cv=2, refit=False)], X, "GridSearchCV(refit=False)"),
        ([PolynomialFeatures(), svm.SVC()], X, "step PolynomialFeatures"),
        ([Shifted(), svm.SVC()], X, ".Shifted"),
        ([FunctionTransformer(np.tanh), svm.SVC()], X, "FunctionTransformer(func=tanh)"),
        ([MinMaxScaler(clip=True), svm.SVC()], X, "MinMaxScaler(clip=True)"),
        ([Normalizer("l1"), svm.SVC()], X, "Normalizer(norm='l1')"),
        ([Normalizer(), PCA(), svm.SVC()], X, "step Normalizer"),
        ([SimpleImputer(add_indicator=True), svm.SVC()], GAPS, "add_indicator=True"),
        ([SimpleImputer(missing_values=-1), svm.SVC()], X, "missing_values=-1"),
        (
            [make_union(SimpleImputer(), SimpleImputer(strategy="median")), svm.SVC()],
            GAPS,
            "two Si",
        ),
        ([make_union(one_hot(), MinMaxScaler()), svm.SVC()], X.round(), "encodings of 'c1'"),
        ([MinMaxScaler(), one_hot(), svm.SVC()], X.round(), "OneHotEncoder of scaled"),
        ([one_hot(dtype=np.float32), svm.SVC()], X.round(), "OneHotEncoder(dtype=float32)"),
        ([one_hot(), svm.SVC()], [[""], ["a"]] * 45, "category '' of 'c1'"),
        ([one_hot(), svm.SVC()], np.array([[None], [np.nan], ["a"]] * 30), "None and NaN"),
        ([TfidfVectorizer(analyzer="char"), svm.SVC()], TEXTS, "analyzer='char'"),
        ([TfidfVectorizer(token_pattern="[a-z]+"), svm.SVC()], TEXTS, "token_pattern='[a-z]+'"),
        ([TfidfVectorizer(preprocessor=str.upper), svm.SVC()], TEXTS, "preprocessor=upper"),
        ([make_union(TfidfVectorizer(), CountVectorizer()), svm.SVC()], TEXTS, "several vector"),
    ],
)
def test_what_cannot_be_reproduced_is_refused_by_name(steps, x, named):
    with pytest.raises(ProblemError) as refusal:
        imported(make_pipeline(*steps).fit(x, TWO))
    assert refusal.value.code == "not_importable" and named in str(refusal.value)


def test_wrong_arguments_are_named():
    fitted = svm.SVC().fit(X, TWO)
    for model, options, message in [
        (svm.SVC(), {}, "SVC is not fitted"),
        (make_pipeline(PCA(), fitted), {}, "PCA is not fitted"),
        ("model.pkl", {}, "estimator builtins.str"),
        (fitted, {"columns": ["a", "b"]}, "takes 4 columns"),
        (fitted, {"target": "c2"}, "one of the model's columns"),
        (fitted, {"sample": X[:, :2]}, "own model refuses `sample`: X has 2 features"),
        (fitted, {"sample": X[:0]}, "no rows"),
    ]:
        with pytest.raises(SvmdError, match=message):
            imported(model, **options)


def test_the_sample_finds_a_difference():
    """svmd reads ELM as elm, where scikit-learn takes it for an unseen category."""
    fitted, rows = table_model(one_hot()).fit(FRAME, TWO), NEW_FRAME.copy()
    rows.loc[5, "tree"] = "ELM"
    with pytest.raises(ProblemError, match=r"row 5 of the sample.*decision value") as refusal:
        imported(fitted, rows)
    assert (refusal.value.code, refusal.value.row) == ("import_differs", 5)
