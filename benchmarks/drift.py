"""How often drift is reported where there is none, and found where there is; beside Evidently."""

import json
import os
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from benchmarks.arguments import parser_for, require_data
from svmd_core.budget import Budget
from svmd_core.inspection.drift import measure_drift
from svmd_core.limits import Limits
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.readers.options import FileOptions
from svmd_core.readers.reading import read_file
from svmd_core.selection.request import TrainingRequest
from svmd_core.tables.table import Table
from svmd_core.versions.training import check_request, train

Judge: TypeAlias = Callable[[Pipeline, Table, Table], list[str]]
"""From a model, its training rows and other rows to the names of all that drifted."""

_PEER = Path(__file__).parents[1] / ".venv-evidently/bin/python"
_FEW, _SHIFTED, _MANY = 200, 1000, 100_000


@dataclass(frozen=True)
class _Case:
    file: str
    target: str | int
    n_train: int
    request: dict[str, Any] = field(default_factory=dict)


CASES = {
    "covtype": _Case("large/covtype.csv.gz", -1, 2000),
    "adult": _Case("mixed/adult.data.gz", -1, 2000),
    "housing": _Case("regression/california_housing.csv.gz", "median_house_value", 1000),
    "magic04": _Case("dense/magic04.data.gz", -1, 150),
    "overfitted": _Case(
        "dense/magic04.data.gz", -1, 1000, {"learner": {"C": 100, "kernel": {"gamma": 30}}}
    ),
    "penguins": _Case("mixed/penguins.csv", "species", 144, {"cv": {}}),
    "bikes": _Case(
        "time/bike_hourly.csv.gz", -1, 1000, {"preprocess": {"encode": {"time": "calendar"}}}
    ),
    "sms": _Case("text/sms.tsv.gz", 0, 1000),
    "a9a": _Case("libsvm/a9a.gz", "label", 1000),
    "mnist": _Case("dense/mnist_5k.csv.gz", -1, 500, {"learner": {"kernel": {"type": "linear"}}}),
}
_FOR_EVIDENTLY = ("covtype", "adult", "housing", "magic04", "penguins")


def read_case(name: str) -> tuple[Table, TrainingRequest]:
    case = CASES[name]
    with Path(os.environ["SVMD_DATA_DIR"], case.file).open("rb") as file:
        table = read_file(file, FileOptions(), Limits()).table
    target = case.target if isinstance(case.target, str) else table.columns[case.target].name
    return table, TrainingRequest.model_validate(case.request | {"target": target})


def _svmd(pipeline: Pipeline, reference: Table, rows: Table) -> list[str]:
    report = measure_drift(pipeline, rows)
    names = [feature.name for feature in report.features if feature.drifted]
    return names + ["(predictions)"] * report.predictions.drifted


@contextmanager
def _evidently() -> Iterator[Judge]:
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [_PEER, "-P", Path(__file__).with_name("evidently_peer.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"DO_NOT_TRACK": "1"},
        ) as peer,
    ):

        def judge(pipeline: Pipeline, *tables: Table) -> list[str]:
            assert peer.stdin and peer.stdout
            features = pipeline.schema.features
            paths = [f"{folder}/{name}.parquet" for name in ("reference", "current")]
            for table, path in zip(tables, paths, strict=True):
                columns = (feature.column_in(table) for feature in features)
                cells = {c.name: c.values if c.type == "number" else c.cells() for c in columns}
                pl.DataFrame(cells).write_parquet(path)
            texts = [feature.name for feature in features if feature.encoder == "text"]
            print(json.dumps([*paths, texts]), file=peer.stdin, flush=True)
            return list(json.loads(peer.stdout.readline()))

        yield judge


def _measure(name: str, judges: dict[str, Judge], n_runs: int) -> None:
    """Each run draws new training rows and trains again, since the reference is a sample too."""
    case, limits, tally = CASES[name], Limits(), Counter[tuple[str, str]]()
    table, request = read_case(name)
    n_many = min(_MANY, table.n_rows - case.n_train)
    for seed in range(n_runs):
        rng = np.random.default_rng(seed)
        first, rest = np.split(rng.permutation(table.n_rows), [case.n_train])
        reference = table.take(np.sort(first))
        pipeline = train(check_request(request, reference, limits), Budget()).pipeline
        few, many, some = (table.take(np.sort(rest[:n])) for n in (_FEW, n_many, _SHIFTED))
        shifted = _shifted(pipeline, reference, some, rng) if some.n_rows == _SHIFTED else None
        for tool, judge in judges.items():
            tally[tool, "few"] += bool(judge(pipeline, reference, few))
            tally[tool, "many"] += n_many > _FEW and bool(judge(pipeline, reference, many))
            if shifted:
                found = set(judge(pipeline, reference, shifted[1])) - {"(predictions)"}
                tally[tool, "named"] += shifted[0] in found
                tally[tool, "others"] += bool(found - {shifted[0]})
    for tool in judges:
        of_many = f"{tally[tool, 'many']} ({n_many:,})" if n_many > _FEW else ""
        of_shift = [tally[tool, key] if shifted else "" for key in ("named", "others")]
        cells = name, len(pipeline.schema.features), case.n_train, tool, tally[tool, "few"], of_many
        print("|", " | ".join(map(str, [*cells, *of_shift])), "|", flush=True)


def _shifted(
    pipeline: Pipeline, reference: Table, rows: Table, rng: np.random.Generator
) -> tuple[str, Table] | None:
    """A random number column that varies, moved up or down by half its deviation in training."""
    numbers = (c for c in reference.columns if c.type == "number" and len(c.distinct) > 1)
    candidates = [column for column in numbers if column.name in pipeline.schema.positions]
    if not candidates:
        return None
    chosen = candidates[rng.integers(len(candidates))]
    step = rng.choice([-0.5, 0.5]) * np.nanstd(chosen.values)
    moved = (c.holding(c.values + step) if c.name == chosen.name else c for c in rows.columns)
    return chosen.name, replace(rows, columns=tuple(moved))


def main(arguments: list[str]) -> None:
    parser = parser_for("drift", __doc__, CASES)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--evidently", action="store_true", help="after `scripts/peers evidently`")
    options = parser.parse_args(arguments)
    require_data(parser)
    if options.evidently and not _PEER.exists():
        parser.error("run `scripts/peers evidently` first")
    print(f"Of {options.runs} runs:\n")
    print(
        f"| Data | Features | Training rows | Tool | Any alarm, {_FEW} rows | Any alarm, many rows "
        "| Shifted column named | Another named too |"
    )
    print("|---|--:|--:|---|--:|--:|--:|--:|")
    with _evidently() if options.evidently else nullcontext() as peer:
        for name in options.names or (_FOR_EVIDENTLY if peer else CASES):
            _measure(name, {"svmd": _svmd} | ({"Evidently": peer} if peer else {}), options.runs)
