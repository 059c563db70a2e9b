"""Permutation importance beside shuffling the table's own column and scoring it by scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from svmd_core.budget import Budget
from svmd_core.errors import ProblemError
from svmd_core.inspection.importance import ImportanceOptions, measure_importance, plan_importance
from svmd_core.limits import Limits
from svmd_core.pipeline.prediction import Question, predict_table
from tests.svmd_core.tables import LIMITS, mixed_table, sparse_table, table_of, trained

TABLE, FEATURES = mixed_table(), ["size", "tree", "ripe", "picked", "weight"]
SCORES = {
    "accuracy": lambda truth, reply: metrics.accuracy_score(truth, reply["predictions"]),
    "rmse": lambda truth, reply: -metrics.root_mean_squared_error(truth, reply["predictions"]),
    "log_loss": lambda truth, reply: -metrics.log_loss(truth, reply["probability"]),
    "roc_auc": lambda truth, reply: metrics.roc_auc_score(truth, np.ravel(reply["decision"])),
}


def measured(pipeline, table, limits=LIMITS, **options):
    plan = plan_importance(pipeline, table, ImportanceOptions(**options), limits)
    return measure_importance(plan, Budget())


def assert_as_by_hand(pipeline, table, found):
    question = Question(outputs=["decision", *["probability"] * pipeline.model.calibrated])
    truth = table.find(pipeline.target.name).cells()

    def score(name=None, shuffle=None):
        columns = tuple(c.take(shuffle) if c.name == name else c for c in table.columns)
        reply = predict_table(pipeline, replace(table, columns=columns), question, LIMITS)
        return SCORES[found.metric](truth, reply.to_json())

    rng, whole = np.random.default_rng(0), score()
    shuffles = [rng.permutation(table.n_rows) for _ in range(found.repeats)]
    assert found.score == pytest.approx(abs(whole))
    assert sorted(each.name for each in found.features) == sorted(pipeline.schema.names)
    for feature in found.features:
        losses = [whole - score(feature.name, shuffle) for shuffle in shuffles]
        assert (feature.mean, feature.std) == pytest.approx((np.mean(losses), np.std(losses)))
    means = [feature.mean for feature in found.features]
    assert means == sorted(means, reverse=True) and means[0] > 0


@pytest.mark.parametrize(
    ("request_", "metric"),
    [
        ({"target": "y"}, None),
        ({"target": "y", "learner": {"probability": True}}, "log_loss"),
        ({"target": "amount"}, None),
        ({"target": "amount", "preprocess": {"select": {"k": 3}, "pca": {"components": 2}}}, None),
        ({"target": "amount", "preprocess": {"select": {"k": 2}, "scale": "l2"}}, None),
    ],
    ids=["classes", "probabilities", "regression", "selection and pca", "l2 and selection"],
)
def test_it_is_the_loss_from_shuffling_the_users_column(request_, metric):
    pipeline, new_rows = trained(TABLE, features=FEATURES, **request_).pipeline, mixed_table(seed=1)
    assert_as_by_hand(pipeline, new_rows, measured(pipeline, new_rows, metric=metric, repeats=3))


def test_a_sparse_model():
    table = sparse_table()
    pipeline = trained(table).pipeline
    rows = zip(table.sparse.matrix.toarray(), table.find("label").cells(), strict=True)
    lines = [",".join(map(str, [*row, label])) for row, label in rows]
    named = table_of("\n".join([",".join([*pipeline.schema.names, "label"]), *lines]))
    assert_as_by_hand(pipeline, named, measured(pipeline, table, metric="roc_auc", repeats=2))


def test_unlabelled_rows_are_left_out_and_a_sample_follows_the_seed():
    pipeline = trained(TABLE, target="tree", features=["size", "weight"]).pipeline
    plan = plan_importance(pipeline, TABLE, ImportanceOptions(), LIMITS)
    assert len(plan.rows) == np.count_nonzero(~TABLE.find("tree").missing) < TABLE.n_rows
    assert [warning.code for warning in plan.warnings] == ["missing_target"]
    first, again, other = (measured(pipeline, TABLE, max_rows=30, seed=s) for s in (1, 1, 2))
    assert first.n_rows == 30 and first == again != other


def test_refusals():
    pipeline = trained(TABLE, target="ripe", features=["size", "weight"]).pipeline
    ripe = TABLE.take(np.flatnonzero(TABLE.find("ripe").values == 1))
    for table, options, message in (
        (TABLE, {"metric": "rmse"}, "does not suit"),
        (TABLE, {"metric": "brier"}, "learner.probability"),
        (ripe, {"metric": "roc_auc"}, "both classes"),
        (ripe.slice(0, 1), {}, "at least two rows"),
        (TABLE, {"limits": Limits(max_dense_cells=50)}, "lower `max_rows`"),
        (table_of("size,weight\n1,2\n"), {}, "no values for the target"),
    ):
        with pytest.raises(ProblemError, match=message):
            measured(pipeline, table, **options)
    unlabelled = trained(TABLE, features=["size"], learner={"type": "one_class"}).pipeline
    with pytest.raises(ProblemError, match="`contributions`"):
        measured(unlabelled, TABLE)
