"""The unit of work in a search: some candidates on one fold."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from pydantic import BaseModel, ConfigDict

import solver
from service.crossval.design import Design
from service.crossval.folds import Fold
from service.crossval.grid import into_paths, learner_with
from service.crossval.metrics import Outcome
from service.crossval.schemas import Params
from service.training.fitting import as_service_error, prepare
from service.training.networks import RbfNetwork
from service.training.plan import Plan
from solver.arrays import Floats
from svmd_core.archive import Archive
from svmd_core.budget import Budget
from svmd_core.errors import Code, ProblemError
from svmd_core.notices import Notice

_FORMAT = 1
"""Of a stored result. It is in the part's key, so a release that changes it works afresh."""
_ROW_FITS_PER_PART = 300_000
"""Rows × candidates: enough to repay preparing the fold, and little to lose in a crash."""


class Part(BaseModel):
    model_config = ConfigDict(frozen=True)

    outer: int | None
    fold: int | None
    """None for the outer fold itself."""
    candidates: list[Params]

    @property
    def key(self) -> str:
        return hashlib.sha256(f"{_FORMAT}{self.model_dump_json()}".encode()).hexdigest()


@dataclass(frozen=True, eq=False)
class Answers:
    """One candidate's answers for a fold's held-out rows."""

    predicted: Floats
    decision: Floats
    stop: solver.Stop


Attempt = Answers | ProblemError | None
"""None if time ran out before the candidate's turn."""


@dataclass(frozen=True, eq=False)
class PartResult:
    attempts: list[Attempt]
    warnings: list[Notice]

    def to_bytes(self) -> bytes:
        entries: list[dict[str, str] | None] = []
        arrays = {}
        for position, attempt in enumerate(self.attempts):
            if isinstance(attempt, Answers):
                entries.append({"stop": attempt.stop})
                arrays[str(position)] = np.stack((attempt.predicted, attempt.decision))
            else:
                entries.append(
                    {"code": attempt.code, "detail": attempt.detail} if attempt else None
                )
        warnings = [warning.model_dump() for warning in self.warnings]
        return Archive({"attempts": entries, "warnings": warnings}, arrays).to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "PartResult":
        archive = Archive.from_bytes(data)
        attempts: list[Attempt] = []
        for position, entry in enumerate(archive.manifest["attempts"]):
            if entry and "stop" in entry:
                predicted, decision = archive.arrays[str(position)]
                attempts.append(Answers(predicted, decision, entry["stop"]))
            else:
                attempts.append(entry and ProblemError(Code(entry["code"]), entry["detail"]))
        return cls(attempts, list(map(Notice.model_validate, archive.manifest["warnings"])))


def split_into_parts(
    design: Design, outer: int | None, folds: Sequence[int], candidates: Sequence[Params]
) -> list[Part]:
    paths = into_paths(candidates)
    split = design.folds_within(outer)
    work = math.inf if split.fold_of is None else len(split.rows) * len(candidates)
    n_parts = math.ceil(min(len(paths), work / _ROW_FITS_PER_PART))
    # Dealt in turn, because neighbours in a grid cost about the same.
    shares = [
        [params for path in paths[first::n_parts] for params in path] for first in range(n_parts)
    ]
    return [Part(outer=outer, fold=fold, candidates=share) for fold in folds for share in shares]


def run_part(design: Design, part: Part, budget: Budget) -> PartResult:
    plan = design.plan
    if part.fold is not None:
        fold = design.folds_within(part.outer)[part.fold]
    else:
        assert design.outer is not None and part.outer is not None
        fold = design.outer[part.outer]
    if plan.target.task == "classification" and np.ptp(plan.examples.y[fold.train]) == 0:
        only = guess(plan, fold)
        attempt = Answers(only.predicted, only.decision, "converged")
        return PartResult([attempt] * len(part.candidates), [])
    try:
        return _sweep(plan, fold, part.candidates, budget)
    except ProblemError as error:
        return PartResult([error] * len(part.candidates), [])


def _sweep(plan: Plan, fold: Fold, candidates: list[Params], budget: Budget) -> PartResult:
    prepared = prepare(plan, plan.examples.take(fold.train))
    held_out = None
    if fold.test is not None:
        test = plan.examples.take(fold.test)
        held_out = prepared.encoder.encode_finite(test.x, plan.schema, test.rows)
    learners = [learner_with(plan.learner, params) for params in candidates]
    networks = [each.build() for each in learners if isinstance(each, RbfNetwork)]
    resolved = [prepared.resolve(each) for each in learners if not isinstance(each, RbfNetwork)]
    svms = [prepared.build(learner) for learner, _ in resolved]
    sweep = partial(solver.sweep_networks, networks) if networks else partial(solver.sweep, svms)
    trials = sweep(
        prepared.x,
        prepared.y,
        prepared.weights,
        held_out=held_out,
        time_limit=budget.seconds_left(),
        on_progress=budget.progress,
        threads=budget.threads(),
        seed=plan.seed,
    )
    attempts: list[Attempt] = []
    for trial in trials:
        if isinstance(trial, solver.Trial):
            predicted = prepared.target.decode(trial.predicted)
            if plan.target.task == "classification":
                # The fold's model numbers only the classes that it saw.
                predicted = prepared.present[predicted.astype(np.int64)].astype(np.float64)
            attempts.append(Answers(predicted, trial.decision, trial.stop))
        else:
            attempts.append(as_service_error(trial) if trial else None)
    return PartResult(attempts, list(dict.fromkeys(w for _, found in resolved for w in found)))


def guess(plan: Plan, fold: Fold) -> Outcome:
    """Answer every held-out row with the training rows' majority class, or their mean."""
    y, weights = plan.examples.y[fold.train], plan.examples.weights[fold.train]
    truth = plan.examples.y[fold.scored]
    if plan.target.task == "regression":
        shares = weights / weights.sum()
        answers = np.full(len(truth), (shares * y).sum())
        if fold.test is None:
            answers = (answers - shares * y) / np.maximum(1 - shares, 1e-16)
    else:
        sizes = np.bincount(y.astype(np.int64), weights, minlength=2)
        first, second = np.argsort(-sizes, kind="stable")[:2]
        answers = np.full(len(truth), float(first))
        if fold.test is None:
            # Without the row itself, its class may no longer be the largest.
            left = sizes[first] - weights * (y == first)
            answers[(left < sizes[second]) | ((left == sizes[second]) & (second < first))] = second
    return Outcome(truth, answers, np.zeros(len(truth)))
