"""Every public table with a target, as two files: the rows to train on, and the rest."""

import gzip
import io
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from benchmarks.tasks import data_path
from svmd_core.limits import Limits
from svmd_core.readers.options import FileOptions
from svmd_core.readers.reading import read_file
from svmd_core.tables.table import Table

_SEED = 1


@dataclass(frozen=True)
class Split:
    """A random fifth of the lines is held out, unless there is a `test` file or a `cut`."""

    path: str
    target: str = "label"
    has_header: bool = False
    test: str | None = None
    cut: int | None = None
    """For a series: the rows that come before the held-out ones."""
    exclude: tuple[str, ...] = ()

    @cached_property
    def files(self) -> tuple[bytes, bytes]:
        if self.test:
            return _contents(self.path), _contents(self.test)
        head, lines = self._parted(_contents(self.path))
        order = np.random.default_rng(_SEED).permutation(len(lines))
        halves = np.split(np.sort(order) if self.cut else order, [self.cut or len(lines) * 4 // 5])
        train, test = (head + b"\n".join(lines[at] for at in np.sort(each)) for each in halves)
        return train, test

    @cached_property
    def tables(self) -> tuple[Table, Table]:
        train, test = (read_file(io.BytesIO(each), FileOptions(), Limits()) for each in self.files)
        return train.table, test.table

    @property
    def fields(self) -> dict[str, Any]:
        return {"target": self.target} | ({"exclude": list(self.exclude)} if self.exclude else {})

    def _parted(self, contents: bytes) -> tuple[bytes, list[bytes]]:
        lines = [line for line in contents.splitlines() if line.strip()]
        n_head = lines.index(b"@data") + 1 if self.path.endswith(".arff") else int(self.has_header)
        return b"".join(line + b"\n" for line in lines[:n_head]), lines[n_head:]


def _contents(path: str) -> bytes:
    data = data_path(path).read_bytes()
    return gzip.decompress(data) if path.endswith(".gz") else data


SPLITS = {
    "magic04": Split("dense/magic04.data.gz", "c11"),
    "adult": Split("mixed/adult.data.gz", "c15"),
    "a9a": Split("libsvm/a9a.gz", test="libsvm/a9a.t.gz"),
    "w8a": Split("libsvm/w8a.gz"),
    "ijcnn1": Split("large/ijcnn1.gz"),
    "housing": Split("regression/california_housing.csv.gz", "median_house_value", True),
    "letter": Split("dense/letter.csv.gz", "letter", True, cut=16_000),
    "shuttle": Split("dense/shuttle.csv.gz", "Class", True),
    "mnist_5k": Split("dense/mnist_5k.csv.gz", "c785"),
    "banking77": Split(
        "text/banking77.train.csv.gz", "category", test="text/banking77.test.csv.gz"
    ),
    "20news": Split("text/20news.train.csv.gz", "group", test="text/20news.test.csv.gz"),
    "iris": Split("libsvm/iris.scale"),
    "heart": Split("libsvm/heart_scale"),
    "boston": Split("libsvm/housing_scale"),
    "svmguide3": Split("guide/svmguide3.gz"),
    "penguins": Split("mixed/penguins.csv", "species", True),
    "titanic": Split("mixed/titanic.csv", "Survived", True),
    "credit-g": Split("mixed/credit-g.arff", "class"),
    "wine": Split("mixed/winequality-red.csv", "quality", True),
    "energy": Split("mixed/de_energy_efficiency.csv", "Y1", True, exclude=("Y2",)),
    "cardio": Split("rare/cardio.csv.gz", "anomaly", True),
    "promoters": Split("text/promoters.csv", "promoter", True),
    "svmguide1": Split("guide/svmguide1", test="guide/svmguide1.t"),
    "usps": Split("dense/usps.test.gz", "c1"),
    "sofia": Split("sparse/sofia_demo.train.gz", test="sparse/sofia_demo.test.gz"),
    "abalone": Split("regression/abalone.csv", "c9"),
    "bank": Split("mixed/bank-additional.csv.gz", "y", True),
    "sms": Split("text/sms.tsv.gz", "c1"),
    "mammography": Split("rare/mammography.csv.gz", "c7"),
    "thyroid": Split("rare/thyroid.csv.gz", "anomaly", True),
    "bike": Split("time/bike_hourly.csv.gz", "rentals", True, cut=13_003),
    "beijing": Split("time/beijing_pm25.csv.gz", "pm2.5", True, cut=35_064),
    "golub": Split("wide/golub.csv.gz", "diagnosis", True),
    "alon": Split("wide/alon.csv.gz", "diagnosis", True),
    "tecator": Split("wide/tecator.jsonl", "fat", exclude=("water", "protein")),
    "covtype": Split("large/covtype.csv.gz", "Cover_Type", True),
}
