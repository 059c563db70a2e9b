"""Each decision of `auto`, on tables that are built to call for it."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from svmd_core.budget import Budget
from svmd_core.choices.settling import apply_rules
from svmd_core.errors import ProblemError
from svmd_core.inspection.evaluation import evaluate
from svmd_core.pipeline.storage_format import dump_pipeline
from svmd_core.selection.request import TrainingRequest
from svmd_core.versions.automatic import prepare
from svmd_core.versions.training import train
from tests.svmd_core.selection.scoring import overlapping, table
from tests.svmd_core.tables import LIMITS, table_of, table_of_columns, trained


def request_of(**request):
    return TrainingRequest.model_validate({"target": "y", "auto": True} | request)


def ruled(rows, **request):
    """The body that the rules make, before any trial."""
    return apply_rules(request_of(**request), rows, LIMITS)[0].body


def automatic(rows, threads=2, **request):
    return train(*prepare(request_of(**request), rows, LIMITS, Budget(threads=lambda: threads)))


def messy(n_rows=150, seed=0):
    rng = np.random.default_rng(seed)
    income, size = rng.lognormal(8, 1.5, n_rows), rng.normal(size=n_rows).round(3)
    words = np.array(["late", "parcel", "good", "price", "thanks", "broken", "quick", "again"])
    return table_of_columns(
        customer_id=rng.permutation(n_rows) + 1000,
        row=np.arange(n_rows),
        income=income,
        size=list(map(str, size)),
        zip=[f"0{code}" for code in rng.integers(100, 104, n_rows)],
        note=[" ".join(rng.choice(words, 6)) for _ in range(n_rows)],
        token=[f"{value:x}" for value in rng.integers(2**30, 2**31, n_rows)],
        y=np.where(np.log(income) - 8 + size + rng.normal(0, 0.5, n_rows) > 0, "stay", "go"),
    )


def test_columns_get_their_encoders():
    body = ruled(messy())
    assert sorted(body["exclude"]) == ["customer_id", "row", "token"]
    assert body["preprocess"]["encode"] == {
        "income": "log",
        "size": "number",
        "note": {"type": "text"},
    }


def test_an_id_is_left_out_although_some_recur():
    x, y = overlapping(100)
    rows = table(x, patient_id=np.arange(100) * 37 % 90, ward_id=np.arange(100) % 7, y=y)
    assert ruled(rows)["exclude"] == ["patient_id"]


def test_what_the_request_gives_is_kept_even_if_it_is_the_default():
    given = {
        "features": ["row", "income", "size"],
        "preprocess": {"encode": {"income": "number"}, "scale": "unit"},
        "learner": {"C": 1.0, "kernel": {"type": "rbf"}},
        "cv": {"folds": 3, "metric": "f1"},
    }
    version = automatic(messy(), **given).content
    assert [each.field for each in version.choices] == [
        "learner.type",
        "preprocess.encode.size",
        "learner.kernel.gamma",
    ]
    assert [(f.name, f.encoder) for f in version.features][:2] == [("row", None), ("income", None)]
    assert (version.learner.C, version.preprocess.scale, version.cv.metric) == (1, "unit", "f1")


def test_the_spec_and_a_second_run_give_the_same_model():
    rows = messy()
    first, second = (automatic(rows, threads, exclude=["note"]) for threads in (1, 3))
    assert "auto" not in first.content.spec and first.content.choices == second.content.choices
    again = trained(rows, **first.content.spec)
    assert dump_pipeline(again.pipeline) == dump_pipeline(first.pipeline)
    assert again.content.cv.best.scores == first.content.cv.best.scores
    assert evaluate(first.pipeline, messy(seed=1), None, LIMITS).metrics.accuracy > 0.85


def test_a_ring_gets_the_gaussian_kernel_and_a_wide_table_the_linear():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(150, 2))
    ring = automatic(table(x, y=np.hypot(*x.T) > 1.2)).content
    assert ring.learner.kernel.type == "rbf" and ring.cv.best.mean > 0.9
    assert {each.params["kernel"] for each in ring.cv.candidates} == {"linear", "rbf"}
    y = np.arange(40) % 2
    wide = automatic(table(rng.normal(size=(40, 300)) + y[:, None] / 2, y=y)).content
    assert wide.learner.kernel.type == "linear"


def test_rows_of_unit_length_are_not_scaled_again():
    x = np.random.default_rng(0).random((30, 4))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    y = np.arange(30) % 2
    lines = (" ".join(f"{at}:{v:.4f}" for at, v in enumerate(row, 1)) for row in x)
    sparse = table_of("\n".join(f"{label} {line}" for label, line in zip(y, lines, strict=True)))
    assert ruled(sparse, target="label")["preprocess"]["scale"] == "none"
    assert ruled(table(x, y=y))["preprocess"]["scale"] == "none"
    assert ruled(table(3 * x, y=y))["preprocess"]["scale"] == "standard"
    assert ruled(table_of_columns(v=x, y=y))["preprocess"]["encode"]["v"]["normalize"] is True


def test_a_rare_class_is_positive_and_gets_a_threshold():
    x, y = overlapping(400, (0.08, 0.92), apart=2)
    version = automatic(table(x, y=np.array(["fraud", "ok"])[y])).content
    assert (version.positive, version.cv.metric) == ("fraud", "average_precision")
    assert version.threshold.goal.maximize == "f1" and version.cv.metrics.recall > 0.6
    assert version.warnings == []


def test_a_handful_of_rare_rows_are_weighted_instead():
    x, y = overlapping(100, (0.04, 0.96))
    body = ruled(table(x, y=y))
    assert (body["learner"]["class_weight"], body["cv"]["metric"]) == (
        "balanced",
        "balanced_accuracy",
    )
    assert "threshold" not in body


def test_only_a_series_gets_folds_in_time():
    rng = np.random.default_rng(0)
    days = [str(datetime(2025, 1, 1) + timedelta(days=day)) for day in range(200)]
    walk, noise, mixed = rng.normal(size=200).cumsum(), rng.normal(size=200), rng.permutation(200)

    def clock(**columns):
        return ruled(table(x1=noise, **columns))["cv"].get("time_column")

    assert clock(day=days, y=walk) == "day"
    assert clock(day=np.array(days)[mixed], y=walk[mixed]) == "day"
    assert clock(hour=np.arange(200), y=walk) == "hour"
    assert clock(day=np.array(days)[mixed], y=noise) is None
    assert clock(hour=np.arange(200), y=np.sort(walk)) is None
    assert ruled(table(day=days, y=walk))["preprocess"]["encode"] == {"day": "calendar"}


def test_amounts_and_dates_are_never_a_class_for_each_row():
    x = np.random.default_rng(0).normal(size=300)
    version = automatic(table_of_columns(x=x, y=[f"{100 + 9 * value:.2f}" for value in x])).content
    assert version.task == "regression" and version.cv.metrics.r2 > 0.99
    days = [f"{datetime(2025, 1, 1) + timedelta(days=day):%F}" for day in range(100)]
    for y, noun in (
        (days * 3, "100 different dates"),
        ([f"a{v}" for v in x], "300 different texts"),
        ([*map(str, range(80)), *["ask us"] * 20] * 3, "such as 'ask us'"),
    ):
        with pytest.raises(ProblemError, match=noun):
            ruled(table(x1=x, y=y))


def test_numbered_classes_are_not_amounts():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 2))
    assert ruled(table(x, y=np.arange(400) % 20))["learner"]["type"] == "c_svc"
    assert ruled(table(x, y=rng.poisson(5, 400)))["learner"]["type"] == "epsilon_svr"


def test_a_leak_is_named_and_kept():
    x, y = overlapping(100)
    version = automatic(table(x, refund=y * 20.0 + x[:, 0], y=y)).content
    assert any("'refund'" in each.reason and "leak" in each.reason for each in version.choices)
    assert "refund" in [feature.name for feature in version.features]


@pytest.mark.parametrize(
    "request_",
    [
        {"learner": {"type": "nu_svc"}},
        {"learner": {"type": "rbf_network"}},
        {"learner": {"type": "one_class"}, "positive": 0},
        {"learner": {"kernel": {"type": "poly"}, "probability": True}},
        {"cv": {"folds": "loo"}},
        {"cv": {"grid": {"C": [1, 2]}}},
        {"cv": {"folds": 2, "outer_folds": 2}},
        {"threshold": {"recall": 0.9}},
        {"time_limit": 1e-6},
    ],
)
def test_it_goes_with_the_other_fields(request_):
    x, y = overlapping(60, (0.3, 0.7))
    rows = table(x, y=y)
    version = automatic(rows, **request_).content
    assert version.cv is not None
    assert trained(rows, **version.spec).content.learner == version.learner


def test_cells_are_for_more_rows_than_the_size_or_the_time_limit_suit():
    x, y = overlapping(100_002)
    rows = table(x, y=y)
    many = ruled(rows)
    assert (many["learner"]["cells"], many["cv"]["holdout"]) == ("auto", 0.1)
    fewer = rows.slice(0, 30_000)
    assert "cells" not in ruled(fewer)["learner"] | ruled(fewer, time_limit=600)["learner"]
    hurried = ruled(fewer, time_limit=1)
    assert hurried["learner"]["cells"]["max_rows"] <= 4000 and hurried["cv"]["holdout"] == 0.2
    assert "cells" not in ruled(rows, learner={"kernel": {"type": "linear"}})["learner"]
