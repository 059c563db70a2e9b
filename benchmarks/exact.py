"""The exact solver on many rows, wide rows, the linear kernel and many class pairs."""

import argparse
import gzip
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.svm import LinearSVC

import solver
from benchmarks import large
from benchmarks.arguments import parser_for, require_data
from benchmarks.contenders import TOL, Measurement, Setting, measure
from benchmarks.tasks import LINEAR, MAIN
from benchmarks.timing import medians_in_turns
from solver.arrays import Floats, Matrix
from solver.blas import serial_blas
from solver.threads import Team
from solver.tiles.direct import DirectTiles
from solver.tiles.formulas import formula_of
from solver.tiles.rows import rows_of

FASHION = Setting(C=10, gamma=0.02)
_HEADER = """| Solver | Train, s | Predict, s | Peak, MB | Objective | Accuracy |
|---|--:|--:|--:|--:|--:|"""


def main(argv: list[str]) -> None:
    parser = parser_for("exact", __doc__, PARTS)
    parser.add_argument("--checkout", type=Path, help="an earlier release, for `fashion`")
    parser.add_argument(
        "--fashion",
        type=Path,
        default=Path("/usr/share/datasets/fashion-mnist"),
        help="Fashion-MNIST's folder; by default that of Debian's dataset-fashion-mnist",
    )
    options = parser.parse_args(argv)
    require_data(parser)
    names = options.names or PARTS
    if {"fashion", "tiles"} & set(names) and not options.fashion.is_dir():
        parser.error(f"{options.fashion} is missing: install dataset-fashion-mnist")
    solver.warm_up()
    for name in names:
        PARTS[name](options)
        print(flush=True)


def _print(name: str, run: Measurement) -> Measurement:
    objective = "" if run.objective is None else f"{run.objective:.8g}"
    print(
        f"| {name}{'' if run.converged else ' (unconverged)'} | {run.train_seconds:.1f} "
        f"| {run.predict_seconds:.2f} | {run.peak_mb:.0f} | {objective} | {run.score:.2%} |",
        flush=True,
    )
    return run


def _covtype(_: argparse.Namespace) -> None:
    print(_HEADER)
    split = large.covtype()
    ours, boosting = (
        _print(name, measure(name, large.COVTYPE, split.x, split.y, (split.test_x, split.test_y)))
        for name in ("svmd", "boosting")
    )
    print(f"\nThe fit takes {ours.train_seconds / boosting.train_seconds:.1f}× boosting's time.")


def fashion(folder: Path, part: str) -> tuple[Floats, NDArray[Any]]:
    def read(name: str, header: int) -> NDArray[np.uint8]:
        content = gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header)

    images = read("images-idx3", 16).reshape(-1, 784).astype(np.float64)
    return images / 255, read("labels-idx1", 8).astype(np.int64)


def _fashion(options: argparse.Namespace) -> None:
    print(_HEADER)
    data = (FASHION, *fashion(options.fashion, "train"), fashion(options.fashion, "t10k"))
    ours = _print("svmd", measure("svmd", *data))
    peers = {"intelex": _print("intelex", measure("intelex", *data))}
    if options.checkout:
        peers["the release"] = _print("The release", measure("svmd", *data, options.checkout))
    for name, peer in peers.items():
        print(
            f"\nAgainst {name}: training {peer.train_seconds / ours.train_seconds:.1f}×, "
            f"prediction {peer.predict_seconds / ours.predict_seconds:.1f}×."
        )


def _tiles(options: argparse.Namespace) -> None:
    """Both count two operations per feature and pair of rows, so the exponential counts as lost."""
    print("| One thread | Tiles, GFLOP/s | BLAS's GEMM, GFLOP/s | Share |\n|---|--:|--:|--:|")
    x, rows = fashion(options.fashion, "t10k")[0][:4096], np.arange(4096)
    tiles = DirectTiles(formula_of(solver.Gaussian(0.02)), rows_of(x, sparse=False), Team())
    work = 2e-9 * len(x) * x.size
    for precision in (np.float32, np.float64):
        product = partial(tiles.product, rows, rows, np.ones(len(x)), precision)
        left, right = x.astype(precision), x.astype(precision).T
        with serial_blas():
            multiply = partial(np.matmul, left, right, out=np.empty((len(x), len(x)), precision))
            ours, blas = (work / seconds for seconds in medians_in_turns(product, multiply))
        print(f"| {precision.__name__} | {ours:.0f} | {blas:.0f} | {ours / blas:.0%} |")


def _primal(x: Matrix, y: NDArray[Any], w: Floats, b: Floats) -> float:
    """½‖w‖² + Σ hinge at C = 1, summed over the machines, which are the rows of `w`."""
    positives = np.arange(len(b)) if len(b) > 1 else 1
    margins = np.where(y[:, None] == positives, 1, -1) * (x @ w.T + b)
    return float(np.square(w).sum() / 2 + np.maximum(0, 1 - margins).sum())


def _linear(_: argparse.Namespace) -> None:
    print("| Data | Solver | Train, s | Speed | Primal objective |\n|---|---|--:|--:|--:|")
    learner = solver.CSVC(kernel=solver.Linear(), tol=TOL, multiclass="ovr")
    for name, task in LINEAR.items():
        x, y = task.load()
        peer = LinearSVC(loss="hinge", tol=TOL, max_iter=10**6, random_state=0)
        fit = partial(solver.fit, learner, x, y)
        theirs, ours, serial = medians_in_turns(
            partial(peer.fit, x, y), fit, partial(fit, threads=1)
        )
        model = fit().model
        w = csr_array(model.coefficients() @ model.support_vectors).toarray()
        objective = _primal(x, y, w, np.array([machine.b for machine in model.machines]))
        rows = {
            "LinearSVC": (theirs, _primal(x, y, peer.coef_, peer.intercept_)),
            "svmd": (ours, objective),
            "svmd, one thread": (serial, objective),
        }
        for who, (seconds, primal) in rows.items():
            print(f"| {name} | {who} | {seconds:.3f} | {theirs / seconds:.1f}× | {primal:.3f} |")


def _pairs(_: argparse.Namespace) -> None:
    print("| Data | Pairs | One thread, s | Two, s | Gain |\n|---|--:|--:|--:|--:|")
    for name in ("letter", "mnist_5k", "shuttle"):
        (x, y), setting = MAIN[name].load(), MAIN[name].setting
        assert setting.gamma
        learner = solver.CSVC(kernel=solver.Gaussian(setting.gamma), C=setting.C, tol=TOL)
        one, two = medians_in_turns(
            *(partial(solver.fit, learner, x, y, threads=n) for n in (1, 2))
        )
        n_pairs = y.max() * (y.max() + 1) // 2
        print(f"| {name} | {n_pairs} | {one:.3f} | {two:.3f} | {one / two:.2f}× |")


PARTS = {
    "covtype": _covtype,
    "fashion": _fashion,
    "tiles": _tiles,
    "linear": _linear,
    "pairs": _pairs,
}
