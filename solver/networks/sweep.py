"""Many networks on the same rows, for model selection."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from solver.arrays import Floats, Ints, Matrix
from solver.blas import serial_blas
from solver.cpus import available_cpus
from solver.errors import SolverError
from solver.networks.hidden import activations
from solver.networks.learner import Network
from solver.networks.least_squares import NormalEquations
from solver.networks.objective import Objective
from solver.networks.training import Clock, NetworkFit, NetworkTrainer
from solver.prediction import Predictor
from solver.progress import Deadline, Progress
from solver.sweep import Attempt, Trial
from solver.threads import Team


def sweep_networks(
    learners: Sequence[Network],
    x: Matrix,
    y: ArrayLike | None,
    weights: ArrayLike | None = None,
    *,
    held_out: Matrix | None,
    time_limit: float | None = None,
    on_progress: Callable[[float], None] | None = None,
    threads: int | None = None,
    seed: int = 0,
) -> list[Attempt]:
    """As `sweep`. With `held_out` None, a row is left out of the output weights only."""
    deadline, progress = Deadline.after(time_limit), Progress(on_progress, len(learners))
    attempts: list[Attempt] = []
    with serial_blas(), Team(threads or available_cpus()) as team:
        try:
            trainer = NetworkTrainer(learners[0], x, y, weights, team, seed)
        except SolverError as error:
            return [error] * len(learners)
        for position, learner in enumerate(learners):
            if position and deadline.expired():
                attempts.append(None)
                continue
            turn = deadline.share(1 / math.sqrt(len(learners) - position))
            try:
                found = trainer.fit(learner, Clock(turn, partial(progress.update, position)))
                predictor = Predictor(found.model, team.size)
                if held_out is None:
                    decision = _left_out(trainer.objective, found, predictor.decision(x))
                else:
                    decision = predictor.decision(held_out)
                predicted = predictor.predict(decision).astype(np.float64)
                attempts.append(Trial(predicted, decision[:, 0].copy(), found.stop))
            except SolverError as error:
                attempts.append(error)
    return attempts


def _left_out(objective: Objective, found: NetworkFit, outputs: Floats) -> Floats:
    """Without row i, its residual grows by the factor 1 / (1 − its leverage)."""
    basis, gram = found.model.basis, found.gram
    if not found.learner.can_leave_one_out or len(outputs) != len(objective.y):
        raise SolverError("Leaving one out needs least squares, fixed centres and no weight 0.")
    assert basis is not None and gram is not None
    equations = NormalEquations(gram, np.empty((len(gram), 0)), found.learner.penalty)

    def leverages(some: Ints, distances: Floats) -> Floats:
        return equations.leverages(activations(distances, basis), objective.weights[some])

    for some, own in objective.points.map(found.model.support_vectors, leverages):
        if own.max() > 1 - 1e-9:
            raise SolverError(
                "The network fits some row whatever its target, so it cannot be left out: "
                "raise ridge, or use fewer centres."
            )
        targets = objective.targets(some)
        outputs[some] = targets + (outputs[some] - targets) / (1 - own[:, np.newaxis])
    return outputs
