"""Each warning about a model fires on its fault, and not on what only looks like it."""

from datetime import date, timedelta

import numpy as np
import pytest

from tests.svmd_core.selection.scoring import by_code, checked, overlapping, table, validated
from tests.svmd_core.tables import table_of_columns, trained

RNG = np.random.default_rng(0)
WALK = RNG.normal(size=(300, 3)).cumsum(axis=0)
DAYS = [str(date(2024, 1, 1) + timedelta(days=day)) for day in range(300)]


def warnings_of(rows, **request):
    return by_code(trained(rows, target="y", **request).content.warnings)


def test_a_sound_model_on_clean_data_gets_none():
    x, y = overlapping(300, (0.4, 0.3, 0.3))
    assert not warnings_of(table(x, y=np.array(list("abc"))[y]), cv={})
    assert not warnings_of(table(x, day=DAYS, y=x.sum(axis=1) + RNG.normal(size=300)), cv={})


@pytest.mark.parametrize("n_rows", [300, 5000])
def test_a_class_that_is_never_predicted(n_rows):
    x, y = overlapping(n_rows, (0.5, 0.48, 0.02), apart=3)
    x[y == 2] -= 6
    warnings = warnings_of(table(x, y=np.array(list("abc"))[y]))
    assert "'c'" in warnings["class_never_predicted"] and "constant_model" not in warnings
    assert ("a sample of" in warnings["class_never_predicted"]) == (n_rows > 4096)


def test_a_class_that_is_only_learnt_by_heart():
    x, y = overlapping(100, (0.9, 0.1), apart=0)
    by_heart = {"learner": {"C": 100, "kernel": {"gamma": 1e5}}}
    assert "class_never_predicted" not in warnings_of(table(x, y=y), **by_heart)
    warnings = warnings_of(table(x, y=y), cv={}, **by_heart)
    assert "held-out" in warnings["class_never_predicted"] and "constant_model" in warnings


def test_an_unscaled_regression_is_all_but_constant():
    x = RNG.normal(size=(200, 2))
    rows = table(x, y=1e5 * x.sum(axis=1))
    assert "`preprocess.scale`" in warnings_of(rows, preprocess={"scale": "none"})["constant_model"]
    assert (
        "scale_target" in validated(rows, preprocess={"scale_target": False})[1]["constant_model"]
    )
    assert not warnings_of(rows)


def test_a_few_huge_targets_do_not_make_a_model_constant():
    x = RNG.normal(size=(100, 2))
    y = np.append(1e6, x[1:].sum(axis=1))
    assert not warnings_of(table(x, y=y), preprocess={"scale_target": False})


def test_a_default_positive_that_is_the_majority():
    x, y = overlapping(100, (0.1, 0.9))
    rows = table(x, y=np.where(y, "ok", "fraud"))
    assert "`positive` to 'fraud'" in by_code(checked(rows).warnings)["positive_is_majority"]
    for quiet in (checked(rows, positive="ok"), checked(table(x, y=1 - y))):
        assert "positive_is_majority" not in by_code(quiet.warnings)


@pytest.mark.parametrize(
    ("rare", "weight", "cv", "fires"),
    [
        (0.1, None, {"grid": "auto"}, True),
        (0.4, "balanced", {"grid": {"C": [1, 2]}}, True),
        (0.4, None, {"grid": {"class_weight": [None, "balanced"]}}, True),
        (0.4, None, {"grid": "auto"}, False),
        (0.1, "balanced", {}, False),
        (0.1, "balanced", {"grid": "auto", "metric": "mcc"}, False),
    ],
)
def test_a_search_by_accuracy(rare, weight, cv, fires):
    x, y = overlapping(100, (1 - rare, rare))
    found = checked(table(x, y=y), learner={"class_weight": weight}, cv=cv).warnings
    assert ("metric_ignores_rare_class" in by_code(found)) == fires


def test_a_date_that_carries_the_target():
    mixed = RNG.permutation(300)
    rows = table(WALK[mixed, :2], day=np.array(DAYS)[mixed], y=WALK[mixed, 2])
    assert "`cv.time_column` to 'day'" in validated(rows)[1]["time_ordered"]
    assert "time_ordered" not in validated(rows, {"time_column": "day"})[1]


def test_an_order_of_rows_that_carries_the_target():
    assert "time_ordered" in validated(table(WALK[:, :2], y=WALK[:, 2]))[1]
    counted = table(WALK[:, :2], step=range(300), y=WALK[:, 2])
    assert "'step'" in validated(counted, exclude=["step"])[1]["time_ordered"]


def test_a_sorted_file_is_no_time_series():
    x, y = overlapping(300)
    amount, line = x.sum(axis=1) + RNG.normal(size=300), np.linspace(0, 9, 300)
    for rows in (
        table(x[y.argsort()], id=range(300), y=np.sort(y)),
        table(x[amount.argsort()], id=range(300), y=np.sort(amount)),
        table(x0=line, y=np.sin(line)),
        table(x0=range(300), y=np.sin(line) + RNG.normal(size=300) / 5),
    ):
        assert "time_ordered" not in validated(rows)[1]


def test_a_feature_that_gives_the_target():
    x, y = overlapping(300, (0.9, 0.1), apart=1)
    amount = x.sum(axis=1) + RNG.normal(size=300)
    for leak, target in (
        (np.where(y, "refunded", "kept"), y),
        ([1.5 if each else None for each in y], y),
        (np.exp(amount), amount),
    ):
        rows = table(x, leak=leak, y=target)
        assert "Column 'leak' all" in warnings_of(rows)["suspected_leak"]
        assert "suspected_leak" not in warnings_of(rows, exclude=["leak"])


def test_a_smooth_series_does_not_leak_through_its_date_or_a_trend():
    wave, (x, _) = np.sin(np.arange(300) / 20), overlapping(300)
    series = {"day": DAYS, "people": np.arange(300) ** 1.5, "y": wave}
    assert "suspected_leak" not in warnings_of(table(x, **series))
    assert "Column 'leak' all" in warnings_of(table(x, leak=wave**3, **series))["suspected_leak"]


def test_an_easy_target_is_no_leak():
    x, y = overlapping(200, apart=10)
    assert not warnings_of(table(x, y=y))
    assert not warnings_of(table(x[:, :1], y=y))


def test_oversampled_rows():
    x, y = overlapping(400, (0.75, 0.25), apart=0.5)
    copied = RNG.permutation(np.repeat(np.arange(400), 1 + 2 * y))
    rows = table(x[copied], y=y[copied], original=copied)
    for cv in ({}, {"folds": "loo"}):
        assert (
            "repeat a training row"
            in validated(rows, cv, exclude=["original"])[1]["suspected_leak"]
        )
    assert "suspected_leak" not in validated(rows, {"group_column": "original"})[1]


def test_rows_that_are_equal_by_chance_are_no_copies():
    x = RNG.integers(5, size=(600, 3))
    assert "suspected_leak" not in validated(table(x, y=x.sum(axis=1) > 6))[1]


def test_vectors_are_compared_by_their_numbers():
    x, y = overlapping(300)
    order = np.argsort(y)
    in_order = table_of_columns(v=x[order], z=x[order, 0], y=y[order])
    assert validated(in_order)[1] == {}
    twice = np.tile(np.arange(300), 2)
    assert "repeat" in validated(table_of_columns(v=x[twice], y=y[twice]))[1]["suspected_leak"]


@pytest.mark.parametrize(("apart", "fires"), [(1, True), (5, False)])
def test_a_rare_class_is_no_worry_once_the_folds_find_it(apart, fires):
    x, y = overlapping(200, (0.9, 0.1), apart)
    rows = table(x, y=y)
    assert "imbalanced_classes" in warnings_of(rows)
    assert ("imbalanced_classes" in warnings_of(rows, cv={})) == fires
    assert ("imbalanced_classes" in validated(rows)[1]) == fires


def test_several_leaking_columns_are_each_named():
    x, y = overlapping(100, apart=0)
    message = warnings_of(table(x, a=y, b=2 * y, y=y))["suspected_leak"]
    assert message.startswith("Each of the columns 'a'") and "'b'" in message
