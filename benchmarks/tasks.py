"""The benchmark tasks: public datasets from `SVMD_DATA_DIR`, preprocessed once for all solvers."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.datasets import load_svmlight_file, make_classification
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.contenders import Setting
from solver.arrays import Matrix, Sparse

Data = tuple[Matrix, NDArray[Any]]
_GENERATED_ROWS = 200_000


@dataclass(frozen=True)
class Task:
    load: Callable[[], Data]
    setting: Setting


def data_path(name: str) -> Path:
    return Path(os.environ["SVMD_DATA_DIR"]) / name


def _standard(x: NDArray[Any]) -> NDArray[np.float64]:
    return np.ascontiguousarray((x - x.mean(axis=0)) / x.std(axis=0), np.float64)


def raw_table(name: str, target: int, header: bool) -> tuple[NDArray[Any], NDArray[Any]]:
    table = pl.read_csv(data_path(name), has_header=header, infer_schema_length=None)
    features = table.drop(table.columns[target])
    x = np.array(features.rows(), object) if pl.String in features.dtypes else features.to_numpy()
    return x, table[:, target].to_numpy()


def _table(name: str, target: int, header: bool, divisor: float | None = None) -> Data:
    x, labels = raw_table(name, target, header)
    x = np.ascontiguousarray(x, np.float64)
    return (x / divisor if divisor else _standard(x)), np.unique(labels, return_inverse=True)[1]


def libsvm(name: str, width: int | None = None) -> tuple[Sparse, NDArray[Any]]:
    x, labels = load_svmlight_file(data_path(name), n_features=width)
    x = csr_array((x.data, x.indices.astype(np.int32), x.indptr.astype(np.int32)), x.shape)
    return x, (labels > 0).astype(np.int64)


def _housing() -> Data:
    table = pl.read_csv(data_path("regression/california_housing.csv.gz")).drop_nulls()
    x = table.drop("median_house_value", "ocean_proximity").to_numpy()
    return _standard(x), table["median_house_value"].to_numpy() / 1e5


def generated(n_rows: int) -> Task:
    """The first rows of one set: 20 features, four Gaussian clusters, 5% of labels flipped."""

    def load() -> Data:
        x, y = make_classification(
            _GENERATED_ROWS, 20, n_informative=10, n_redundant=0, flip_y=0, random_state=0
        )
        y[np.random.default_rng(0).choice(len(y), len(y) // 20, replace=False)] ^= 1
        return _standard(x)[:n_rows], y[:n_rows]

    return Task(load, Setting(C=1, gamma=1 / 20))


def _news() -> Data:
    table = pl.read_csv(data_path("text/20news.train.csv.gz"))
    x = TfidfVectorizer(sublinear_tf=True).fit_transform(table["text"].fill_null("").to_list())
    return csr_array(x), np.unique(table["group"].to_numpy(), return_inverse=True)[1]


_magic = partial(_table, "dense/magic04.data.gz", -1, header=False)
_a9a = partial(libsvm, "libsvm/a9a.gz")

MAIN = {
    "magic04": Task(_magic, Setting(10, 0.1)),
    "a9a": Task(_a9a, Setting(1, 0.05)),
    "w8a": Task(partial(libsvm, "libsvm/w8a.gz"), Setting(10, 0.05)),
    "letter": Task(partial(_table, "dense/letter.csv.gz", 0, header=True), Setting(10, 1 / 16)),
    "mnist_5k": Task(
        partial(_table, "dense/mnist_5k.csv.gz", -1, False, divisor=255), Setting(10, 0.02)
    ),
    "shuttle": Task(partial(_table, "dense/shuttle.csv.gz", -1, header=True), Setting(10, 1 / 9)),
    "housing": Task(_housing, Setting(10, 1 / 8, regression=True)),
}
SPECIAL = {
    "ijcnn1": Task(partial(libsvm, "large/ijcnn1.gz"), Setting(32, 2)),
    "magic04-C1000": Task(_magic, Setting(1000, 0.1)),
    "magic04-probability": Task(_magic, Setting(10, 0.1, probability=True)),
}
LINEAR = {"a9a-linear": Task(_a9a, Setting(1, None)), "20news": Task(_news, Setting(1, None))}
GROWTH = {f"generated-{n // 1000}k": generated(n) for n in (20_000, 50_000, 100_000, 200_000)}
TASKS = MAIN | SPECIAL | GROWTH
