"""One fit: preprocessing and solver, learnt from the given examples alone."""

import math
from dataclasses import dataclass, replace

import numpy as np

import solver
from service.errors import Code, ServiceError
from service.models.pipeline import Pipeline, require_finite
from service.notices import Notice, WarningCode, notice
from service.preprocessing.encoder import fit_encoder
from service.preprocessing.scaling import fit_scaler
from service.preprocessing.target import Target
from service.training.budget import Budget
from service.training.kernels import LinearKernel
from service.training.learners import ClassFactors, Learner, SoftClassifier
from service.training.plan import Examples, Plan
from solver.arrays import Floats, Ints, Matrix


@dataclass(frozen=True, eq=False)
class Trained:
    pipeline: Pipeline
    learner: Learner
    """With every default resolved."""
    report: solver.Report
    warnings: list[Notice]


def train(plan: Plan, examples: Examples, budget: Budget) -> Trained:
    """A classifier's `examples` need two classes or more; its pipeline knows only those."""
    budget.progress(0.0)
    encoder = fit_encoder(plan.schema, examples.x, examples.weights, plan.scale)
    x = encoder.encode(examples.x)
    require_finite(x, plan.schema, encoder, examples.rows)
    learner, warnings = _resolve_gamma(plan.learner, x, examples.weights)

    target, class_weight = plan.target, None
    y: Floats | Ints | None = None
    if target.task == "classification":
        present, y = np.unique(examples.y.astype(np.int64), return_inverse=True)
        target = replace(target, classes=tuple(target.classes[code] for code in present))
        sizes = np.bincount(y, examples.weights).astype(np.float64)
        class_weight = _class_factors(plan, present, sizes)
    elif target.task == "regression":
        target = _standardised(target, examples) if plan.scale_target else target
        y = examples.y / target.spread - target.center / target.spread

    fit = solver.fit(
        learner.build(class_weight),
        x,
        y,
        examples.weights,
        time_limit=budget.seconds_left(),
        on_progress=budget.progress,
        threads=budget.threads(),
        seed=plan.seed,
    )
    if not math.isfinite(fit.report.objective + fit.report.duality_gap + fit.report.kkt_violation):
        raise ServiceError(
            Code.KERNEL_OVERFLOW,
            "The objective overflows; scale the data, or lower C or the weights.",
        )
    model = replace(fit.model, support_rows=examples.rows[fit.model.support_rows])
    pipeline = Pipeline(plan.schema, encoder, target, model)
    return Trained(pipeline, learner, fit.report, warnings + _fit_warnings(fit))


def _resolve_gamma(learner: Learner, x: Matrix, weights: Floats) -> tuple[Learner, list[Notice]]:
    if isinstance(learner.kernel, LinearKernel) or learner.kernel.gamma != "scale":
        return learner, []
    with np.errstate(all="ignore"):
        gamma = solver.scale_gamma(x, weights)
    warnings = []
    if gamma is None:
        gamma = 1.0
        message = "No feature varies between rows, so gamma is 1 and the model is a constant."
        warnings.append(notice(WarningCode.CONSTANT_FEATURES, message))
    if not 0 < gamma < math.inf:
        raise ServiceError(
            Code.KERNEL_OVERFLOW,
            "The features are too large or too small to derive gamma; set `preprocess.scale`.",
        )
    kernel = learner.kernel.model_copy(update={"gamma": gamma})
    return learner.model_copy(update={"kernel": kernel}), warnings


def _class_factors(plan: Plan, present: Ints, sizes: Floats) -> ClassFactors:
    if isinstance(plan.learner, SoftClassifier) and plan.learner.class_weight == "balanced":
        return tuple((sizes.mean() / sizes).tolist())
    return plan.class_weight and tuple(plan.class_weight[code] for code in present)


def _standardised(target: Target, examples: Examples) -> Target:
    scaler = fit_scaler("standard", examples.y[:, np.newaxis], examples.weights)
    factor = float(scaler.factor[0])
    return replace(target, center=float(scaler.center[0]), spread=1 / factor if factor else 1.0)


def _fit_warnings(fit: solver.Fit) -> list[Notice]:
    warnings = []
    if fit.report.stop == "stalled":
        message = "The solver stalled before converging; scale the features, lower C, or raise tol."
        warnings.append(notice(WarningCode.STALLED, message))
    elif fit.report.stop == "time_limit":
        message = (
            "The solver reached `time_limit` before converging; "
            "raise the limit, scale the features, or lower C."
        )
        warnings.append(notice(WarningCode.TIME_LIMIT, message))
    if not len(fit.model.support_rows):
        message = "The model has no support vectors, so it predicts a constant."
        warnings.append(notice(WarningCode.NO_SUPPORT_VECTORS, message))
    return warnings
