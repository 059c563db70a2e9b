"""Permutation importance: how much worse a version scores when one feature is shuffled."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np
from pydantic import Field

from solver.arrays import Floats, Ints, Matrix, csr_array
from svmd_core.budget import Budget
from svmd_core.encoding.table_encoder import Inputs
from svmd_core.errors import Code, ProblemError, numbering_rows
from svmd_core.inspection.evaluation import Truth, read_truth
from svmd_core.learners.options import Seed
from svmd_core.limits import Limits
from svmd_core.notices import Notice
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.schemas import Body, Omitted, Reply
from svmd_core.selection.judging import metric_for
from svmd_core.selection.metrics.interface import Metric
from svmd_core.selection.metrics.registry import METRICS, MetricName
from svmd_core.tables.table import Table


class ImportanceOptions(Body):
    metric: Omitted[MetricName] = Field(
        default=None, description="By default the one by which `/evaluate` gives its verdict."
    )
    repeats: int = Field(default=5, ge=1, le=100, description="Shuffles of each feature.")
    max_rows: Omitted[int] = Field(
        default=None, ge=2, le=2**53, description="Score only so many rows, chosen at random."
    )
    seed: Seed = 0


class FeatureImportance(Reply):
    name: str
    mean: float = Field(description="By how much the score got worse, over the repeats.")
    std: float


class Importance(Reply):
    metric: MetricName
    score: float = Field(description="With nothing shuffled.")
    n_rows: int
    repeats: int
    features: list[FeatureImportance] = Field(description="The most important first.")


@dataclass(frozen=True, eq=False)
class ImportancePlan:
    pipeline: Pipeline
    options: ImportanceOptions
    metric: Metric
    rows: Ints
    """The dataset's rows that are scored."""
    inputs: Inputs
    truth: Truth
    warnings: list[Notice]

    def score(self, decision: Floats) -> float:
        outcome = self.truth.beside(self.pipeline, decision, self.pipeline.predict(decision))
        return self.metric.of(self.truth.target, outcome)


def plan_importance(
    pipeline: Pipeline, table: Table, options: ImportanceOptions, limits: Limits
) -> ImportancePlan:
    table = pipeline.schema.match_names(table)
    truth, warnings = read_truth(pipeline.target, table, limits)
    if truth is None or len(rows := np.flatnonzero(~np.isnan(truth.values))) < 2:
        raise ProblemError(
            Code.INVALID_TARGET,
            "Importance is a loss of score, so it needs at least two rows with the version's own "
            "labels; add them, or ask /predict for `contributions`.",
            column=pipeline.target.name,
        )
    if len(rows) > (options.max_rows or len(rows)):
        chosen = np.random.default_rng(options.seed).choice(rows, options.max_rows, replace=False)
        rows = np.sort(chosen)
    n_numbers = len(rows) * max(pipeline.dense_width, pipeline.model.n_outputs)
    if n_numbers > limits.max_dense_cells:
        raise ProblemError(
            Code.LIMIT_EXCEEDED,
            f"Scoring {len(rows)} rows takes {n_numbers} cells and the limit is "
            f"{limits.max_dense_cells}; lower `max_rows`, or raise SVMD_MAX_DENSE_CELLS.",
        )
    inputs, truth = pipeline.encoder.read_later(table, rows), truth.take(rows)
    metric = _metric(options.metric, pipeline, truth)
    return ImportancePlan(
        pipeline, options, metric, rows, inputs, truth, inputs.warnings + warnings
    )


def _metric(name: str | None, pipeline: Pipeline, truth: Truth) -> Metric:
    target = truth.target
    metric = METRICS[name] if name else metric_for(target, truth.values)
    is_positive = truth.values == target.positive
    if not metric.suits(target):
        suited = (each.name for each in METRICS.values() if each.ranks and each.suits(target))
        fault = f"does not suit this target; use one of {', '.join(suited)}"
    elif metric.reads == "probability" and not pipeline.model.calibrated:
        fault = "needs a version trained with `learner.probability`; use another"
    elif metric.needs_both_classes and (is_positive.all() or not is_positive.any()):
        fault = "needs rows of both classes; use another, or other rows"
    else:
        return metric
    raise ProblemError(Code.INVALID_REQUEST, f"`metric` {metric.name} {fault}.")


def measure_importance(plan: ImportancePlan, budget: Budget) -> Importance:
    """Every feature gets the same shuffles, so that their differences carry less noise."""
    pipeline, repeats, names = plan.pipeline, plan.options.repeats, plan.pipeline.schema.names
    rng = np.random.default_rng(plan.options.seed)
    shuffles = [rng.permutation(len(plan.rows)) for _ in range(repeats)]
    with numbering_rows(plan.rows):
        x, decision = pipeline.encoder.encode(plan.inputs), pipeline.decision(plan.inputs)
    score, losses = plan.score(decision), np.zeros((len(names), repeats))
    shuffling = budget.stretch(0, 1, "Shuffling each feature")
    for feature, start, block in _blocks(pipeline, x):
        for repeat, shuffle in enumerate(shuffles):
            shuffling.progress((feature + repeat / repeats) / len(names))
            changed, rows = _shuffled(x, start, block, shuffle)
            if len(changed):
                disturbed = decision.copy()
                with numbering_rows(plan.rows[changed]):
                    disturbed[changed] = pipeline.model.decision(pipeline.transforms.apply(rows))
                gain = plan.score(disturbed) - score
                losses[feature, repeat] = gain if plan.metric.minimised else 0.0 - gain
    means, deviations = losses.mean(axis=1), losses.std(axis=1)
    features = [
        FeatureImportance(name=names[at], mean=means[at], std=deviations[at])
        for at in np.argsort(-means, kind="stable")
    ]
    return Importance(
        metric=plan.metric.name,
        score=score,
        n_rows=len(plan.rows),
        repeats=repeats,
        features=features,
    )


def _blocks(pipeline: Pipeline, x: Matrix) -> Iterator[tuple[int, int, Matrix]]:
    """Each feature that the model can depend on, with the start of its encoded columns and them.

    An encoder treats each row alone, so shuffling these is the same as shuffling the feature.
    """
    features, transforms = pipeline.encoder.column_features, pipeline.transforms
    used = features
    if transforms.kept is not None and transforms.is_affine:
        used = features[transforms.kept]
    by_column = x if isinstance(x, np.ndarray) else x.tocsc()
    for feature in np.unique(used[used < len(pipeline.schema.features)]).tolist():
        start, stop = np.searchsorted(features, [feature, feature + 1]).tolist()
        block = by_column[:, start:stop]
        if isinstance(block, np.ndarray):
            yield feature, start, block
        elif block.nnz:
            yield feature, start, csr_array(block)


def _shuffled(x: Matrix, start: int, block: Matrix, shuffle: Ints) -> tuple[Ints, Matrix]:
    """The rows that the shuffle changes, and what they become. Others need no new prediction."""
    moved = block[shuffle]
    changed = np.flatnonzero(cast(Matrix, moved != block).sum(axis=1))
    rows, stop = x[changed], start + block.shape[1]
    if isinstance(rows, np.ndarray):
        rows[:, start:stop] = np.asarray(moved[changed])
        return changed, rows
    rows.data[(rows.indices >= start) & (rows.indices < stop)] = 0
    new = csr_array(moved[changed])
    return changed, rows + csr_array((new.data, new.indices + start, new.indptr), rows.shape)
