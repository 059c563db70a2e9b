"""Wide tables: scores with selection and PCA, and the time of a fit beside scikit-learn's."""

import json
import os
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import solver
from benchmarks.arguments import parser_for, require_data
from benchmarks.tasks import raw_table
from benchmarks.timing import medians_in_turns
from solver.arrays import Floats
from solver.blas import serial_blas
from svmd_core.budget import Budget
from svmd_core.limits import Limits
from svmd_core.selection.request import TrainingRequest
from svmd_core.selection.results import CvResult
from svmd_core.tables.table import Column, Table
from svmd_core.versions.training import CheckedRequest, check_request, score, train

_RUNS, _REPEATS = 15, 10
_LINEAR = {"type": "c_svc", "kernel": {"type": "linear"}}
_TOP_50, _RFE_50 = {"select": {"k": 50}}, {"select": {"k": 50, "method": "rfe"}}
_SVR_GRID = {"C": [1, 10, 100, 1000], "gamma": [0.001, 0.004, 0.016, 0.064], "epsilon": [0.01, 0.1]}


def _table(x: Floats, y: Floats) -> Table:
    columns = (Column(f"x{at}", "number", values) for at, values in enumerate(x.T.copy()))
    return Table(len(y), (*columns, Column("y", "number", y)))


def _genes(name: str) -> tuple[Floats, Floats]:
    x, labels = raw_table(f"wide/{name}.csv.gz", -1, header=True)
    return x, np.unique(labels, return_inverse=True)[1].astype(np.float64)


def _tecator() -> Table:
    lines = Path(os.environ["SVMD_DATA_DIR"], "wide/tecator.jsonl").read_text().splitlines()
    rows = list(map(json.loads, lines))
    return _table(*(np.array([row[field] for row in rows], float) for field in ("spectrum", "fat")))


def _checked(table: Table, **request: Any) -> CheckedRequest:
    return check_request(
        TrainingRequest.model_validate({"target": "y", **request}), table, Limits()
    )


def _scored(table: Table, **request: Any) -> CvResult:
    return score(_checked(table, **request), Budget())[0]


def genes() -> None:
    """A linear SVM's accuracy, over ten shuffles into five folds."""
    print("| Data | All columns | Best 50 by F score | Best 50 by elimination |")
    print("|---|--:|--:|--:|")
    (x, y), seeds = _genes("golub"), range(_REPEATS)
    tables = {
        "golub": [_table(x, y)] * _REPEATS,
        "golub, shuffled labels": [
            _table(x, np.random.default_rng(s).permutation(y)) for s in seeds
        ],
        "alon": [_table(*_genes("alon"))] * _REPEATS,
    }
    for name, by_seed in tables.items():
        means = (
            statistics.fmean(
                _scored(table, learner=_LINEAR, preprocess=steps, cv={}, seed=seed).best.mean or 0
                for seed, table in enumerate(by_seed)
            )
            for steps in ({}, _TOP_50, _RFE_50)
        )
        print(f"| {name} | {' | '.join(f'{mean:.3f}' for mean in means)} |", flush=True)


def spectra() -> None:
    """tecator's fat by ε-SVR, tuned within each of five outer folds; means over three shuffles."""
    print("| Preprocessing | Search | Best candidate's RMSE | Nested RMSE |")
    print("|---|---|--:|--:|")
    table, whitened = _tecator(), {"pca": {"components": 15, "whiten": True}}
    for name, steps, searched, grid in (
        ("Standardised", {}, "C, gamma, epsilon", _SVR_GRID),
        ("15 whitened components", whitened, '`"auto"`', "auto"),
        ("15 whitened components", whitened, "C, gamma, epsilon", _SVR_GRID),
        (
            "Whitened components",
            whitened,
            "Those, and 5, 10, 15 or 20 components",
            _SVR_GRID | {"pca.components": [5, 10, 15, 20]},
        ),
    ):
        cv = {"grid": grid, "outer_folds": 5}
        results = [_scored(table, preprocess=steps, cv=cv, seed=seed) for seed in range(3)]
        best = statistics.fmean(result.best.mean or 0 for result in results)
        mean = statistics.fmean(result.nested.mean for result in results if result.nested)
        print(f"| {name} | {searched} | {best:.2f} | {mean:.2f} |", flush=True)


def speed() -> None:
    """From golub's rows in memory to a fitted linear SVM. Both sides fill gaps and standardise."""
    x, y = _genes("golub")
    table, sizes, costs = _table(x, y), [10, 50, 200, 1000], [0.01, 0.1, 1]
    one_thread = Budget(threads=lambda: 1)

    def ours(steps: dict[str, Any], **request: Any) -> Callable[[], object]:
        return lambda: train(
            _checked(table, learner=_LINEAR, preprocess=steps, **request), one_thread
        )

    def theirs(*steps: Any) -> Any:
        imputer = SimpleImputer(strategy="median")
        return make_pipeline(imputer, StandardScaler(), *steps, SVC(kernel="linear"))

    # Its rounds are of equal size, so it is given as many of them as ours takes.
    elimination = RFE(SVC(kernel="linear"), n_features_to_select=50, step=222)
    jobs = {
        "Best 50 by F score": (ours(_TOP_50), theirs(SelectKBest(k=50))),
        "Best 50 by elimination": (ours(_RFE_50), theirs(elimination)),
        "15 whitened components": (
            ours({"pca": {"components": 15, "whiten": True}}),
            theirs(PCA(15, whiten=True)),
        ),
        "4 values of k × 3 of C, 5 folds": (
            ours({}, cv={"grid": {"select.k": sizes, "C": costs}}),
            GridSearchCV(theirs(SelectKBest()), {"selectkbest__k": sizes, "svc__C": costs}),
        ),
    }
    print("| Steps | svmd, ms | scikit-learn, ms | Ratio | scikit-learn with no imputer, ms |")
    print("|---|--:|--:|--:|--:|")
    for name, (fit, peer) in jobs.items():
        prefix = "estimator__" if isinstance(peer, GridSearchCV) else ""
        bare = clone(peer).set_params(**{f"{prefix}simpleimputer": "passthrough"})
        with serial_blas():
            own, full, least = _medians(fit, partial(peer.fit, x, y), partial(bare.fit, x, y))
        print(f"| {name} | {own:.0f} | {full:.0f} | {full / own:.1f}× | {least:.0f} |", flush=True)


def _medians(*jobs: Callable[[], object]) -> list[float]:
    """CPU milliseconds for each job."""
    medians = medians_in_turns(*jobs, turns=_RUNS, patience=5, clock=time.process_time)
    return [1e3 * seconds for seconds in medians]


PARTS = {"genes": genes, "spectra": spectra, "speed": speed}


def main(argv: list[str]) -> None:
    parser = parser_for("wide", __doc__, PARTS)
    names = parser.parse_args(argv).names
    require_data(parser)
    solver.warm_up()
    for name in names or PARTS:
        PARTS[name]()
        print()
