"""How a fit ended: its report, its warnings, or the solver's error in our own terms."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from pydantic import Field

import solver
from solver import SolverError
from svmd_core.errors import Code, ProblemError
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.schemas import Reply


class Training(Reply):
    converged: bool
    iterations: int
    objective: float = Field(
        description="The dual's value as maximised, summed over machines; a network's loss."
    )
    duality_gap: float | None = Field(description="Null for a network, as is `kkt_violation`.")
    kkt_violation: float | None
    seconds: float = Field(description="From the preprocessed matrix to the fitted model.")


@dataclass(frozen=True, eq=False)
class Sweep:
    """Several learners' answers for the same held-out rows."""

    trials: list[solver.Trial | ProblemError | None]
    """None if time ran out before the learner's turn."""
    warnings: list[Notice]

    @classmethod
    def of(
        cls, attempts: Sequence[solver.Trial | SolverError | None], warnings: list[Notice]
    ) -> Self:
        trials = [as_problem(each) if isinstance(each, SolverError) else each for each in attempts]
        return cls(trials, warnings)


def as_problem(error: SolverError) -> ProblemError:
    return ProblemError(Code(error.code), str(error))


@contextmanager
def solver_errors_as_problems() -> Iterator[None]:
    try:
        yield
    except SolverError as error:
        raise as_problem(error) from error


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
