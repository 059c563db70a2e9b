"""The unit of work in a search: some candidates on one fold."""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cache, partial
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

import solver
from solver.arrays import Floats, Ints
from solver.model import worst_stop
from solver.threads import Team
from svmd_core.archive import Archive
from svmd_core.budget import Budget
from svmd_core.errors import Code, ProblemError, numbering_rows
from svmd_core.learners.options import Params
from svmd_core.notices import Notice
from svmd_core.pipeline.fitting import Preprocessor
from svmd_core.pipeline.plan import TrainingPlan
from svmd_core.pipeline.preprocessing import GRID_AXES
from svmd_core.schemas import Omitted
from svmd_core.selection.baseline import guess
from svmd_core.selection.fold_cache import EncodedFold
from svmd_core.selection.folds import Fold
from svmd_core.selection.grid import by_path, by_preprocessing
from svmd_core.selection.metrics.outcome import Forecast, Outcome
from svmd_core.selection.plan import CrossValidationPlan
from svmd_core.selection.samples import Sample

_FORMAT = 2
"""The format of a stored result. It is in the part's key, so a new format is computed anew."""
_ROW_FITS_PER_PART = 300_000
"""Rows × candidates: enough to repay preparing the fold, and little to lose in a crash."""
_SMALL_PART_ROWS = 2500


class Part(BaseModel):
    model_config = ConfigDict(frozen=True)

    outer: int | None
    fold: int | None
    """None for the outer fold itself."""
    candidates: list[Params]
    sample: Omitted[Sample] = None
    """With one, `fold` is one of its folds and the fits are rough."""
    capped: Omitted[Literal[True]] = None
    """A very slow fit ends its path, and it and those after it have no result."""

    @property
    def key(self) -> str:
        return hashlib.sha256(f"{_FORMAT}{self.model_dump_json()}".encode()).hexdigest()


@dataclass(frozen=True, eq=False)
class FoldAnswers:
    """One candidate's answers for a fold's held-out rows."""

    predicted: Floats
    decision: Floats
    stop: solver.Stop
    forecast: Forecast | None = None

    def against(self, truth: Floats) -> Outcome:
        return Outcome(truth, self.predicted, self.decision, self.forecast)


Attempt = FoldAnswers | ProblemError | None
"""None if time ran out before the candidate's turn."""


@dataclass(frozen=True, eq=False)
class PartResult:
    attempts: list[Attempt]
    warnings: list[Notice]

    def to_bytes(self) -> bytes:
        entries: list[dict[str, Any] | None] = []
        arrays = {}
        for position, attempt in enumerate(self.attempts):
            if isinstance(attempt, FoldAnswers):
                entries.append({"stop": attempt.stop})
                forecast = astuple(attempt.forecast) if attempt.forecast else ()
                arrays[str(position)] = np.stack((attempt.predicted, attempt.decision, *forecast))
            else:
                entries.append(
                    {"code": attempt.code, "detail": attempt.detail, **attempt.place()}
                    if attempt
                    else None
                )
        warnings = [warning.model_dump() for warning in self.warnings]
        return Archive({"attempts": entries, "warnings": warnings}, arrays).to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "PartResult":
        archive = Archive.from_bytes(data)
        attempts: list[Attempt] = []
        for position, entry in enumerate(archive.manifest["attempts"]):
            if entry and "stop" in entry:
                predicted, decision, *rest = archive.arrays[str(position)]
                forecast = Forecast(*rest) if rest else None
                attempts.append(FoldAnswers(predicted, decision, entry["stop"], forecast))
            else:
                attempts.append(entry and ProblemError(Code(entry.pop("code")), **entry))
        return cls(attempts, list(map(Notice.model_validate, archive.manifest["warnings"])))


def split_into_parts(
    cv_plan: CrossValidationPlan,
    outer: int | None,
    folds: Sequence[int],
    candidates: Sequence[Params],
    sample: Sample | None = None,
    capped: bool = False,
) -> list[Part]:
    paths = by_path(cv_plan.plan, candidates)
    split = cv_plan.folds_within(outer)
    n_rows = sample.n_train if sample else len(split.rows)
    work = math.inf if split.fold_of is None else n_rows * len(candidates)
    n_parts = math.ceil(min(len(paths), work / _ROW_FITS_PER_PART))
    # Paths are dealt in turn, because neighbours in a grid cost about the same. If the
    # preprocessing varies they are dealt in runs, because neighbours share it.
    in_runs = any(axis in params for params in candidates for axis in GRID_AXES)
    shares: list[list[Params]] = [[] for _ in range(n_parts)]
    for at, path in enumerate(paths):
        shares[at * n_parts // len(paths) if in_runs else at % n_parts] += path
    return [
        Part(outer=outer, fold=fold, candidates=share, sample=sample, capped=capped or None)
        for fold in folds
        for share in shares
    ]


def run_part(cv_plan: CrossValidationPlan, part: Part, budget: Budget) -> PartResult:
    plan = cv_plan.plan
    if part.fold is not None:
        fold = cv_plan.sampled(part.outer, part.sample)[part.fold]
    else:
        assert cv_plan.outer is not None and part.outer is not None
        fold = cv_plan.outer[part.outer]
    candidates = [plan.with_params(params) for params in part.candidates]
    if fold.test is None and cv_plan.refits_each_row:
        return _run_without_each_row(candidates, fold.train, budget)
    budget = replace(budget, effort="rough" if part.sample else "capped" if part.capped else "full")
    if part.sample is None:
        return _run_fold(candidates, fold, budget)

    def recall(plan: TrainingPlan, encode: Callable[[], EncodedFold]) -> EncodedFold:
        key = (plan.examples, plan.preprocessing, part.outer, part.fold, part.sample)
        return cv_plan.encoded.get(key, encode)

    return _run_fold(candidates, fold, budget, recall)


def run_in_turn(
    cv_plan: CrossValidationPlan, parts: Sequence[Part], budget: Budget
) -> list[PartResult]:
    """With the plan bound, a `Runner` that does every part in this process."""
    return [
        run_part(cv_plan, part, budget.share(done, done + 1, len(parts)))
        for done, part in enumerate(parts)
    ]


def run_side_by_side(
    cv_plan: CrossValidationPlan, parts: Sequence[Part], budget: Budget
) -> list[PartResult]:
    """`run_in_turn`, but with a thread for each part if they are too small to use several."""
    are_small = all(part.sample and part.sample.n_train <= _SMALL_PART_ROWS for part in parts)
    if not are_small or len(parts) < 2 or budget.deadline is not None:
        return run_in_turn(cv_plan, parts, budget)
    budget.progress(0.0)
    threads = budget.threads()
    own = Budget(threads=lambda: max(1, threads // len(parts)))
    with Team(threads) as team:
        return team.map(lambda part: run_part(cv_plan, part, own), parts)


def _run_without_each_row(candidates: list[TrainingPlan], rows: Ints, budget: Budget) -> PartResult:
    answers: dict[int, list[FoldAnswers]] = {at: [] for at in range(len(candidates))}
    attempts: list[Attempt] = [None] * len(candidates)
    warnings: dict[Notice, None] = {}
    for done in range(len(rows)):
        if not (running := list(answers)):
            break
        fold = Fold(np.delete(rows, done), rows[done : done + 1])
        own = budget.share(done, done + 1, len(rows))
        result = _run_fold([candidates[at] for at in running], fold, own)
        warnings |= dict.fromkeys(result.warnings)
        for at, attempt in zip(running, result.attempts, strict=True):
            if isinstance(attempt, FoldAnswers):
                answers[at].append(attempt)
            else:
                attempts[at] = attempt
                del answers[at]
    for at, by_row in answers.items():
        attempts[at] = FoldAnswers(
            np.concatenate([each.predicted for each in by_row]),
            np.concatenate([each.decision for each in by_row]),
            worst_stop([each.stop for each in by_row]),
            Forecast.pooled([each.forecast for each in by_row]),
        )
    return PartResult(attempts, list(warnings))


def _run_fold(
    candidates: list[TrainingPlan],
    fold: Fold,
    budget: Budget,
    recall: Callable[[TrainingPlan, Callable[[], EncodedFold]], EncodedFold] | None = None,
) -> PartResult:
    plan = candidates[0]
    if plan.target.task == "classification" and np.ptp(plan.examples.y[fold.train]) == 0:
        only = guess(plan, fold)
        forecasts = (only.forecast if each.learner.calibrates else None for each in candidates)
        return PartResult(
            [FoldAnswers(only.predicted, only.decision, "converged", own) for own in forecasts], []
        )
    groups = by_preprocessing(candidates)
    expected = (candidates[group[0]].preprocessing for group in groups)
    preprocessor = cache(lambda: Preprocessor(plan.examples.take(fold.train), expected))

    def encode(own: TrainingPlan) -> EncodedFold:
        train = preprocessor().encode(own, budget)
        if fold.test is None:
            return EncodedFold(train, None)
        test = plan.examples.take(fold.test)
        return EncodedFold(train, test.encoded_by(train.encoder, train.transforms))

    attempts: dict[int, Attempt] = {}
    warnings: list[Notice] = []
    for done, group in enumerate(groups):
        if done and budget.expired():
            break
        alike = [candidates[at] for at in group]
        try:
            encoded = recall(alike[0], partial(encode, alike[0])) if recall else encode(alike[0])
            result = _sweep(alike, encoded, fold, budget.share(done, done + 1, len(groups)))
        except ProblemError as error:
            result = PartResult([error] * len(group), [])
        attempts.update(zip(group, result.attempts, strict=True))
        warnings += result.warnings
    return PartResult([attempts.get(at) for at in range(len(candidates))], warnings)


def _sweep(
    candidates: list[TrainingPlan], matrices: EncodedFold, fold: Fold, budget: Budget
) -> PartResult:
    plan, (encoded, held_out) = candidates[0], matrices
    learners = [each.learner for each in candidates]
    sweep = plan.learner.sweep(learners, encoded.data, held_out, budget)

    attempts: list[Attempt] = []
    for trial in sweep.trials:
        if not isinstance(trial, solver.Trial):
            attempts.append(trial)
            continue
        with numbering_rows(plan.examples.rows[fold.scored]):
            predicted = encoded.target.decode(trial.predicted)
        if plan.target.task == "classification":
            # The fold's model numbers only the classes that it saw.
            predicted = encoded.class_codes[predicted.astype(np.int64)].astype(np.float64)
        forecast = None
        if trial.probability is not None:
            truth = plan.examples.y[fold.scored]
            forecast = Forecast.of(trial.probability, encoded.class_codes, truth)
        attempts.append(FoldAnswers(predicted, trial.decision, trial.stop, forecast))
    return PartResult(attempts, [*encoded.warnings, *sweep.warnings])
