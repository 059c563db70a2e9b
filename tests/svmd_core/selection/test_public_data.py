"""Requests on real tables that must not pass for plain successes, and anomaly detection."""

from dataclasses import replace

import numpy as np
import pytest

from svmd_core.inspection.evaluation import evaluate
from svmd_core.readers.options import FileOptions
from svmd_core.readers.reading import read_file
from svmd_core.tables.table import Column
from tests.svmd_core.selection.scoring import by_code, validated
from tests.svmd_core.tables import LIMITS, trained

pytestmark = pytest.mark.slow


def read(path):
    with path.open("rb") as file:
        return read_file(file, FileOptions(), LIMITS).table


def test_a_search_by_accuracy_undoes_class_weights(data_dir):
    rows = read(data_dir / "mixed/bank-additional.csv.gz")
    request = {"exclude": ["duration"], "learner": {"class_weight": "balanced"}}
    result, warnings, _ = validated(rows, {"grid": "auto"}, **request)
    assert result.verdict.code != "better_than_baseline"
    assert "balanced_accuracy" in warnings["metric_ignores_rare_class"]
    result, warnings, _ = validated(rows, {"metric": "balanced_accuracy"}, **request)
    assert result.verdict.code == "better_than_baseline"
    assert "metric_ignores_rare_class" not in warnings
    assert result.metrics.recall > 0.5


def test_a_rare_class_that_sorts_first(data_dir):
    rows = read(data_dir / "rare/mammography.csv.gz")
    *features, label = rows.columns
    is_common = 1.0 * (label.values == label.values[0])
    rows = replace(
        rows, columns=(*features, Column("y", "category", is_common, ("calc", "normal")))
    )
    result, warnings, _ = validated(rows, {"metric": "average_precision"})
    assert result.positive == "normal" and "'calc'" in warnings["positive_is_majority"]
    result, warnings, _ = validated(rows, {"metric": "average_precision"}, positive="calc")
    assert result.best.mean < 0.8 and list(warnings) == ["imbalanced_classes"]


def test_shuffled_folds_flatter_a_time_series(data_dir):
    rows = read(data_dir / "time/beijing_pm25.csv.gz").slice(0, 8760)
    seconds = 1262304000 + 3600 * np.arange(8760.0)
    dated = replace(rows, columns=(*rows.columns, Column("date", "datetime", seconds)))
    request = {"target": "pm2.5", "exclude": ["No"]}
    assert "'No'" in validated(rows, {"folds": 2}, **request)[1]["time_ordered"]
    flattered, warnings, _ = validated(dated, {"metric": "r2", "folds": 3}, **request)
    assert "'date'" in warnings["time_ordered"] and flattered.best.mean > 0.4
    honest, warnings, _ = validated(dated, {"metric": "r2", "time_column": "date"}, **request)
    assert honest.best.mean < 0.2 and "time_ordered" not in warnings


@pytest.mark.parametrize(("name", "untuned_auc"), [("thyroid", 0.959), ("cardio", 0.935)])
def test_tuning_finds_anomalies_as_well_as_the_defaults_of_scikit_learn(
    data_dir, name, untuned_auc
):
    rows = read(data_dir / f"rare/{name}.csv.gz")
    learner = {"type": "one_class"}
    new = trained(rows, target="anomaly", positive=1, learner=learner, cv={"grid": "auto"})
    assert new.content.learner.nu == 0.5 and new.content.cv.metrics.roc_auc >= untuned_auc
    assert evaluate(new.pipeline, rows, None, LIMITS).metrics.roc_auc >= untuned_auc


def test_an_unscaled_regression(data_dir):
    rows = read(data_dir / "regression/california_housing.csv.gz").take(np.arange(0, 20640, 4))
    new = trained(rows, target="median_house_value", preprocess={"scale": "none"})
    assert "`preprocess.scale`" in by_code(new.content.warnings)["constant_model"]
    assert not trained(rows, target="median_house_value", cv={}).content.warnings
