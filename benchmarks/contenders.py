"""One solver on one task, measured in a process of its own.

Each solver is imported only in its process, so that peak memory is its own.
"""

import multiprocessing
import re
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Test = tuple[Any, NDArray[Any]]

TOL = 1e-3
PREDICTED_ROWS = 5000
_RUNS, _PATIENCE = 5, 5.0
"""A time is the median of up to five runs; no further run starts after five seconds."""


@dataclass(frozen=True)
class Setting:
    C: float
    gamma: float | None
    """None for the linear kernel."""
    regression: bool = False
    probability: bool = False


@dataclass(frozen=True)
class Measurement:
    train_seconds: float
    predict_seconds: float
    peak_mb: float
    objective: float | None
    score: float
    """Accuracy or R², on the predicted rows: the test rows, or else a sample of training rows."""
    converged: bool


class _Svmd:
    def __init__(self, setting: Setting) -> None:
        import solver

        solver.warm_up()
        kernel = solver.Gaussian(setting.gamma) if setting.gamma else solver.Linear()
        self._solver = solver
        self._learner: solver.Learner = (
            solver.EpsilonSVR(kernel=kernel, C=setting.C, tol=TOL)
            if setting.regression
            else solver.CSVC(kernel=kernel, C=setting.C, tol=TOL, probability=setting.probability)
        )

    def fit(self, x: Any, y: NDArray[Any]) -> None:
        found = self._solver.fit(self._learner, x, y)
        self._predictor = self._solver.Predictor(found.model, self._solver.available_cpus())
        self._report, self.converged = found.report, found.report.converged

    def predict(self, x: Any) -> NDArray[Any]:
        return self._predictor.predict(self._predictor.decision(x))

    def objective(self, y: NDArray[Any]) -> float | None:
        return self._report.objective


class _Estimator:
    """A solver behind scikit-learn's interface."""

    def __init__(self, name: str, setting: Setting) -> None:
        self._setting = setting
        if name == "boosting":
            from sklearn.ensemble import HistGradientBoostingClassifier

            self._estimator = HistGradientBoostingClassifier(random_state=0)
            return
        if name == "intelex":
            from sklearnex import svm
        elif name == "svmd.sklearn":
            from svmd import sklearn as svm  # type: ignore[no-redef, unused-ignore]
        else:
            from sklearn import svm  # type: ignore[no-redef, unused-ignore]
        options: dict[str, Any] = {"C": setting.C, "tol": TOL}
        options |= {"gamma": setting.gamma} if setting.gamma else {"kernel": "linear"}
        options |= {"probability": True} if setting.probability else {}
        self._estimator = (svm.SVR if setting.regression else svm.SVC)(cache_size=2000, **options)

    def fit(self, x: Any, y: NDArray[Any]) -> None:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            self._estimator.fit(x, y)
        self.converged = not any("Convergence" in each.category.__name__ for each in caught)

    def predict(self, x: Any) -> NDArray[Any]:
        return np.asarray(self._estimator.predict(x))

    def objective(self, y: NDArray[Any]) -> float | None:
        """The dual's value, summed over machines."""
        fitted = self._estimator
        if not hasattr(fitted, "dual_coef_"):
            return None
        coefficients, vectors = _dense(fitted.dual_coef_), _dense(fitted.support_vectors_)
        targets = y[fitted.support_]
        if self._setting.regression:
            beta = coefficients[0]
            gain = beta @ targets - fitted.epsilon * np.abs(beta).sum()
            return float(gain - self._w_squared(vectors, beta) / 2)
        total = 0.0
        for a, b in combinations(range(y.max() + 1), 2):
            beta = coefficients[b - 1] * (targets == a) + coefficients[a] * (targets == b)
            total += np.abs(beta).sum() - self._w_squared(vectors[beta != 0], beta[beta != 0]) / 2
        return total

    def _w_squared(self, vectors: NDArray[Any], beta: NDArray[Any]) -> float:
        from sklearn.metrics.pairwise import rbf_kernel

        if self._setting.gamma is None:
            return float(np.square(beta @ vectors).sum())
        parts = np.array_split(np.arange(len(beta)), len(beta) // 1000 + 1)
        gamma = self._setting.gamma
        return float(sum(beta[p] @ rbf_kernel(vectors[p], vectors, gamma) @ beta for p in parts))


def _dense(x: Any) -> NDArray[Any]:
    return np.asarray(x.toarray() if hasattr(x, "toarray") else x)


def median_seconds(work: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < _RUNS and sum(times) < _PATIENCE:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def _measure(
    name: str, setting: Setting, x: Any, y: NDArray[Any], test: Test | None, checkout: Path | None
) -> Measurement:
    if checkout:
        assert "solver" not in sys.modules
        sys.path.insert(0, str(checkout.resolve()))
    contender = _Svmd(setting) if name == "svmd" else _Estimator(name, setting)
    sample = np.random.default_rng(0).permutation(len(y))[:PREDICTED_ROWS]
    queries, expected = test or (x[sample], y[sample])
    few = expected[:500]
    contender.fit(
        queries[:500], few if setting.regression else np.unique(few, return_inverse=True)[1]
    )
    contender.predict(queries[:500])

    train_seconds = median_seconds(lambda: contender.fit(x, y))
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    predict_seconds = median_seconds(lambda: contender.predict(queries))
    predicted = contender.predict(queries)
    if setting.regression:
        score = 1 - np.square(predicted - expected).mean() / expected.var()
    else:
        score = (predicted == expected).mean()
    return Measurement(
        train_seconds,
        predict_seconds,
        int(peak) / 1024,
        contender.objective(y),
        float(score),
        contender.converged,
    )


def measure(
    name: str,
    setting: Setting,
    x: Any,
    y: NDArray[Any],
    test: Test | None = None,
    checkout: Path | None = None,
) -> Measurement:
    """`checkout` is the source of another version of svmd, to measure in place of this one."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measure, name, setting, x, y, test, checkout).result()
