"""Calls into the solver, with scikit-learn's conventions for errors, threads and pickles."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from solver import Matrix, Model, Predictor, SolverError, available_cpus
from solver.arrays import Floats


@contextmanager
def as_value_errors() -> Iterator[None]:
    """scikit-learn's callers expect a ValueError for input that has no solution."""
    try:
        yield
    except SolverError as error:
        raise ValueError(str(error)) from error


def thread_count() -> int:
    """All CPUs, or OMP_NUM_THREADS if that is less: joblib sets it to share CPUs among workers."""
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    cpus = available_cpus()
    return min(cpus, int(limit) or cpus) if limit.isdecimal() else cpus


class DecisionFunction:
    """The decision values of a model's machines: (rows, machines)."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def __call__(self, x: Matrix) -> Floats:
        with as_value_errors():
            return self._predictor.decision(x)

    def __getstate__(self) -> dict[str, Model]:
        # The predictor's arrays are laid out for this CPU's vector width, and must be writeable.
        return {"model": self.model}

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self.model, thread_count())
