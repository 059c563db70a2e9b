import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import SVC

from svmd_core.encoding import term_counts
from svmd_core.inspection.diagnostics import diagnose
from svmd_core.inspection.diagnostics_report import DiagnosticsQuery
from svmd_core.inspection.parameters import describe_parameters
from svmd_core.pipeline.prediction import Question, predict_table
from svmd_core.pipeline.storage_format import dump_pipeline, load_pipeline
from svmd_core.selection.request import TrainingRequest
from svmd_core.versions.training import check_request
from tests.svmd_core.tables import LIMITS, numbered, trained
from tests.svmd_core.texts import TOPICS, messages, table_with

TEXTS, LABELS = messages()
TABLE = table_with(text=TEXTS, topic=LABELS)
AS_TEXT = {"encode": {"text": "text"}}


def warnings_of(table, **request):
    checked = check_request(TrainingRequest(target="topic", **request), table, LIMITS)
    return [each.message for each in checked.warnings if each.code == "text_column"]


def test_free_text_alone_trains_a_linear_model_that_lists_none_of_it():
    content = trained(TABLE, target="topic").content
    assert content.learner.kernel.type == "linear" and content.warnings == []
    assert content.preprocess.encode["text"].type == content.features[0].encoder == "text"
    assert "invoice" not in content.model_dump_json()
    given = trained(TABLE, target="topic", learner={"kernel": {"type": "rbf"}})
    assert given.content.learner.kernel.type == "rbf"


def test_warnings_say_how_to_use_free_text():
    mixed = table_with(text=TEXTS, size=np.arange(90.0) % 7, topic=LABELS)
    [left_out], [one_hot] = warnings_of(mixed), warnings_of(TABLE, features=["text"])
    assert "left out" in left_out and "`preprocess.encode`" in left_out
    assert "a category" in one_hot and "`preprocess.encode`" in one_hot
    assert warnings_of(mixed, preprocess=AS_TEXT) == []
    assert warnings_of(mixed, preprocess={"encode": {"text": "one_hot"}}) == []


def test_codes_are_not_taken_for_prose():
    codes = [f"TKT-{row:04}" for row in range(90)]
    alone, beside = (
        table_with(code=codes, topic=LABELS),
        table_with(code=codes, text=TEXTS, topic=LABELS),
    )
    assert "`chars`" in warnings_of(alone)[0]
    assert not warnings_of(
        alone, preprocess={"encode": {"code": {"type": "text", "chars": [2, 3]}}}
    )
    assert trained(beside, target="topic").pipeline.schema.names == ["text"]


def test_a_job_splits_each_text_once_and_a_check_splits_none(monkeypatch):
    split = []
    monkeypatch.setattr(term_counts, "fold", lambda text: split.append(text) or text.lower())
    request = {"target": "topic", "cv": {"grid": {"C": [1, 2]}}}
    check_request(TrainingRequest(**request), TABLE, LIMITS)
    assert split == []
    trained(TABLE, **request)
    assert sorted(split) == sorted(TEXTS)


def test_chinese_needs_no_spaces():
    rng = np.random.default_rng(0)
    # The two classes have the same characters, in another order.
    pairs = {"bee": "蜜蜂", "honey": "蜂蜜"}
    topics = list(pairs) * 30
    texts = ["".join(rng.permutation([*"我们今天看到了", pairs[topic]])) for topic in topics]
    assert (
        trained(table_with(text=texts, topic=topics), target="topic", cv={}).content.cv.best.mean
        == 1
    )


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("telling", ["text", "numbers"])
def test_neither_text_nor_numbers_drown_the_other(kernel, telling):
    rng = np.random.default_rng(0)
    texts, topics = messages(150)
    numbers = rng.normal(size=(40, 150)) * 1000
    if telling == "numbers":
        texts = rng.permutation(texts).tolist()
        numbers[:6] += 2000 * (np.arange(150) % 3 == np.arange(6)[:, None] % 3) * 2
    table = table_with(text=texts, topic=topics, **{f"x{k}": v for k, v in enumerate(numbers)})
    request = {"preprocess": AS_TEXT, "learner": {"kernel": {"type": kernel}}, "cv": {}}
    assert trained(table, target="topic", **request).content.cv.best.mean > 0.95


def test_parameters_give_the_decision_values_of_a_stored_mixed_model():
    rng = np.random.default_rng(0)
    numbers = {name: rng.normal(size=90) for name in ("a", "b", "c", "d")}
    table = table_with(text=TEXTS, topic=LABELS, **numbers)
    version = trained(table, target="topic", preprocess=AS_TEXT)
    pipeline = load_pipeline(dump_pipeline(version.pipeline))
    found = describe_parameters(version.content, pipeline)
    assert found.preprocess.balance == pytest.approx(0.5)

    terms, rest = found.preprocess.columns[:-4], found.preprocess.columns[-4:]
    peer = TfidfVectorizer(sublinear_tf=True, vocabulary=[each.term for each in terms])
    peer.idf_ = np.array([each.idf for each in terms])
    scaled = [(numbers[c.feature] - c.center) * c.factor * found.preprocess.balance for c in rest]
    kernel = np.column_stack([peer.transform(TEXTS).toarray(), *scaled]) @ np.transpose(
        found.support_vectors
    )
    expected = [kernel[:, m.support] @ np.multiply(m.alphas, m.signs) + m.b for m in found.machines]
    answers = predict_table(pipeline, table, Question(outputs=["decision"]), LIMITS)
    assert_allclose(answers.outputs["decision"].values, np.transpose(expected), atol=1e-12)


@pytest.mark.parametrize("step", [{"select": {"k": 12}}, {"pca": {"components": 4}}])
def test_the_strongest_terms_are_found_behind_selection_and_pca(step):
    version = trained(TABLE, target="topic", learner={"multiclass": "ovr"}, preprocess=step)
    found = diagnose(numbered(version), version.pipeline, DiagnosticsQuery(top=1))
    for at, machine in enumerate(found.machines):
        top = machine.strongest_terms[0]
        assert top.term in TOPICS[machine.positive]
        # A text of one word is that term's unit vector, and an empty one is the origin.
        rows = table_with(text=[top.term, "unheard"])
        answers = predict_table(version.pipeline, rows, Question(outputs=["decision"]), LIMITS)
        with_term, without = answers.outputs["decision"].values[:, at]
        assert top.weight == pytest.approx(with_term - without)


def test_the_strongest_terms_are_those_of_scikit_learn():
    version = trained(TABLE, target="topic", learner={"multiclass": "ovr", "tol": 1e-6})
    found = diagnose(numbered(version), version.pipeline, DiagnosticsQuery(top=4))
    peer = TfidfVectorizer(sublinear_tf=True).fit(TEXTS)
    for machine in found.machines:
        y = np.array(LABELS) == machine.positive
        w = SVC(kernel="linear", tol=1e-6).fit(peer.transform(TEXTS).toarray(), y).coef_[0]
        terms = machine.strongest_terms
        assert {each.term for each in terms[:4]} == set(TOPICS[machine.positive])
        weights = [each.weight for each in terms]
        assert_allclose(weights, np.sort(w)[[-1, -2, -3, -4, 3, 2, 1, 0]], atol=1e-4)
        assert_allclose(weights, [w[peer.vocabulary_[each.term]] for each in terms], atol=1e-4)
