"""RBF networks beside the SVM on magic04, and what diagnostics add to a fit."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

import solver
from benchmarks.arguments import parser_for, require_data
from benchmarks.contenders import PREDICTED_ROWS
from benchmarks.tasks import LINEAR, MAIN, raw_table
from solver.theory.record import record_training
from svmd_core.budget import Budget
from svmd_core.limits import Limits
from svmd_core.pipeline.storage_format import dump_pipeline
from svmd_core.selection.request import TrainingRequest
from svmd_core.tables.table import Column, Table
from svmd_core.versions.training import check_request, train

Result = TypeVar("Result")

_FOLDS, _RUNS = 5, 5
_NETWORK = {"type": "rbf_network", "n_centers": 200}
_LEARNERS: dict[str, object] = {
    "SVM, C = 10, gamma = 0.1": {"C": 10, "kernel": {"gamma": 0.1}},
    "200 centres": _NETWORK,
    "200 centres, delta rule": _NETWORK | {"fit": "delta_rule"},
    "200 centres, normalised": _NETWORK | {"normalized": True},
    "200 centres, learnt": _NETWORK | {"learn_centers": True, "learn_widths": True},
}


def compare() -> None:
    """Accuracy on held-out rows and the stored size, as means over five folds; times as medians."""
    x, labels = raw_table("dense/magic04.data.gz", -1, header=False)
    classes, y = np.unique(labels, return_inverse=True)
    fold_of = np.random.default_rng(0).permutation(len(y)) % _FOLDS
    columns = [Column(f"c{k}", "number", values) for k, values in enumerate(x.T)]
    table = Table(
        len(y), (*columns, Column("class", "category", y.astype(float), tuple(classes.tolist())))
    )

    print(f"| Model | Accuracy | Vectors | Stored, kB | Train, s | Predict {PREDICTED_ROWS}, ms |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, learner in _LEARNERS.items():
        sizes, times = [], []
        for is_training in (fold_of != fold for fold in range(_FOLDS)):
            request = TrainingRequest.model_validate({"target": "class", "learner": learner})
            checked = check_request(request, table.take(np.flatnonzero(is_training)), Limits())
            version = train(checked, Budget())
            pipeline, report = version.pipeline, version.content.training
            assert report is not None
            inputs = pipeline.encoder.read(table)
            right = pipeline.predict(pipeline.decision(inputs)) == y
            rows = pipeline.encoder.encode(inputs)[:PREDICTED_ROWS]
            predicting, _ = _timed(partial(pipeline.model.decision, rows))
            stored = len(dump_pipeline(pipeline)) / 1e3
            sizes.append((right[~is_training].mean(), version.content.n_support, stored))
            times.append((report.seconds, predicting * 1e3))
        row = "| {} | {:.4f} | {:.0f} | {:.0f} | {:.2f} | {:.1f} |"
        print(row.format(name, *np.mean(sizes, axis=0), *np.median(times, axis=0)), flush=True)


def diagnostics() -> None:
    """The training record beside the fit, and the work left to a version's first request."""
    threads = solver.available_cpus()
    print("| Task | Fit, ms | Record, ms | Share | First request, ms |")
    print("|---|--:|--:|--:|--:|")
    for name, task in (MAIN | {"a9a-linear": LINEAR["a9a-linear"]}).items():
        x, y = task.load()
        gamma = task.setting.gamma
        kernel = solver.Gaussian(gamma) if gamma else solver.Linear()
        kind = solver.EpsilonSVR if task.setting.regression else solver.CSVC
        learner = kind(kernel=kernel, C=task.setting.C)
        runs = []
        for _ in range(_RUNS):
            fitting, found = _timed(partial(solver.fit, learner, x, y))
            arguments = (learner, found.model, x, y, np.ones(len(y)), threads)
            recording, record = _timed(partial(record_training, *arguments))
            asking, _ = _timed(partial(getattr, solver.Geometry(found.model, record), "w_norms"))
            runs.append((fitting, recording, asking))
        fit, record_ms, first = (1e3 * statistics.median(each) for each in zip(*runs, strict=True))
        print(f"| {name} | {fit:.0f} | {record_ms:.1f} | {record_ms / fit:.1%} | {first:.0f} |")


def _timed(work: Callable[[], Result]) -> tuple[float, Result]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


PARTS = {"compare": compare, "diagnostics": diagnostics}


def main(argv: list[str]) -> None:
    parser = parser_for("networks", __doc__, PARTS)
    names = parser.parse_args(argv).names
    require_data(parser)
    solver.warm_up()
    for name in names or PARTS:
        PARTS[name]()
        print()
