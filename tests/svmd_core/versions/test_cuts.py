from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from svmd_core.exchange.consistency import check_version
from svmd_core.limits import Limits
from svmd_core.versions.cuts import cuts_of, has_cuts, with_cut
from tests.svmd_core.tables import table_of_columns, trained


def noisy(n_rows):
    random = np.random.default_rng(0)
    y = np.arange(n_rows) % 3 == 0
    # Rounded, so that some rows share a decision value.
    return table_of_columns(x=(random.normal(size=n_rows) + 1.5 * y).round(2), y=1 * y)


@pytest.mark.parametrize("n_rows", [60, 900])
@pytest.mark.parametrize("positive", [0, 1])
def test_each_cut_makes_the_errors_that_it_states(n_rows, positive):
    new = trained(noisy(n_rows), target="y", positive=positive, cv={"folds": 2})
    rows = new.held_out.columns
    cuts = cuts_of(new.content, new.pipeline.target)
    assert len(cuts) > 40
    for cut in cuts:
        predicted = replace(new.pipeline, threshold=cut.value).predict(rows["decision"][:, None])
        flagged, is_positive = predicted == positive, rows["actual"] == positive
        assert cut.found == (flagged & is_positive).sum()
        assert cut.false_alarms == (flagged & ~is_positive).sum()


@pytest.mark.parametrize("positive", [0, 1])
def test_a_copy_with_a_cut_is_what_training_with_that_value_gives(positive):
    table, asked = noisy(90), {"target": "y", "positive": positive, "cv": {"metric": "accuracy"}}
    first = trained(table, **asked)
    cut = cuts_of(first.content, first.pipeline.target)[35]
    copy = with_cut(first.content, first.pipeline, cut)
    check_version(copy, Limits())
    again = trained(table, **asked, threshold={"value": cut.value})
    assert copy.pipeline.threshold == again.pipeline.threshold == cut.value
    assert copy.content.threshold == again.content.threshold
    for field in ("metrics", "confusion", "per_class"):
        assert getattr(copy.content.cv, field) == getattr(again.content.cv, field)
    rows = again.held_out.columns
    assert copy.content.cv.verdict.score == metrics.accuracy_score(
        rows["actual"], rows["prediction"]
    )


def test_only_a_scored_model_of_two_classes_has_cuts():
    table = noisy(30)
    assert has_cuts(trained(table, target="y", cv={}).content)
    assert not has_cuts(trained(table, target="y").content)
    assert not has_cuts(trained(table, target="x", cv={}).content)
