"""One fit: the preprocessing and the model, learnt from the given examples alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np

import solver
from solver.arrays import Floats, Ints
from svmd_core.budget import Budget
from svmd_core.encoding.ranges import Ranges
from svmd_core.encoding.scaling import fit_scaler
from svmd_core.encoding.table_encoder import TableEncoder
from svmd_core.errors import numbering_rows
from svmd_core.learners.analysis import DescribedLearner
from svmd_core.learners.data import TrainingData
from svmd_core.learners.outcomes import Training
from svmd_core.notices import Notice
from svmd_core.pipeline.examples import Examples
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.plan import TrainingPlan
from svmd_core.pipeline.preprocessing import Preprocessing, Scaling, Stage, column_scale
from svmd_core.pipeline.target import Target
from svmd_core.transforms.chain import Chain
from svmd_core.transforms.interface import Transform


@dataclass(frozen=True, eq=False)
class TrainedPipeline:
    pipeline: Pipeline
    learner: DescribedLearner
    """With every default resolved."""
    training: Training
    warnings: list[Notice]


@dataclass(frozen=True, eq=False)
class EncodedExamples:
    """Examples as a learner takes them, with what was learnt from them on the way."""

    data: TrainingData
    encoder: TableEncoder
    target: Target
    """Knows only the classes among these examples."""
    class_codes: Ints
    """The code that each of those classes has in the plan."""
    transforms: Chain = field(default_factory=Chain)
    warnings: tuple[Notice, ...] = ()


class Preprocessor:
    """Fits several plans' preprocessing to the same examples, which for a classifier need two
    classes or more.

    A plan reuses what it has in common with the one before it. Only that much is kept, so that
    memory does not grow with the grid.
    """

    def __init__(self, examples: Examples, expected: Iterable[Preprocessing]) -> None:
        self._examples, self._expected = examples, list(expected)
        self._scaled: dict[Scaling, EncodedExamples] = {}
        self._fits: dict[tuple[Stage, ...], tuple[Transform[Any], list[Notice]]] = {}
        """By the stages up to and including the fitted one."""

    def encode(self, plan: TrainingPlan, budget: Budget) -> EncodedExamples:
        scale, stages = plan.preprocessing.scale, plan.preprocessing.stages
        if scale not in self._scaled:
            self._scaled.clear()
            self._fits.clear()
            self._scaled[scale] = _encode_columns(plan, self._examples)
        encoded = self._scaled[scale]
        for end in range(1, len(stages) + 1):
            if stages[:end] not in self._fits:
                self._fit(plan, stages[:end], encoded.data, budget)
            step, warnings = self._fits[stages[:end]]
            with numbering_rows(self._examples.rows):
                x = Chain((step,)).apply(encoded.data.x)
            encoded = replace(
                encoded,
                data=replace(encoded.data, x=x),
                transforms=Chain((*encoded.transforms.steps, step)),
                warnings=(*encoded.warnings, *warnings),
            )
        return encoded

    def _fit(
        self, plan: TrainingPlan, stages: tuple[Stage, ...], data: TrainingData, budget: Budget
    ) -> None:
        """Fit the last of `stages`, in every size that is expected after the same earlier ones."""
        before, (kind, _), end = stages[:-1], stages[-1], len(stages)
        alike = (each.stages for each in self._expected if each.scale == plan.preprocessing.scale)
        keys = [key for key in dict.fromkeys(each[:end] for each in alike) if len(key) == end]
        keys = [key for key in keys if key[:-1] == before and key[-1][0] is kind]
        self._fits = {key: fit for key, fit in self._fits.items() if len(key) < end}
        options = [key[-1][1] for key in keys]
        fits = kind.fit_each(options, data, budget.with_share_of_time(1 / 2), plan.limits)
        self._fits.update(zip(keys, fits, strict=True))


def encode_examples(plan: TrainingPlan, examples: Examples, budget: Budget) -> EncodedExamples:
    return Preprocessor(examples, [plan.preprocessing]).encode(plan, budget)


def fit_pipeline(
    plan: TrainingPlan, budget: Budget, start: Sequence[solver.Machine] = ()
) -> TrainedPipeline:
    """Fit on all of the plan's examples."""
    budget.progress(0.0)
    encoded = encode_examples(plan, plan.examples, budget)
    matters = encoded.transforms.passes_size(encoded.encoder.width)
    ranges = cache(partial(Ranges.of, encoded.encoder, plan.examples.inputs, matters))
    fit = plan.learner.train(encoded.data, replace(budget, meanwhile=ranges), start)
    model = fit.model.renumbered(plan.examples.rows)
    pipeline = Pipeline(encoded.encoder, encoded.target, model, encoded.transforms, ranges=ranges())
    return TrainedPipeline(pipeline, fit.learner, fit.training, [*encoded.warnings, *fit.warnings])


def _encode_columns(plan: TrainingPlan, examples: Examples) -> EncodedExamples:
    scale = column_scale(plan.preprocessing.scale)
    encoder = plan.encoder.fit(examples.inputs, examples.weights, scale)
    target, codes = plan.target, np.arange(0)
    y: Floats | Ints | None = None
    if target.task == "classification":
        codes, y = np.unique(examples.y.astype(np.int64), return_inverse=True)
        target = replace(target, classes=tuple(target.classes[code] for code in codes))
    elif target.task == "regression":
        target = _standardised(target, examples) if plan.scale_target else target
        y = target.encode(examples.y)
    x = examples.encoded_by(encoder, Chain())
    data = TrainingData(x, y, examples.weights, plan.seed, target.classes, plan.labels)
    return EncodedExamples(data, encoder, target, codes)


def _standardised(target: Target, examples: Examples) -> Target:
    scaler = fit_scaler("standard", examples.y[:, np.newaxis], examples.weights)
    factor = float(scaler.factor[0])
    return replace(target, center=float(scaler.center[0]), spread=1 / factor if factor else 1.0)
