"""One fit: the encoders and the model, learnt from the given examples alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

import solver
from solver.arrays import Floats, Ints
from svmd_core.budget import Budget
from svmd_core.encoding.scaling import fit_scaler
from svmd_core.encoding.table_encoder import TableEncoder
from svmd_core.learners.analysis import DescribedLearner
from svmd_core.learners.data import TrainingData
from svmd_core.learners.learner import Learner
from svmd_core.learners.model import Fit
from svmd_core.learners.outcomes import Training
from svmd_core.notices import Notice
from svmd_core.pipeline.examples import Examples
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.plan import TrainingPlan
from svmd_core.pipeline.target import Target


@dataclass(frozen=True, eq=False)
class TrainedPipeline:
    pipeline: Pipeline
    learner: DescribedLearner
    """With every default resolved."""
    training: Training
    warnings: list[Notice]

    @classmethod
    def of(cls, encoder: TableEncoder, target: Target, fit: Fit, examples: Examples) -> Self:
        pipeline = Pipeline(encoder, target, fit.model.renumbered(examples.rows))
        return cls(pipeline, fit.learner, fit.training, fit.warnings)


@dataclass(frozen=True, eq=False)
class EncodedExamples:
    """Examples as a learner takes them, with what was learnt from them on the way."""

    data: TrainingData
    encoder: TableEncoder
    target: Target
    """Knows only the classes among these examples."""
    class_codes: Ints
    """The code that each of those classes has in the plan."""


def encode_examples(plan: TrainingPlan, examples: Examples) -> EncodedExamples:
    """A classifier's `examples` need two classes or more."""
    encoder = plan.encoder.fit(examples.inputs, examples.weights, plan.scale)
    target, codes = plan.target, np.arange(0)
    y: Floats | Ints | None = None
    if target.task == "classification":
        codes, y = np.unique(examples.y.astype(np.int64), return_inverse=True)
        target = replace(target, classes=tuple(target.classes[code] for code in codes))
    elif target.task == "regression":
        target = _standardised(target, examples) if plan.scale_target else target
        y = target.encode(examples.y)
    x = examples.encoded_by(encoder)
    data = TrainingData(x, y, examples.weights, plan.seed, target.classes, plan.labels)
    return EncodedExamples(data, encoder, target, codes)


def fit_pipeline(
    plan: TrainingPlan, learner: Learner, budget: Budget, start: Sequence[solver.Machine] = ()
) -> TrainedPipeline:
    """Fit on all of the plan's examples."""
    budget.progress(0.0)
    encoded = encode_examples(plan, plan.examples)
    fit = learner.train(encoded.data, budget, start)
    return TrainedPipeline.of(encoded.encoder, encoded.target, fit, plan.examples)


def _standardised(target: Target, examples: Examples) -> Target:
    scaler = fit_scaler("standard", examples.y[:, np.newaxis], examples.weights)
    factor = float(scaler.factor[0])
    return replace(target, center=float(scaler.center[0]), spread=1 / factor if factor else 1.0)
