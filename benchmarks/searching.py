"""Grid search, the automatic search and warm starts, as wall time through a started server."""

import statistics
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GridSearchCV, PredefinedSplit, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from benchmarks import servers, tasks
from benchmarks.arguments import parser_for, require_data
from benchmarks.contenders import median_seconds
from svmd import Client
from svmd.results import Dataset

_MINMAX: dict[str, Any] = {"target": "y", "preprocess": {"scale": "minmax"}}
_GUIDE = {"svc__C": 2.0 ** np.arange(-5, 16, 2), "svc__gamma": 2.0 ** np.arange(-15, 4, 2)}


@dataclass(frozen=True)
class _Rows:
    x: NDArray[Any]
    y: NDArray[Any]

    def __getitem__(self, rows: slice | NDArray[Any]) -> "_Rows":
        return _Rows(self.x[rows], self.y[rows])

    def upload(self, client: Client, extends: str | None = None, **more: NDArray[Any]) -> Dataset:
        columns = {f"x{k}": column for k, column in enumerate(self.x.T)} | {"y": self.y} | more
        rows = list(zip(*(column.tolist() for column in columns.values()), strict=True))
        return client.datasets.create(rows, columns=list(columns), extends=extends)


def _splits() -> dict[str, tuple[_Rows, _Rows]]:
    """Training and test rows."""
    letter = _Rows(*tasks.raw_table("dense/letter.csv.gz", 0, header=True))
    abalone = _Rows(*tasks.raw_table("regression/abalone.csv", -1, header=False))
    splits = {}
    for name, train, width in (("svmguide1", "svmguide1", 4), ("svmguide3", "svmguide3.gz", 22)):
        files = (tasks.libsvm(f"guide/{file}", width) for file in (train, f"{name}.t"))
        first, second = (_Rows(x.toarray(), y) for x, y in files)
        splits[name] = (first, second)
    return splits | {
        "letter": (letter[:5000], letter[16000:]),
        "abalone": (abalone[:3133], abalone[3133:]),
    }


def main(argv: list[str]) -> None:
    parser = parser_for("searching", __doc__, PARTS)
    parts = parser.parse_args(argv).names
    require_data(parser)
    splits = _splits()
    with _server() as client:
        for name, part in PARTS.items():
            if name in parts or not parts:
                part(client, splits)
                print()


@contextmanager
def _server() -> Iterator[Client]:
    """With the default settings, and both workers warm."""
    with (
        tempfile.TemporaryDirectory() as folder,
        servers.svmd(Path(folder), workers=2) as server,
        Client(str(server.client.base_url)) as client,
    ):
        few = client.datasets.create([{"x": k, "y": k % 2} for k in range(20)])
        for job in [client.jobs.crossval(few, target="y") for _ in range(20)]:
            client.jobs.wait(job)
        yield client


def _grid(client: Client, splits: dict[str, tuple[_Rows, _Rows]]) -> None:
    print("| Data | svmd, s | GridSearchCV, s | Ratio | Agree | Same ties | Best | Its best |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    ratios = [_compare_grids(client, name, splits[name][0]) for name in splits if name != "abalone"]
    print(f"\ngeometric mean {statistics.geometric_mean(ratios):.1f}×")


def _compare_grids(client: Client, name: str, train: _Rows) -> float:
    fold_of = np.empty(len(train.y), int)
    for k, (_, test) in enumerate(
        StratifiedKFold(5, shuffle=True, random_state=0).split(train.x, train.y)
    ):
        fold_of[test] = k
    dataset, cv = train.upload(client, fold=fold_of), {"fold_column": "fold", "grid": "guide"}
    results = []
    ours = median_seconds(lambda: results.append(client.crossval(dataset, cv=cv, **_MINMAX)))

    pipeline = make_pipeline(MinMaxScaler((-1, 1)), SVC(cache_size=2000))
    options = {"cv": PredefinedSplit(fold_of), "n_jobs": 2, "refit": False}
    GridSearchCV(pipeline, {"svc__C": [1]}, **options).fit(train.x, train.y)  # Starts its workers.
    peer = GridSearchCV(pipeline, _GUIDE, **options)
    theirs = median_seconds(lambda: peer.fit(train.x, train.y))

    means = np.array([candidate.mean for candidate in results[-1].candidates])
    as_timed = np.abs(means - peer.cv_results_["mean_test_score"]) <= 0.005
    best_as_timed = peer.best_score_
    if len(set(train.y)) > 2:
        # By default a tied vote goes to the first class. Breaking it as svmd does is slower, so
        # that run is not the timed one.
        peer.set_params(estimator__svc__break_ties=True).fit(train.x, train.y)
    same_ties = np.abs(means - peer.cv_results_["mean_test_score"]) <= 0.005
    print(
        f"| {name} | {ours:.2f} | {theirs:.1f} | {theirs / ours:.1f}× | {as_timed.mean():.1%} "
        f"| {same_ties.mean():.1%} | {results[-1].best.mean:.4f} | {best_as_timed:.4f} |",
        flush=True,
    )
    return theirs / ours


def _auto(client: Client, splits: dict[str, tuple[_Rows, _Rows]]) -> None:
    print("| Data | Held-out score | `guide` | `auto` | `guide`, s | `auto`, s | Share |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for name, (train, test) in splits.items():
        metric = "r2" if name == "abalone" else "accuracy"
        learner = {"type": "epsilon_svr" if name == "abalone" else "c_svc"}
        dataset, held_out = train.upload(client), test.upload(client)
        seconds, scores = [], []
        for grid in ("guide", "auto"):
            spec: dict[str, Any] = _MINMAX | {
                "model": name,
                "learner": learner,
                "cv": {"grid": grid},
            }
            seconds.append(median_seconds(partial(client.train, dataset, **spec)))
            scores.append(client.models.evaluate(name, held_out).metrics[metric])
        print(
            f"| {name} | {metric} | {scores[0]:.4f} | {scores[1]:.4f} | {seconds[0]:.2f} "
            f"| {seconds[1]:.2f} | {seconds[1] / seconds[0]:.2f} |",
            flush=True,
        )


def _warm(client: Client, _: dict[str, tuple[_Rows, _Rows]]) -> None:
    rows = _Rows(*tasks.raw_table("dense/magic04.data.gz", -1, header=False))
    rows = rows[np.random.default_rng(0).permutation(len(rows.y))]
    n_old = round(len(rows.y) / 1.05)
    old = rows[:n_old].upload(client)
    new = rows[n_old:].upload(client, extends=old.id)
    spec: dict[str, Any] = {"target": "y", "learner": {"C": 10, "kernel": {"gamma": 0.1}}}
    first = client.train(old, model="magic", **spec).version
    runs = [
        [
            client.train(new, model="magic", warm_start=start, **spec).training
            for start in (None, first)
        ]
        for _ in range(21)
    ]
    print("| Start | Solver time, s | Objective |")
    print("|---|--:|--:|")
    seconds = []
    for label, fits in zip(("cold", "warm"), zip(*runs, strict=True), strict=True):
        seconds.append(statistics.median(fit.seconds for fit in fits))
        print(f"| {label} | {seconds[-1]:.3f} | {fits[0].objective:.8g} |")
    print(f"\nwarm is {seconds[0] / seconds[1]:.2f}× as fast")


PARTS = {"grid": _grid, "auto": _auto, "warm": _warm}
