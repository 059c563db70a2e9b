"""One-class models, scored by labels of any spelling."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from svmd_core.errors import ProblemError
from svmd_core.inspection.evaluation import evaluate
from svmd_core.pipeline.storage_format import dump_pipeline, load_pipeline
from tests.svmd_core.selection.scoring import by_code, checked, overlapping, table, validated
from tests.svmd_core.tables import LIMITS, trained

X, IS_ANOMALY = overlapping(200, (0.95, 0.05), apart=0)
X[IS_ANOMALY == 1] = 6 * np.c_[np.sin(range(10)), np.cos(range(10))]
LEARNER = {"type": "one_class", "nu": 0.2}


def labelled(anomaly, normal):
    return table(X, y=[anomaly if each else normal for each in IS_ANOMALY])


@pytest.mark.parametrize(
    ("anomaly", "normal", "positive"),
    [(1, 0, 1), (1, 0, "1"), (0, 1, None), ("fault", "ok", "fault"), (True, False, None)],
)
def test_labels_score_the_model_and_never_train_it(anomaly, normal, positive):
    rows = labelled(anomaly, normal)
    new = trained(rows, target="y", positive=positive, learner=LEARNER, cv={})
    pipeline, result = load_pipeline(dump_pipeline(new.pipeline)), new.content.cv
    blind = trained(table(X), learner=LEARNER).pipeline
    decision = pipeline.decision(pipeline.encoder.read(rows))
    assert np.array_equal(decision, blind.decision(blind.encoder.read(rows)))
    assert set(pipeline.target.labels(pipeline.predict(decision))) == {-1, 1}

    assert new.content.positive == result.positive == anomaly and not new.content.warnings
    assert (result.metric, result.classes) == ("roc_auc", [anomaly, normal])
    scores = evaluate(pipeline, rows, None, LIMITS)
    assert scores.metrics.roc_auc == pytest.approx(roc_auc_score(IS_ANOMALY, -decision[:, 0]))
    assert scores.metrics.recall == np.mean(decision[IS_ANOMALY == 1] < 0)
    assert (scores.positive, scores.verdict.code) == (anomaly, "better_than_baseline")


def test_one_and_minus_one_keep_their_meaning():
    result, warnings, _ = validated(labelled(-1, 1), learner=LEARNER)
    assert (result.metric, result.classes, result.positive) == ("accuracy", [-1, 1], 1)
    assert result.verdict.metric == "roc_auc" and result.verdict.score > 0.9
    assert list(warnings) == ["positive_is_majority"]
    named = validated(labelled(-1, 1), learner=LEARNER, positive=1)[0]
    assert named.confusion == result.confusion


def test_a_search_keeps_nu_and_ranks_by_auc():
    result = validated(labelled(-1, 1), {"grid": "auto"}, learner={"type": "one_class"})[0]
    assert result.metric == "roc_auc" and result.best.mean > 0.95
    assert all(list(each.params) == ["gamma"] for each in result.candidates)
    assert "while 5.0% are anomalies" in result.verdict.message


def test_flagging_every_row_is_warned_of():
    new = trained(labelled(1, 0), target="y", learner=LEARNER, cv={"grid": {"nu": [1]}})
    assert "lower `nu`" in by_code(new.content.warnings)["constant_model"]


def test_normal_rows_alone_train_a_model_that_anomalies_score():
    normal = table(X[IS_ANOMALY == 0], y=["ok"] * 190)
    new = trained(normal, target="y", positive="fault", learner=LEARNER)
    assert not new.content.warnings
    assert evaluate(new.pipeline, labelled("fault", "ok"), None, LIMITS).metrics.recall == 1
    assert evaluate(new.pipeline, labelled(-1, 1), None, LIMITS).metrics.recall == 1
    other = evaluate(new.pipeline, labelled("bad", "ok"), None, LIMITS)
    assert other.verdict is None and "unknown_labels" in by_code(other.warnings)


def test_labels_that_name_no_anomaly_are_refused():
    with pytest.raises(ProblemError, match="'fualt'"):
        checked(labelled("fault", "ok"), positive="fualt", learner=LEARNER)
    with pytest.raises(ProblemError, match="`positive`"):
        checked(table(X, y=["a", "b"] * 100), learner=LEARNER, cv={})


@pytest.mark.parametrize("labels", [("a",), ("a", "a"), ("a", None), ("a", ["b"])])
def test_stored_labels_are_checked(labels):
    target = checked(labelled(1, 0), learner=LEARNER).plan.target
    target.check()
    with pytest.raises(ProblemError):
        replace(target, truth_labels=labels).check()
