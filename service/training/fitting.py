"""One fit: preprocessing and solver, learnt from the given examples alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

import solver
from service.models.pipeline import Pipeline
from service.models.schemas import Training
from service.preprocessing.encoder import Encoder, fit_encoder
from service.preprocessing.inputs import InputSchema
from service.preprocessing.scaling import fit_scaler
from service.preprocessing.target import Target
from service.training.kernels import derive_gamma, needs_gamma
from service.training.learners import Learner, SoftClassifier, Svm
from service.training.networks import RbfNetwork
from service.training.plan import Examples, Plan
from solver.arrays import Floats, Ints, Matrix
from solver.theory.mercer import is_semidefinite
from solver.theory.record import record_training
from svmd_core.budget import Budget
from svmd_core.errors import Code, ProblemError
from svmd_core.notices import Notice, WarningCode, notice


@dataclass(frozen=True, eq=False)
class Trained:
    pipeline: Pipeline
    learner: Learner
    """With every default resolved."""
    training: Training
    warnings: list[Notice]


@dataclass(frozen=True, eq=False)
class Prepared:
    """Examples as the solver takes them, with what was learnt from them on the way."""

    plan: Plan
    encoder: Encoder
    target: Target
    """Knows only the classes among these examples."""
    present: Ints
    """Their codes in the plan."""
    x: Matrix
    y: Floats | Ints | None
    weights: Floats

    @cached_property
    def scale_gamma(self) -> float | None:
        return derive_gamma(self.x, self.weights)

    def resolve(self, learner: Svm) -> tuple[Svm, list[Notice]]:
        """The learner with a number for its gamma."""
        if not needs_gamma(learner.kernel):
            return learner, []
        message = "No feature varies between rows, so gamma is 1 and the model is a constant."
        warnings = [] if self.scale_gamma else [notice(WarningCode.CONSTANT_FEATURES, message)]
        kernel = learner.kernel.model_copy(update={"gamma": self.scale_gamma or 1.0})
        return learner.model_copy(update={"kernel": kernel}), warnings

    def build(self, learner: Svm) -> solver.Learner:
        if isinstance(learner, SoftClassifier) and learner.class_weight == "balanced":
            sizes = np.bincount(np.asarray(self.y, np.int64), self.weights)
            return learner.build(tuple((sizes.mean() / sizes).tolist()))
        factors = self.plan.class_factors(learner)
        return learner.build(factors and tuple(factors[code] for code in self.present))


def prepare(plan: Plan, examples: Examples) -> Prepared:
    """A classifier's `examples` need two classes or more."""
    encoder = fit_encoder(plan.schema, examples.x, examples.weights, plan.scale)
    x = encoder.encode_finite(examples.x, plan.schema, examples.rows)
    target, present = plan.target, np.arange(0)
    y: Floats | Ints | None = None
    if target.task == "classification":
        present, y = np.unique(examples.y.astype(np.int64), return_inverse=True)
        target = replace(target, classes=tuple(target.classes[code] for code in present))
    elif target.task == "regression":
        target = _standardised(target, examples) if plan.scale_target else target
        y = target.encode(examples.y)
    return Prepared(plan, encoder, target, present, x, y, examples.weights)


def train(plan: Plan, learner: Learner, budget: Budget, start: Sequence[solver.Machine]) -> Trained:
    """Fit on all of the plan's examples."""
    budget.progress(0.0)
    prepared = prepare(plan, plan.examples)
    if isinstance(learner, RbfNetwork):
        return _train_network(prepared, learner, budget)
    return _train_svm(prepared, learner, budget, start)


def _train_svm(
    prepared: Prepared, learner: Svm, budget: Budget, start: Sequence[solver.Machine]
) -> Trained:
    plan = prepared.plan
    learner, warnings = prepared.resolve(learner)
    built, threads = prepared.build(learner), budget.threads()
    fit = solver.fit(
        built,
        prepared.x,
        prepared.y,
        prepared.weights,
        start=start,
        time_limit=budget.seconds_left(),
        on_progress=budget.progress,
        threads=threads,
        seed=plan.seed,
    )
    if not math.isfinite(fit.report.objective + fit.report.duality_gap + fit.report.kkt_violation):
        raise ProblemError(
            Code.KERNEL_OVERFLOW,
            "The objective overflows; scale the data, or lower C or the weights.",
        )
    warnings += stop_warnings(fit.report.stop)
    if not len(fit.model.support_rows):
        message = "The model has no support vectors, so it predicts a constant."
        warnings.append(notice(WarningCode.NO_SUPPORT_VECTORS, message))
    record = record_training(built, fit.model, prepared.x, prepared.y, prepared.weights, threads)
    if record.eigenvalues is not None and not is_semidefinite(built.kernel, record.eigenvalues):
        message = (
            f"The kernel matrix has the negative eigenvalue {record.eigenvalues[-1]:.4g}, so the "
            "model has no margin and may be only a local optimum; consider the rbf kernel."
        )
        warnings.append(notice(WarningCode.INDEFINITE_KERNEL, message))
    model = replace(fit.model, support_rows=plan.examples.rows[fit.model.support_rows])
    pipeline = Pipeline(plan.schema, prepared.encoder, prepared.target, model, record)
    training = Training.model_validate(fit.report, from_attributes=True)
    return Trained(pipeline, learner, training, warnings)


def _train_network(prepared: Prepared, learner: RbfNetwork, budget: Budget) -> Trained:
    fit = solver.fit_network(
        learner.build(),
        prepared.x,
        prepared.y,
        prepared.weights,
        time_limit=budget.seconds_left(),
        on_progress=budget.progress,
        threads=budget.threads(),
        seed=prepared.plan.seed,
    )
    trained = trained_network(prepared.plan.schema, prepared.encoder, prepared.target, learner, fit)
    if fit.learner.n_centers == 1 and learner.n_centers != 1:
        message = "No feature varies between rows, so the network has one centre and is a constant."
        trained.warnings.append(notice(WarningCode.CONSTANT_FEATURES, message))
    return trained


def trained_network(
    schema: InputSchema,
    encoder: Encoder,
    target: Target,
    learner: RbfNetwork,
    fit: solver.NetworkFit,
) -> Trained:
    training = Training(
        converged=fit.stop == "converged",
        iterations=fit.iterations,
        objective=fit.loss,
        duality_gap=None,
        kkt_violation=None,
        seconds=fit.seconds,
    )
    pipeline = Pipeline(schema, encoder, target, fit.model, fit.record, fit.gram)
    return Trained(pipeline, learner.resolved_as(fit.learner), training, stop_warnings(fit.stop))


def _standardised(target: Target, examples: Examples) -> Target:
    scaler = fit_scaler("standard", examples.y[:, np.newaxis], examples.weights)
    factor = float(scaler.factor[0])
    return replace(target, center=float(scaler.center[0]), spread=1 / factor if factor else 1.0)


def as_service_error(error: solver.SolverError) -> ProblemError:
    return ProblemError(Code(error.code), str(error))


def stop_warnings(stop: solver.Stop) -> list[Notice]:
    if stop == "stalled":
        message = "The solver stalled before converging; scale the features, lower C, or raise tol."
        return [notice(WarningCode.STALLED, message)]
    if stop == "time_limit":
        message = (
            "The solver reached `time_limit` before converging; "
            "raise the limit, scale the features, or lower C or `n_centers`."
        )
        return [notice(WarningCode.TIME_LIMIT, message)]
    return []
