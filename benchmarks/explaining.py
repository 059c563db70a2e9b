"""Exact Shapley values on magic04, beside shap's KernelExplainer with the same reference row."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

import solver
from benchmarks.arguments import parser_for, require_data
from benchmarks.tasks import raw_table
from solver.arrays import Floats
from solver.blas import serial_blas
from svmd_core.budget import Budget
from svmd_core.limits import Limits
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.prediction import Question, predict_rows
from svmd_core.selection.request import TrainingRequest
from svmd_core.tables.table import Column, Table
from svmd_core.versions.training import check_request, train

Result = TypeVar("Result")

_C, _GAMMA = 10, 0.1
_ROWS, _ROWS_FOR_SKLEARN, _RUNS = 200, 10, 3


def compare() -> None:
    """svmd's time runs from a request's rows to its reply's lists. shap is given scaled arrays."""
    import shap
    from sklearn.svm import SVC

    pipeline, x, y, rows = _trained({"C": _C, "kernel": {"gamma": _GAMMA}})
    seconds, reply = _least_time(partial(_explain, pipeline, rows))
    ours, per_row = np.array(reply["contributions"])[:, 0], seconds / len(rows)
    print(f"{pipeline.model.vectors.shape[0]} support vectors, {x.shape[1]} features\n")
    print("| Method | ms per row | svmd is faster by | Largest difference |")
    print("|---|--:|--:|--:|")
    print(f"| svmd | {1e3 * per_row:.3f} | | |", flush=True)

    def scaled(numbers: Floats) -> Any:
        return pipeline.encoder.encode(pipeline.encoder.read_numbers(numbers))

    reference = scaled(np.array([list(reply["reference"].values())]))
    svc = SVC(C=_C, gamma=_GAMMA).fit(scaled(x), y)
    for name, f, n_rows in (
        ("scikit-learn's SVC", svc.decision_function, _ROWS_FOR_SKLEARN),
        ("svmd's predictor", lambda z: pipeline.model.decision(z)[:, 0], _ROWS),
    ):
        # shap tries all 1,022 subsets. Without its default lasso it is exact, and quicker.
        explainer = shap.KernelExplainer(f, reference)
        work = partial(explainer.shap_values, scaled(rows[:n_rows]), l1_reg=False, silent=True)
        seconds, theirs = _least_time(work)
        each, gap = seconds / n_rows, np.abs(theirs - ours[:n_rows]).max()
        cells = f"{1e3 * each:.1f} | {each / per_row:.0f}× | {gap:.0e}"
        print(f"| KernelExplainer on {name} | {cells} |", flush=True)


def sampling() -> None:
    """The error of sampled values for a cubic kernel, against 10,000 permutations."""
    pipeline, _, _, rows = _trained({"kernel": {"type": "poly"}})
    rows = rows[:20]
    patient = Limits(max_explain_seconds=3600)
    truth = np.array(_explain(pipeline, rows, patient, permutations=10_000)["contributions"])
    print("| Permutations | ms per row | Mean error, as a share of the mean contribution's size |")
    print("|--:|--:|--:|")
    for count in (16, 128, 1024):
        seconds, reply = _least_time(partial(_explain, pipeline, rows, permutations=count))
        error = np.abs(reply["contributions"] - truth).mean() / np.abs(truth).mean()
        print(f"| {count} | {1e3 * seconds / len(rows):.1f} | {error:.1%} |", flush=True)


def _trained(learner: dict[str, Any]) -> tuple[Pipeline, Floats, Floats, Floats]:
    """The model, its training rows and their classes, and some other rows."""
    x, labels = raw_table("dense/magic04.data.gz", -1, header=False)
    y = np.unique(labels, return_inverse=True)[1].astype(np.float64)
    others, training = np.split(np.random.default_rng(0).permutation(len(y)), [len(y) // 5])
    columns = [Column(f"c{k}", "number", values) for k, values in enumerate(x.T)]
    table = Table(len(y), (*columns, Column("class", "number", y))).take(training)
    request = TrainingRequest.model_validate({"target": "class", "learner": learner})
    version = train(check_request(request, table, Limits()), Budget())
    return version.pipeline, x[training], y[training], x[others[:_ROWS]]


def _explain(
    pipeline: Pipeline, rows: Floats, limits: Limits | None = None, **options: int
) -> dict[str, Any]:
    question = Question(outputs=["contributions"], options=options)
    return predict_rows(pipeline, rows.tolist(), None, question, limits or Limits()).to_json()


def _least_time(work: Callable[[], Result]) -> tuple[float, Result]:
    """CPU seconds, with BLAS on one thread so that no idle thread's spinning counts."""
    times = []
    for _ in range(_RUNS):
        with serial_blas():
            started = time.process_time()
            result = work()
            times.append(time.process_time() - started)
    return min(times), result


PARTS = {"compare": compare, "sampling": sampling}


def main(argv: list[str]) -> None:
    parser = parser_for("explaining", __doc__, PARTS)
    names = parser.parse_args(argv).names
    require_data(parser)
    solver.warm_up()
    for name in names or PARTS:
        PARTS[name]()
        print()
