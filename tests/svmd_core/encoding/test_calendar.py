"""The calendar encoder, against Python's own calendar."""

import gzip
import math
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pydantic import ValidationError

from svmd_core.errors import ProblemError
from svmd_core.inspection.evaluation import evaluate
from svmd_core.pipeline.rows import read_rows
from tests.svmd_core.tables import LIMITS, table_of, table_of_columns, trained


def fitted(times, **options):
    table = table_of_columns(time=times, y=[k % 2 for k in range(len(times))])
    encode = {"time": {"type": "calendar", **options}}
    return trained(table, target="y", preprocess={"encode": encode}).pipeline.encoder


def encoded(encoder, times):
    return encoder.encode(read_rows(encoder, [[time] for time in times], None, ()))


def test_each_column_is_what_it_says():
    seconds = np.random.default_rng(0).integers(-(10**9), 2 * 10**9, 50).tolist()
    moments = [datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=each) for each in seconds]
    times = [moment.isoformat() for moment in moments]
    encoder = fitted(times)
    *waves, trend = encoder.columns()
    assert len(waves) == 30 and trend.part == "trend"
    for moment, row in zip(moments, encoded(encoder, times), strict=True):
        hour = moment.hour + moment.minute / 60 + moment.second / 3600
        at = {"hour": hour, "weekday": moment.weekday(), "month": moment.month - 1}
        expected = [
            getattr(math, c.wave)(2 * math.pi * c.harmonic * at[c.part] / c.period) for c in waves
        ]
        time = (moment.timestamp() - np.mean(seconds)) / np.std(seconds) / 2
        assert_allclose(row, [*expected, time], atol=1e-9)
    median = (np.median(seconds) - trend.center) * trend.factor
    assert_allclose(encoded(encoder, [None]), [[0] * 30 + [median]])


@pytest.mark.parametrize(
    ("times", "options", "parts"),
    [
        (["2025-03-03", "2025-03-04", None], {}, ["weekday", "trend"]),
        (["2025-03-03", "2025-04-07"], {"trend": False}, ["month"]),
        (["2025-03-03 08:00", "2025-03-03 08:30"], {}, ["hour", "trend"]),
        (["2025-03-03", "2025-03-04"], {"parts": ["month", "hour"]}, ["hour", "month", "trend"]),
        (["2025-03-03", "2025-04-04"], {"parts": []}, ["trend"]),
        (["2025-03-03", "2025-03-10"], {"trend": False}, ["month"]),
    ],
)
def test_the_parts_are_those_named_or_those_that_vary(times, options, parts):
    assert list(dict.fromkeys(c.part for c in fitted(times, **options).columns())) == parts


def test_refusals():
    with pytest.raises(ValidationError, match="give some `parts`"):
        fitted(["2025-03-03", "2025-03-04"], parts=[], trend=False)
    with pytest.raises(ProblemError, match="give a date") as refused:
        fitted(["soon", "later"])
    assert refused.value.place() == {"row": 0, "column": "time"}


@pytest.mark.slow
def test_bike_rentals_are_forecast_half_a_year_ahead(data_dir):
    table = table_of(gzip.decompress((data_dir / "time/bike_hourly.csv.gz").read_bytes()).decode())
    past = table.find("time").values < datetime(2012, 7, 1, tzinfo=UTC).timestamp()
    new = trained(
        table.take(np.flatnonzero(past)),
        target="rentals",
        learner={"type": "epsilon_svr"},
        preprocess={"encode": {"time": "calendar"}},
    )
    assert evaluate(new.pipeline, table.take(np.flatnonzero(~past)), None, LIMITS).metrics.r2 > 0.85
