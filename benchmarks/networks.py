"""RBF networks beside the SVM on magic04, and what diagnostics add to a fit."""

import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

import solver
from benchmarks.arguments import parser_for, require_data
from benchmarks.contenders import PREDICTED_ROWS
from benchmarks.tasks import MAIN, SPECIAL, raw_table
from service.models.pipeline import Pipeline
from service.models.storage_format import dump_pipeline
from service.preprocessing.encoder import fit_encoder
from service.preprocessing.inputs import Feature, InputSchema
from service.preprocessing.target import Target
from solver.theory.record import record_training

Result = TypeVar("Result")

_FOLDS, _RUNS = 5, 5
_NETWORK = solver.Network(task="classification", n_centers=200)
_LEARNERS: dict[str, solver.CSVC | solver.Network] = {
    "SVM, C = 10, gamma = 0.1": solver.CSVC(kernel=solver.Gaussian(0.1), C=10),
    "200 centres": _NETWORK,
    "200 centres, delta rule": replace(_NETWORK, fit="delta_rule"),
    "200 centres, normalised": replace(_NETWORK, normalized=True),
    "200 centres, learnt": replace(_NETWORK, learn_centers=True, learn_widths=True),
}


def compare() -> None:
    """Accuracy on held-out rows and the stored size, as means over five folds; times as medians."""
    x, labels = raw_table("dense/magic04.data.gz", -1, header=False)
    classes, y = np.unique(labels, return_inverse=True)
    fold_of = np.random.default_rng(0).permutation(len(y)) % _FOLDS
    features = tuple(Feature(name=f"c{k}", type="number") for k in range(x.shape[1]))
    schema = InputSchema(features, sparse=False, other_columns=frozenset())
    target = Target("classification", "class", tuple(classes.tolist()), positive=1)

    print(f"| Model | Accuracy | Vectors | Stored, kB | Train, s | Predict {PREDICTED_ROWS}, ms |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, learner in _LEARNERS.items():
        sizes, times = [], []
        for train in (fold_of != fold for fold in range(_FOLDS)):
            weights = np.ones(train.sum())
            encoder = fit_encoder(schema, x[train], weights, "standard")
            rows = encoder.encode(x)
            if isinstance(learner, solver.Network):
                seconds, fit = _timed(partial(solver.fit_network, learner, rows[train], y[train]))
                model, record, gram = fit.model, fit.record, fit.gram
            else:
                seconds, found = _timed(partial(solver.fit, learner, rows[train], y[train]))
                model, gram = found.model, None
                record = record_training(learner, model, rows[train], y[train], weights)
            pipeline = Pipeline(schema, encoder, target, model, record, gram)
            accuracy = np.mean(pipeline.predict(pipeline.decision(x[~train])) == y[~train])
            predicting, _ = _timed(partial(pipeline.predictor.decision, rows[:PREDICTED_ROWS]))
            sizes.append((accuracy, len(model.support_rows), len(dump_pipeline(pipeline)) / 1e3))
            times.append((seconds, predicting * 1e3))
        row = "| {} | {:.4f} | {:.0f} | {:.0f} | {:.2f} | {:.1f} |"
        print(row.format(name, *np.mean(sizes, axis=0), *np.median(times, axis=0)), flush=True)


def diagnostics() -> None:
    """The training record beside the fit, and the work left to a version's first request."""
    threads = solver.available_cpus()
    print("| Task | Fit, ms | Record, ms | Share | First request, ms |")
    print("|---|--:|--:|--:|--:|")
    for name, task in (MAIN | {"a9a-linear": SPECIAL["a9a-linear"]}).items():
        x, y = task.load()
        kernel = solver.Gaussian(task.setting.gamma) if task.setting.gamma else solver.Linear()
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
