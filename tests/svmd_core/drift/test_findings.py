"""What is reported for rows from the training rows' source, and for rows that have changed."""

from dataclasses import replace

import numpy as np
import pytest

from svmd_core.archive import Archive
from svmd_core.drift.gauges import gauge_for
from svmd_core.drift.report import report_drift
from svmd_core.drift.summary import Summary
from svmd_core.drift.tally import BURST_CELLS, Tally, effective_counts
from svmd_core.encoding.registry import ENCODERS
from svmd_core.errors import ProblemError
from svmd_core.inspection.drift import measure_drift, with_reference
from svmd_core.pipeline.storage_format import dump_pipeline, load_pipeline
from svmd_core.tables.table import Column, Table
from svmd_core.versions.summarising import predictions_for
from tests.svmd_core.tables import sparse_table, table_of, trained
from tests.svmd_core.texts import messages, table_with

DAY = 86_400.0


def numbers(seed, n_rows, width=6):
    """Normal, skewed, whole and two-valued columns, and a class `y` that is 1 in a fifth."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n_rows, width))
    y = (x[:, 0] + x[:, 4] + rng.normal(size=n_rows) > 1.45) * 1.0
    x[:, 1], x[:, 2], x[:, 3] = np.exp(x[:, 1]), (2 * x[:, 2]).round(), x[:, 3] > 1
    return table_with(**{f"x{at}": column for at, column in enumerate(x.T)}, y=y)


def mixed(seed, n_rows):
    rng = np.random.default_rng(seed)
    text = rng.permutation(messages(n_rows, seed)[0]).tolist()
    plain = table_with(
        income=np.exp(rng.normal(10, 1, n_rows)),
        age=np.where(rng.random(n_rows) < 0.05, np.nan, rng.normal(40, 10, n_rows)),
        tree=rng.choice(["ash", "elm", "oak"], n_rows).tolist(),
        postcode=[f"p{code:03}" for code in rng.integers(0, 400, n_rows)],
        message=text,
        y=rng.normal(size=n_rows),
    )
    others = (
        Column("ripe", "boolean", (rng.random(n_rows) < 0.3) * 1.0),
        Column("born", "datetime", rng.uniform(0, 9000, n_rows) * DAY),
        Column("seen", "datetime", rng.uniform(0, 700, n_rows) * DAY),
        Column("point", "vector", np.arange(n_rows) * 1.0, vectors=rng.normal(size=(n_rows, 8))),
    )
    return Table(n_rows, plain.columns + others)


def changed(table, name, change):
    columns = (change(column) if column.name == name else column for column in table.columns)
    return replace(table, columns=tuple(columns))


def valued(function):
    return lambda column: column.holding(function(column.values))


def found(report):
    return {feature.name: feature.change for feature in report.features if feature.drifted}


def report_on_all(pipeline, table):
    """As for traffic, of which any number of rows may be counted."""
    summary, inputs = pipeline.summary, pipeline.encoder.read(table)
    counts = summary.count([summary.measure(inputs, predictions_for(pipeline, inputs))])
    return report_drift(summary, counts, table.n_rows)


@pytest.mark.parametrize(("n_rows", "width"), [(200, 6), (200, 150), (100_000, 6)])
def test_rows_from_the_same_source_seldom_raise_an_alarm(n_rows, width):
    rows, request = numbers(1000, n_rows, width), {"learner": {"kernel": {"type": "linear"}}}
    pipelines = (trained(numbers(s, 120, width), target="y", **request).pipeline for s in range(20))
    assert sum(report_on_all(pipeline, rows).drifted for pipeline in pipelines) <= 1


def test_half_a_deviation_is_found_and_named():
    pipeline, rows = trained(numbers(0, 400), target="y").pipeline, numbers(1, 1000)
    for column in rows.columns[:-1]:
        for step in np.array([-0.5, 0.5]) * column.values.std():
            moved = changed(rows, column.name, valued(lambda values, step=step: values + step))
            assert list(found(measure_drift(pipeline, moved))) == [column.name]


@pytest.mark.parametrize("cv", [None, {}])
def test_a_model_that_has_memorised_its_rows_raises_no_alarm(cv):
    learner = {"C": 100, "kernel": {"gamma": 50}}
    pipeline = trained(numbers(0, 500), target="y", learner=learner, cv=cv).pipeline
    report = measure_drift(pipeline, numbers(1, 3000))
    assert report.predictions.score > 0.15 and not report.drifted


def test_predictions_can_drift_while_no_single_feature_does():
    def rows(seed, is_shuffled=False):
        rng = np.random.default_rng(seed)
        a = rng.normal(size=600)
        b = rng.normal(size=600) if is_shuffled else a + rng.normal(0, 0.05, 600)
        return table_with(a=a, b=b)

    pipeline = trained(rows(0), learner={"type": "one_class", "nu": 0.1}).pipeline
    with_held_out, _ = with_reference(pipeline, rows(1), "ds", held_out=True, n_trained_on=600)
    for each in (pipeline, with_held_out):
        assert not measure_drift(each, rows(2)).drifted
    report = measure_drift(with_held_out, rows(2, is_shuffled=True))
    assert report.predictions.drifted and not found(report)


@pytest.fixture(scope="module")
def of_all_kinds():
    encode = {"income": "log", "message": "text", "seen": {"type": "calendar", "trend": False}}
    encode |= {"postcode": "one_hot"}
    new = trained(mixed(0, 500), target="y", preprocess={"encode": encode})
    return load_pipeline(dump_pipeline(new.pipeline)), mixed(1, 1000)


def with_categories(rename):
    return lambda column: replace(column, categories=tuple(map(rename, column.categories)))


def one_number_moved(column):
    return replace(column, vectors=column.vectors + 0.5 * np.eye(8)[5])


@pytest.mark.parametrize(
    ("name", "change", "sentence"),
    [
        ("income", valued(lambda v: v * 100), "is at most 261040 in 2% of"),
        ("age", valued(lambda v: np.where(np.arange(1000) % 4, v, np.nan)), "is missing in 2"),
        ("tree", valued(lambda v: np.minimum(v, 1)), "The value is '"),
        ("tree", with_categories(lambda text: text.replace("oak", "yew")), " in "),
        ("tree", with_categories(lambda text: text + "wood"), "never saw in 100% of the rows"),
        ("postcode", valued(lambda v: v // 2), "sorts from 'p0"),
        ("message", with_categories(lambda t: t.replace("refund", "return")), "has 'refund' in 0%"),
        ("message", with_categories(lambda text: f"{text} {text}"), "The text's length"),
        ("ripe", valued(lambda v: 1 - v), "is at most 0 in "),
        ("born", valued(lambda v: v + 2000 * DAY), "The value is at most 19"),
        ("seen", valued(lambda v: v // DAY * DAY), "The hour is below "),
        ("point", one_number_moved, "The number at index 5"),
    ],
)
def test_a_change_in_each_kind_of_input_is_named(of_all_kinds, name, change, sentence):
    pipeline, rows = of_all_kinds
    findings = found(measure_drift(pipeline, changed(rows, name, change)))
    assert list(findings) == [name] and sentence in findings[name]


def test_rare_categories_new_words_and_later_years_are_no_drift(of_all_kinds):
    pipeline, rows = of_all_kinds
    report = measure_drift(pipeline, changed(rows, "seen", valued(lambda v: v + 2555 * DAY)))
    assert [feature.name for feature in report.features] == pipeline.schema.names
    assert not report.drifted and [each.code for each in report.warnings] == ["unknown_category"]


def test_sparse_features_are_named_by_index():
    pipeline, rows = trained(sparse_table(300), target="label").pipeline, sparse_table(500, seed=1)
    assert not measure_drift(pipeline, rows).drifted
    rows.sparse.matrix.data[rows.sparse.matrix.indices == 4] = 0
    assert list(found(measure_drift(pipeline, rows))) == ["700"]


def test_of_very_many_indices_the_commonest_are_watched():
    def line(row):
        return f"{row % 2} " + " ".join(f"{row * 60 + at}:1" for at in range(1, 61)) + " 9000:1"

    table = table_of("\n".join(map(line, range(40))))
    report = measure_drift(trained(table, target="label").pipeline, table)
    assert (len(report.features), report.features[-1].name) == (2048, "9000")
    assert [warning.code for warning in report.warnings] == ["unwatched_features"]


def test_every_encoder_has_a_gauge():
    for kind in ENCODERS.values():
        assert gauge_for(kind)


def test_every_stored_array_is_checked(of_all_kinds):
    pipeline = of_all_kinds[0]
    state = pipeline.summary.dump()
    Summary.load(state, pipeline.encoder, ()).check()
    for name, array in state.arrays.items():
        damaged = [array + 0.5 if array.dtype == np.int64 else array * np.nan]
        damaged += [-1 - array, np.tile(array, 2)] if array.size and "edges" not in name else []
        damaged += [np.tile(array, 2), array[::-1]] if "edges" in name else []
        for each in damaged:
            archive = Archive(state.manifest, {**state.arrays, name: each})
            with pytest.raises(ProblemError, match="reference for drift"):
                Summary.load(archive, pipeline.encoder, ()).check()


@pytest.mark.parametrize("size", [5, 2000])
def test_a_flood_is_sampled_fairly_for_bounded_work(size, monkeypatch):
    """The rows come in order, so a sample that favoured the early ones would show drift."""
    pipeline, rows = trained(numbers(0, 1000, 60), target="y").pipeline, numbers(1, 2000, 60)
    summary, inputs = pipeline.summary, pipeline.encoder.read(rows)
    halves = np.split(np.argsort(rows.find("x0").values), 2)
    tally, measure, n_measured = Tally(summary, most_rows=500, seed=0), Summary.measure, []

    def watched(self, inputs, predicted):
        n_measured.append(inputs.n_rows)
        return measure(self, inputs, predicted)

    monkeypatch.setattr(Summary, "measure", watched)
    for half in halves:
        batches = [inputs.take(own) for own in np.tile(half, 2).reshape(-1, size)]
        for batch in batches * 100:
            tally.add(batch, None)
    n_rows, totals = tally.drain()
    assert n_rows == 400_000 == pytest.approx(summary.n_rows(totals), abs=3 * totals[-1] ** 0.5)
    assert 60 * sum(n_measured) < 1.5 * BURST_CELLS
    report = report_drift(summary, effective_counts(summary, totals), n_rows)
    assert not report.drifted and 150 < report.n_counted < sum(n_measured)

    tally.allow(BURST_CELLS)
    tally.add(inputs.take(np.arange(400)), None)
    assert summary.n_rows(effective_counts(summary, tally.drain()[1])) == 400
    assert tally.drain() is None and not tally.is_at_rest


def test_floods_with_pauses_between_them_keep_to_the_allowance(monkeypatch):
    pipeline = trained(numbers(0, 300, 60), target="y").pipeline
    batch, tally = pipeline.encoder.read(numbers(1, 500, 60)), Tally(pipeline.summary, 500, seed=0)
    measure, n_measured, n_rounds, each_second = Summary.measure, [], 20, 2**16

    def watched(self, inputs, predicted):
        n_measured.append(inputs.n_rows)
        return measure(self, inputs, predicted)

    monkeypatch.setattr(Summary, "measure", watched)
    for _ in range(n_rounds):
        for n_batches in (100, 0):
            for _ in range(n_batches):
                tally.add(batch, None)
            tally.allow(each_second)
            tally.drain()
    assert 60 * sum(n_measured) < 1.5 * BURST_CELLS + 2 * n_rounds * each_second
