"""The datasets of half a million rows and more."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from sklearn.datasets import make_classification

from benchmarks.contenders import Setting
from benchmarks.tasks import data_path
from solver.arrays import Floats, Ints

COVTYPE = Setting(C=32, gamma=32)
GENERATED = Setting(C=1, gamma=1 / 20)
_GENERATED_ROWS = 1_000_000
_GENERATED_TEST_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Split:
    """Shuffled rows, so the first n are a random sample."""

    x: Floats
    y: Ints
    test_x: Floats
    test_y: Ints


def covtype() -> Split:
    """Class 2 against the rest, scaled to [0, 1]; a random 80%, or 464,810 rows, to train."""
    table = pl.read_csv(data_path("large/covtype.csv.gz"))
    table = table[np.random.default_rng(0).permutation(len(table))]
    x = table.drop("Cover_Type").cast(pl.Float64).to_numpy(order="c", writable=True)
    y = (table["Cover_Type"] == 2).to_numpy().astype(np.int64)
    n_rows = round(0.8 * len(y))
    low, high = x[:n_rows].min(axis=0), x[:n_rows].max(axis=0)
    x -= low
    x /= high - low
    return Split(x[:n_rows], y[:n_rows], x[n_rows:], y[n_rows:])


def generated() -> Split:
    """A million smooth, noisy rows of 20 standardised features, and 50,000 more to test on."""
    x, y = make_classification(
        _GENERATED_ROWS + _GENERATED_TEST_ROWS,
        20,
        n_informative=10,
        n_clusters_per_class=4,
        flip_y=0.1,
        random_state=1,
    )
    x = np.ascontiguousarray((x - x.mean(axis=0)) / x.std(axis=0))
    return Split(x[:_GENERATED_ROWS], y[:_GENERATED_ROWS], x[_GENERATED_ROWS:], y[_GENERATED_ROWS:])
