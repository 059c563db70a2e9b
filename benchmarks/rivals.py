"""What the one call is held against: grids on the plain columns, and scikit-learn's learners."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC, SVR

from benchmarks.splits import Split
from benchmarks.timing import seconds_of
from svmd.results import Version
from svmd_core.budget import Budget
from svmd_core.limits import Limits
from svmd_core.pipeline.fitting import encode_examples
from svmd_core.selection.request import TrainingRequest
from svmd_core.tables.table import Table
from svmd_core.versions.training import check_request, score, train

_SAMPLE_ROWS = 1600
_REFIT_SECONDS = 60
_MOST_BOOSTED_COLUMNS = 10_000
_RESAMPLES = 200


@dataclass(frozen=True)
class Judge:
    """Scores the held-out rows that have a target, with scikit-learn's metrics."""

    metric: str
    table: Table
    truth: NDArray[Any]
    positive: object

    @classmethod
    def of(cls, split: Split, version: Version) -> Self:
        assert version.cv is not None
        metric = "accuracy" if version.cv.metric == "mcc" else version.cv.metric
        column = split.tables[1].find(split.target)
        assert column is not None
        rows = np.flatnonzero(~column.missing)
        truth = np.array(column.take(rows).labels())
        return cls(metric, split.tables[1].take(rows), truth, version.positive)

    def score(self, answers: NDArray[Any], rows: NDArray[Any] | slice = slice(None)) -> float:
        """`answers` are labels, values, or for a rare class how strongly each row suggests it."""
        truth, answers = self.truth[rows], answers[rows]
        if self.metric == "average_precision":
            return float(metrics.average_precision_score(truth == self.positive, answers))
        if self.metric == "rmse":
            return float(metrics.root_mean_squared_error(truth, answers))
        return float(np.mean(truth == answers))

    def standard_error(self, answers: NDArray[Any]) -> float:
        n_rows = len(answers)
        if self.metric == "accuracy":
            # Two more hits and misses keep a perfect score on a few rows from looking certain.
            share = (self.score(answers) * n_rows + 2) / (n_rows + 4)
            return float(np.sqrt(share * (1 - share) / (n_rows + 4)))
        resamples = np.random.default_rng(0).integers(n_rows, size=(_RESAMPLES, n_rows))
        return float(np.std([self.score(answers, rows) for rows in resamples]))

    def answers(self, labels: list[Any], decision: NDArray[Any]) -> NDArray[Any]:
        """`decision` ranks the rows towards the later class."""
        if self.metric != "average_precision":
            return np.array(labels)
        return np.ravel(decision if self.positive == max(self.truth) else -decision)


def grid_score(split: Split, version: Version, judge: Judge, kernel: str) -> float:
    """The grid runs on a sample of a large table, and its winner is fitted on all the rows."""
    assert version.spec is not None
    table, limits = split.tables[0], Limits()
    rows = np.sort(np.random.default_rng(0).permutation(table.n_rows)[:_SAMPLE_ROWS])
    learner = {"type": version.learner["type"], "kernel": {"type": kernel}}
    fields = split.fields | {"positive": version.positive}
    cv = {
        "grid": "guide" if kernel == "rbf" else {"C": [4.0**power for power in range(-4, 4)]},
        "folds": 5 if len(rows) == table.n_rows else 3,
        "metric": judge.metric,
        "time_column": version.spec["cv"].get("time_column"),
    }
    request = TrainingRequest.model_validate(fields | {"learner": learner, "cv": cv})
    best = score(check_request(request, table.take(rows), limits), Budget())[0].best.params
    learner = {**learner, "C": best["C"], "kernel": {"type": kernel, **_without_cost(best)}}
    refit = TrainingRequest.model_validate(
        fields | {"learner": learner, "time_limit": _REFIT_SECONDS}
    )
    pipeline = train(check_request(refit, table, limits), Budget()).pipeline
    decision = pipeline.decision(pipeline.encoder.read(judge.table))
    labels = pipeline.target.labels(pipeline.predict(decision))
    return judge.score(judge.answers(labels, decision))


def _without_cost(params: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if name != "C"}


class Encoded:
    """The rows as the version's own learner saw them."""

    def __init__(self, split: Split, version: Version) -> None:
        assert version.spec is not None
        fields = {k: v for k, v in version.spec.items() if k in TrainingRequest.model_fields}
        plan = check_request(TrainingRequest.model_validate(fields), split.tables[0], Limits()).plan
        self._rows = encode_examples(plan, plan.examples, Budget())
        self._regresses = version.task == "regression"

    def boost(self, judge: Judge) -> tuple[float, float] | None:
        """HistGradientBoosting at its defaults: the held-out score, and the seconds of the fit."""
        rows = self._rows
        if rows.data.x.shape[1] > _MOST_BOOSTED_COLUMNS:
            return None
        kind = HistGradientBoostingRegressor if self._regresses else HistGradientBoostingClassifier
        model, x = kind(random_state=0), _dense(rows.data.x)
        seconds = seconds_of(lambda: model.fit(x, rows.data.y))
        held_out = rows.encoder.encode(rows.encoder.read(judge.table))
        x = _dense(rows.transforms.apply(held_out))
        labels = rows.target.labels(rows.target.decode(model.predict(x).astype(float)))
        decision = np.zeros(0) if self._regresses else model.decision_function(x)
        return judge.score(judge.answers(labels, decision)), seconds

    def seconds_of_one_fit(self) -> float:
        """Of scikit-learn's SVC or SVR at its defaults."""
        x = self._for_libsvm()
        return seconds_of(lambda: (SVR() if self._regresses else SVC()).fit(x, self._rows.data.y))

    def seconds_of_the_guide(self, enough: float) -> tuple[float, bool]:
        """Of GridSearchCV on two cores, and whether it was cut off after `enough` seconds."""
        x, y, seconds = self._for_libsvm(), self._rows.data.y, 0.0
        learner, options = SVR() if self._regresses else SVC(), {"n_jobs": 2, "refit": False}
        GridSearchCV(learner, {"C": [1]}, **options).fit(x, y)  # Starts its workers.
        for cost in 2.0 ** np.arange(-5, 16, 2):
            if seconds > enough:
                return seconds, True
            grid = {"C": [cost], "gamma": 2.0 ** np.arange(-15, 4, 2)}
            seconds += seconds_of(partial(GridSearchCV(learner, grid, **options).fit, x, y))
        return seconds, False

    def _for_libsvm(self) -> Any:
        """Sparse if mostly zeros, which is then the quicker."""
        x = csr_array(self._rows.data.x)
        if x.nnz > 0.3 * x.shape[0] * x.shape[1]:
            return x.toarray()
        return csr_array((x.data, x.indices.astype(np.int32), x.indptr.astype(np.int32)), x.shape)


def _dense(x: Any) -> NDArray[Any]:
    return np.asarray(x if isinstance(x, np.ndarray) else x.toarray())
