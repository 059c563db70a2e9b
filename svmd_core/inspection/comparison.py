"""Scoring two versions on the same rows, and saying whether one is better by more than luck."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, TypeAlias

import numpy as np
from pydantic import Field

from svmd_core.errors import Code, ProblemError, listed, quoted
from svmd_core.inspection.evaluation import answer_table
from svmd_core.limits import Limits
from svmd_core.notices import Notice, notice
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.schemas import Label, Omitted, Reply, one_of
from svmd_core.selection.judging import metric_for
from svmd_core.selection.metrics.classification import OUTLIER_SHARE
from svmd_core.selection.metrics.interface import Metric, has_two_classes
from svmd_core.selection.metrics.outcome import ScoredRows
from svmd_core.selection.metrics.registry import METRICS
from svmd_core.selection.metrics.regression import MAE
from svmd_core.selection.paired import PairedDifference, paired_difference
from svmd_core.tables.labels import LabelIndex
from svmd_core.tables.table import LIBSVM_LABEL, Table

_COMPARABLE = {name: metric for name, metric in METRICS.items() if metric is not OUTLIER_SHARE}
ComparedMetric: TypeAlias = Annotated[str, one_of(_COMPARABLE)]
_Pair: TypeAlias = Annotated[list[float], Field(min_length=2, max_length=2)]


class Compared(Reply):
    versions: list[int]
    n_rows: int = Field(description="Rows scored.")
    metric: ComparedMetric
    positive: Omitted[Label] = Field(default=None, description="If the metric speaks of one class.")
    scores: _Pair = Field(description="In the order of `versions`.")
    difference: float = Field(description="The second score less the first.")
    interval: _Pair = Field(description="A paired 95% confidence interval of `difference`.")
    disagreement: float = Field(
        description="The share of rows with different answers; for a regression, the mean "
        "distance between the answers, in the target's units."
    )
    better: int | None = Field(description="Null if the interval includes 0.")
    warnings: list[Notice]


@dataclass(frozen=True, eq=False)
class Contender:
    version: int
    pipeline: Pipeline


def compare(
    first: Contender, second: Contender, table: Table, metric_name: str | None, limits: Limits
) -> Compared:
    """Each version answers as it does when served, with its own threshold."""
    contenders = _on_one_target(first, second, table)
    (a, of_first), (b, of_second) = (_scored(each, table, limits) for each in contenders)
    if a.target.task == "one_class" and (a.outcome.truth != b.outcome.truth).any():
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"Versions {first.version} and {second.version} take different labels for the "
            "anomalies, so their scores do not compare; evaluate each.",
        )
    b = _with_positive_of(a, b)
    metric = METRICS[metric_name] if metric_name else metric_for(a.target, a.outcome.truth)
    found = _difference(metric, a, b)
    low, high = found.interval
    lower, higher = (first, second) if found.difference > 0 else (second, first)
    better = lower if metric.minimised else higher
    shared = [warning for warning in of_first if warning in of_second]
    return Compared(
        versions=[first.version, second.version],
        n_rows=len(a.outcome.truth),
        metric=metric.name,
        positive=a.target.positive_label if metric.suits is has_two_classes else None,
        scores=list(found.scores),
        difference=found.difference,
        interval=[low, high],
        disagreement=_disagreement(a, b),
        better=None if low <= 0 <= high else better.version,
        warnings=[*shared, *_own(first, of_first, shared), *_own(second, of_second, shared)],
    )


def _on_one_target(first: Contender, second: Contender, table: Table) -> Sequence[Contender]:
    a, b = first.pipeline.target, second.pipeline.target
    both = f"Versions {first.version} and {second.version}"
    if a.task != b.task:
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"{both} have different tasks ({a.task} and {b.task}), so no metric compares them; "
            "evaluate each.",
        )
    if a.name == b.name:
        return first, second
    # An imported model may not know what its target was called, and then takes the other's word.
    unnamed = {None} | ({LIBSVM_LABEL} - set(table.names))
    known = [target for target in (a, b) if target.name not in unnamed] or [a]
    if len(known) > 1:
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"{both} predict different targets ({quoted(a.name)} and {quoted(b.name)}), so their "
            "scores do not compare; evaluate each.",
        )

    def renamed(each: Contender) -> Contender:
        # A one-class target is nothing but the column's name and how its labels are read.
        own = each.pipeline.target
        target = known[0] if own.task == "one_class" else replace(own, name=known[0].name)
        # Otherwise the target would be warned of as a column that training never saw.
        schema = each.pipeline.schema
        schema = replace(schema, other_columns=schema.other_columns | {target.name or LIBSVM_LABEL})
        encoder = replace(each.pipeline.encoder, schema=schema)
        return replace(each, pipeline=replace(each.pipeline, encoder=encoder, target=target))

    return renamed(first), renamed(second)


def _scored(each: Contender, table: Table, limits: Limits) -> tuple[ScoredRows, list[Notice]]:
    answered = answer_table(each.pipeline, table, None, limits)
    if answered.scored is None:
        target = each.pipeline.target
        column = "a target column" if target.name is None else f"the column {quoted(target.name)}"
        raise ProblemError(
            Code.INVALID_TARGET,
            f"Version {each.version} cannot be scored without {column} that tells anomalies from "
            f"normal rows, as {listed(target.scored_classes)}; train and compare with one.",
            column=target.name,
        )
    return answered.scored, answered.warnings


def _codes_in(rows: ScoredRows, other: ScoredRows) -> list[int | None]:
    """The code that `rows` has for each of the other's classes."""
    if rows.target.task == "one_class":
        return [0, 1]
    return list(map(LabelIndex(rows.target.classes).find, other.target.classes))


def _have_same_classes(a: ScoredRows, b: ScoredRows) -> bool:
    return len(a.target.classes) == len(b.target.classes) and None not in _codes_in(a, b)


def _with_positive_of(a: ScoredRows, b: ScoredRows) -> ScoredRows:
    """Otherwise the two values of F1 could be those of different classes."""
    if a.target.positive is None or not _have_same_classes(a, b):
        return b
    return replace(b, target=replace(b.target, positive=_codes_in(b, a)[a.target.positive]))


def _difference(metric: Metric, a: ScoredRows, b: ScoredRows) -> PairedDifference:
    same_classes = _have_same_classes(a, b)

    def suits(each: Metric) -> bool:
        needs_same = each.reads == "probability" or each.suits is has_two_classes
        return (same_classes or not needs_same) and all(
            each.suits(rows.target) and (each.reads != "probability" or rows.outcome.forecast)
            for rows in (a, b)
        )

    if not suits(metric):
        usable = ", ".join(name for name, each in _COMPARABLE.items() if suits(each))
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"`metric` {metric.name} does not suit both versions; use one of {usable}.",
        )
    if (found := paired_difference(metric, a, b)) is None:
        rows = "rows of each class" if metric.needs_both_classes else "rows with a target"
        raise ProblemError(
            Code.INVALID_TARGET,
            f"The dataset has too few {rows} to compare by {metric.name}; add more.",
            column=a.target.name,
        )
    return found


def _disagreement(a: ScoredRows, b: ScoredRows) -> float:
    if a.target.task == "regression":
        return MAE.of(a.target, replace(b.outcome, truth=a.outcome.predicted))
    codes = np.array([-1 if code is None else code for code in _codes_in(a, b)])
    return float(np.mean(a.outcome.predicted != codes[b.outcome.predicted.astype(np.int64)]))


def _own(each: Contender, warnings: list[Notice], shared: list[Notice]) -> list[Notice]:
    prefix = f"Version {each.version}: "
    return [notice(w.code, prefix + w.message) for w in warnings if w not in shared]
