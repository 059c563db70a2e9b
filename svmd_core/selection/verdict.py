"""Whether a model is better than guessing, by more than luck would explain."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
from pydantic import Field
from scipy.special import stdtrit

from solver.arrays import Ints
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.pipeline.target import Target
from svmd_core.schemas import Reply
from svmd_core.selection.metrics.classification import MCC
from svmd_core.selection.metrics.interface import Metric
from svmd_core.selection.metrics.outcome import Outcome, ScoredRows
from svmd_core.selection.metrics.registry import MetricName

VerdictCode: TypeAlias = Literal["better_than_baseline", "unclear", "no_better_than_baseline"]

N_BLOCKS = 20
_FALSE_PRAISE = 0.025
"""How often a model with no skill may be called better."""
_LEAST_GAIN = 0.01
"""As a share of the baseline's error. Many rows make even a useless gain certain."""
_TOO_MANY_FLAGS = 3
_TITLES = {
    "f1": "F1",
    "f1_macro": "macro F1",
    "r2": "R²",
    "roc_auc": "ROC AUC",
    "brier": "Brier score",
} | {name: name.upper() for name in ("rmse", "mae", "mcc")}


class Verdict(Reply):
    code: VerdictCode
    message: str
    metric: MetricName = Field(description="What the model was judged by.")
    score: float
    baseline: float = Field(description="The score of guessing.")

    def warnings(self) -> list[Notice]:
        if self.code != "no_better_than_baseline":
            return []
        return [notice(WarningCode.NO_BETTER_THAN_BASELINE, self.message)]


@dataclass(frozen=True)
class Evidence:
    metric: Metric
    score: float
    baseline: float
    standard_error: float = 0.0
    """Of the score's lead over the baseline."""
    n_blocks: int = N_BLOCKS
    """The independent blocks of rows behind `standard_error`."""
    n_candidates: int = 1
    """The score is the best of so many, and so partly luck."""
    doubt: str | None = None
    """Why even a clear lead would prove nothing."""

    @property
    def lead(self) -> float:
        return self.baseline - self.score if self.metric.minimised else self.score - self.baseline

    @property
    def margin(self) -> float:
        """The lead that luck could give: a one-sided t test, with Bonferroni's correction."""
        level = 1 - _FALSE_PRAISE / self.n_candidates
        return float(stdtrit(max(1, self.n_blocks - 1), level)) * self.standard_error


@dataclass(frozen=True, eq=False)
class Comparison:
    """A model's answers and a guess's, for the same rows."""

    target: Target
    model: Outcome
    guess: Outcome
    blocks: Ints
    """Each row's block. Rows that depend on each other share one."""

    def judge(self, evidence: Evidence) -> Verdict:
        """Add what the rows say about luck to the `evidence`, and give the verdict."""
        metric = evidence.metric
        if self.target.classes and np.ptp(self.model.truth) == 0:
            message = (
                "All the scored rows have one class, so the model cannot be compared with "
                "guessing; score it on rows of several."
            )
            return _verdict("unclear", message, evidence)
        error = max(evidence.standard_error, self._standard_error(metric))
        evidence = replace(evidence, standard_error=error, n_blocks=len(np.unique(self.blocks)))
        if metric.reads == "label" and metric is not MCC and not evidence.doubt:
            # Blind answers can beat the majority: on F1, or where the majority differs by fold.
            related = MCC.of(self.target, self.model)
            if related <= replace(evidence, standard_error=self._standard_error(MCC)).margin:
                doubt = "its answers are not clearly related to the true classes"
                evidence = replace(evidence, doubt=doubt)
        verdict = decide(evidence, self.target.task)
        if remark := self._remark_on_flags():
            return verdict.model_copy(update={"message": f"{verdict.message} {remark}"})
        return verdict

    def _standard_error(self, metric: Metric) -> float:
        """Of the lead, by the jackknife: from the leads without each block in turn."""
        leads, blocks = [], np.unique(self.blocks)
        if len(blocks) < 2:
            return math.inf
        for block in blocks:
            rest = np.flatnonzero(self.blocks != block)
            ours, theirs = (
                metric.score(ScoredRows(self.target, each.take(rest)))
                for each in (self.model, self.guess)
            )
            if ours is None or theirs is None:
                return math.inf
            leads.append(float(ours) - float(theirs))
        return spread(leads) * math.sqrt(len(leads) - 1)

    def _remark_on_flags(self) -> str | None:
        """A one-class model can rank rows well and still flag far too many."""
        flagged, actual = np.mean(self.model.predicted == 0), np.mean(self.model.truth == 0)
        if self.target.task != "one_class" or flagged <= _TOO_MANY_FLAGS * actual:
            return None
        return (
            f"It flags {flagged:.1%} of the rows, while {actual:.1%} are anomalies; "
            "to flag fewer, train with a `threshold` or a lower `nu`."
        )


def decide(evidence: Evidence, task: str) -> Verdict:
    metric = evidence.metric
    title = _TITLES.get(metric.name, metric.name.replace("_", " "))
    score, baseline = _distinctly(evidence.score, evidence.baseline)
    figures = f"{title} {score}, against {baseline} for {_guess(metric, task)}"
    room = abs(evidence.baseline - (0 if metric.minimised else 1))
    if evidence.lead <= 1e-9 * room:
        remedy = {
            "classification": "tune it, weight a rare class, or add columns that tell more",
            "regression": "scale the features, tune it, or add columns that tell more",
            "one_class": "check which label is the anomaly, or train a classifier on the labels",
        }[task]
        message = f"The model is no better than guessing: {figures}; {remedy}."
        return _verdict("no_better_than_baseline", message, evidence)
    doubt = evidence.doubt
    if evidence.lead < _LEAST_GAIN * room:
        doubt = "the difference is too small to matter"
    elif not evidence.lead > evidence.margin:
        doubt = "a difference of that size could be luck"
    if doubt:
        message = f"The model is not clearly better than guessing: {figures}, and {doubt}."
        return _verdict("unclear", message, evidence)
    message = f"The model is better than guessing: {figures}."
    return _verdict("better_than_baseline", message, evidence)


def standard_error_of_mean(values: Sequence[float]) -> float:
    return spread(values) / math.sqrt(len(values) - 1) if len(values) > 1 else 0.0


def spread(values: Sequence[float]) -> float:
    """The standard deviation, also of values whose squares overflow."""
    unit = max(map(abs, values)) or 1.0
    return unit * float(np.std(np.divide(values, unit))) if math.isfinite(unit) else math.inf


def random_blocks(n_rows: int) -> Ints:
    return np.random.default_rng(0).permutation(n_rows) % N_BLOCKS


def _guess(metric: Metric, task: str) -> str:
    if metric.reads == "decision":
        return "ranking the rows at random"
    if metric.reads == "probability":
        return "always giving the classes' shares"
    return f"always answering the {'mean' if task == 'regression' else 'commonest class'}"


def _distinctly(first: float, second: float) -> tuple[str, str]:
    """Both numbers with three digits, or with as many as six if it takes that to differ."""
    digits = next((n for n in range(3, 7) if f"{first:.{n}g}" != f"{second:.{n}g}"), 3)

    def text(value: float) -> str:
        return f"{value:,.0f}" if 10**digits <= abs(value) < 1e12 else f"{value:.{digits}g}"

    return text(first), text(second)


def _verdict(code: VerdictCode, message: str, evidence: Evidence) -> Verdict:
    return Verdict(
        code=code,
        message=message,
        metric=evidence.metric.name,
        score=evidence.score,
        baseline=evidence.baseline,
    )
