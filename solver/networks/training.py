"""From a matrix to a network, and from a network and more rows to the next."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from solver.arrays import Floats, Ints, Matrix, csr_array
from solver.blas import serial_blas
from solver.cpus import available_cpus
from solver.errors import KernelOverflowError, SolverError
from solver.inputs import checked_matrix, checked_rows, count_classes
from solver.model import Basis, Machine, Model, Stop
from solver.networks.delta_rule import delta_rule
from solver.networks.descent import descend
from solver.networks.hidden import Points
from solver.networks.learner import MOST_CENTER_CELLS, Network, default_epochs, default_n_centers
from solver.networks.least_squares import NormalEquations
from solver.networks.objective import Layers, Objective
from solver.networks.placement import Centers, place_centers
from solver.prediction import Predictor
from solver.progress import Deadline
from solver.qp.optimiser import Watch
from solver.theory.record import TrainingRecord
from solver.threads import Team

UPDATE_EPOCHS = 10
_BATCH_ROWS = 1 << 15


@dataclass(frozen=True, eq=False)
class NetworkFit:
    model: Model
    """Its support vectors are the centres, and its machines the outputs."""
    learner: Network
    """The learner, with every default resolved."""
    gram: Floats | None
    """The normal equations' matrix, which an update adds rows to; None under the delta rule."""
    record: TrainingRecord
    stop: Stop
    """`converged` unless time cut a stage short."""
    iterations: int
    loss: float
    seconds: float


def fit_network(
    learner: Network,
    x: Matrix,
    y: ArrayLike | None,
    weights: ArrayLike | None = None,
    *,
    time_limit: float | None = None,
    on_progress: Callable[[float], None] | None = None,
    threads: int | None = None,
    seed: int = 0,
) -> NetworkFit:
    """Train `learner`. The arguments are those of `fit`; `seed` draws centres and shuffles rows."""
    clock = Clock(Deadline.after(time_limit), on_progress)
    with serial_blas(), Team(threads or available_cpus()) as team:
        return NetworkTrainer(learner, x, y, weights, team, seed).fit(learner, clock)


def update_network(
    learner: Network,
    model: Model,
    gram: Floats | None,
    x: Matrix,
    y: ArrayLike | None,
    weights: ArrayLike | None = None,
    *,
    memory: float = 1.0,
    time_limit: float | None = None,
    on_progress: Callable[[float], None] | None = None,
    threads: int | None = None,
    seed: int = 0,
) -> NetworkFit:
    """Go on learning the output weights of an earlier fit's `model` from these rows alone.

    With that fit's `gram`, the result is the least-squares solution for the earlier rows, their
    weights times `memory`, and these together. Without, the delta rule goes on from the weights.
    """
    if model.basis is None or not 0 <= memory <= 1:
        raise SolverError("An update needs a network, and a memory from 0 to 1.")
    clock = Clock(Deadline.after(time_limit), on_progress)
    x, y, weights = checked_rows(checked_matrix(x, model.support_vectors.shape[1]), y, weights)
    if model.n_classes and not np.isin(y, range(model.n_classes)).all():
        raise SolverError(f"The network's classes are coded 0 to {model.n_classes - 1}.")
    layers, watch = _layers_of(model, model.basis), clock.watch(0, 1)
    with serial_blas(), Team(threads or available_cpus()) as team:
        objective = _objective(x, y, weights, model.n_classes, team)
        objective = replace(objective, ridge=learner.penalty)
        if gram is None:
            learner = replace(learner, epochs=(epochs := learner.epochs or UPDATE_EPOCHS))
            theta, steps = delta_rule(objective, layers, epochs, learner.learning_rate, seed, watch)
        else:
            equations = NormalEquations.of(objective, layers.centers, layers.basis, watch)
            equations = equations.joined(gram, layers.theta, memory)
            theta, steps, gram = equations.solve(), 1, equations.gram
        return _finish(learner, objective, replace(layers, theta=theta), gram, steps, clock)


def default_sigma(
    learner: Network, x: Matrix, weights: Floats, seed: int, time_limit: float | None
) -> float:
    """The width that `fit_network` would choose."""
    learner = replace(learner, task="regression")  # Centres are placed without the targets.
    with serial_blas(), Team() as team:
        trainer = NetworkTrainer(learner, x, np.zeros(len(weights)), weights, team, seed)
        return trainer.centers(learner, Clock(Deadline.after(time_limit), None), 1).default_sigma


@dataclass(eq=False)
class Clock:
    """One fit's time and progress, divided among its stages."""

    deadline: Deadline
    report: Callable[[float], None] | None
    started: float = field(default_factory=time.perf_counter)
    cut_short: bool = False

    def watch(self, start: float, stop: float, share_of_time: float = 1.0) -> Watch:
        deadline = self.deadline.share(share_of_time)

        def expired() -> bool:
            self.cut_short |= (is_up := deadline.expired())
            return is_up

        def progress(done: float) -> None:
            if self.report:
                self.report(start + done * (stop - start))

        return Watch(expired, progress)


class NetworkTrainer:
    """Rows validated once for any number of networks of one task, which share their centres."""

    def __init__(
        self,
        learner: Network,
        x: Matrix,
        y: ArrayLike | None,
        weights: ArrayLike | None,
        team: Team,
        seed: int,
    ) -> None:
        x, y, weights = checked_rows(x, y, weights)
        n_classes = count_classes(y[weights > 0]) if learner.task == "classification" else 0
        self.objective = _objective(x, y, weights, n_classes, team)
        self._seed = seed
        self._placed: dict[tuple[str, int], tuple[Centers, bool]] = {}

    def centers(self, learner: Network, clock: Clock, stop: float) -> Centers:
        points, weights = self.objective.points, self.objective.weights
        count = learner.n_centers or default_n_centers(*points.x.shape)
        if count * points.x.shape[1] > MOST_CENTER_CELLS:
            raise SolverError(
                f"{count} centres × {points.x.shape[1]} features exceed the limit of "
                f"{MOST_CENTER_CELLS}: use fewer centres."
            )
        if (key := (learner.centers, count)) not in self._placed:
            watch = clock.watch(0, stop, share_of_time=0.5)
            centers = place_centers(learner.centers, count, points, weights, self._seed, watch)
            self._placed[key] = centers, clock.cut_short
        centers, clock.cut_short = self._placed[key]
        return centers

    def fit(self, learner: Network, clock: Clock) -> NetworkFit:
        objective = replace(self.objective, ridge=learner.penalty)
        placed_at, weighted_at = (0.05, 0.1) if learner.descends else (0.5, 1.0)
        centers = self.centers(learner, clock, placed_at)
        count, sigma = len(centers.at), learner.sigma or centers.default_sigma
        learner = replace(learner, n_centers=count, sigma=sigma, ridge=learner.penalty)
        basis = Basis(np.full(count, sigma), learner.normalized)
        layers = Layers(centers.at, basis, np.zeros((count + 1, objective.n_outputs)))

        watch, gram = clock.watch(placed_at, weighted_at), None
        if learner.fit == "delta_rule":
            epochs, rate = learner.epochs or default_epochs(len(objective.y)), learner.learning_rate
            learner = replace(learner, epochs=epochs)
            theta, steps = delta_rule(objective, layers, epochs, rate, self._seed, watch)
        else:
            equations = NormalEquations.of(objective, layers.centers, basis, watch)
            theta, steps, gram = equations.solve(), 1, equations.gram
        layers = replace(layers, theta=theta)

        if learner.descends:
            layers, more = descend(objective, layers, learner, clock.watch(weighted_at, 1))
            steps += more
            if gram is not None and more:
                # Use all rows even when time is up, because the weights were solved on all rows.
                unhurried = Watch(lambda: False, lambda _: None)
                gram = NormalEquations.of(objective, layers.centers, layers.basis, unhurried).gram
        return _finish(learner, objective, layers, gram, steps, clock)


def _objective(x: Matrix, y: Floats, weights: Floats, n_classes: int, team: Team) -> Objective:
    if not (used := weights > 0).all():
        x, y, weights = x[used], y[used], weights[used]
    points = Points.of(x, team)
    if not points.rows.norms.max() < 1e300:
        raise KernelOverflowError("The distances between rows overflow: scale the features.")
    return Objective(points, y, n_classes, weights, ridge=0.0)


def _finish(
    learner: Network,
    objective: Objective,
    layers: Layers,
    gram: Floats | None,
    steps: int,
    clock: Clock,
) -> NetworkFit:
    x = objective.points.x
    model = _model_of(layers, objective.n_classes, sparse=not isinstance(x, np.ndarray))
    seconds = time.perf_counter() - clock.started
    predictor = Predictor(model, objective.points.team.size)
    loss, n_errors = 0.0, np.zeros(objective.n_outputs, np.int64)
    for start in range(0, x.shape[0], _BATCH_ROWS):
        some = slice(start, start + _BATCH_ROWS)
        outputs = predictor.decision(x[some])
        with np.errstate(over="ignore"):
            loss += objective.loss(layers, outputs, some)
        n_errors += ((outputs > 0) != (objective.targets(some) > 0)).sum(axis=0)
    if not np.isfinite(loss):
        raise KernelOverflowError("The loss overflows: scale the targets, or lower the weights.")
    n_rows: Ints = np.full(objective.n_outputs, x.shape[0])
    record = TrainingRecord(n_rows, n_errors=n_errors if objective.n_classes else None)
    stop: Stop = "time_limit" if clock.cut_short else "converged"
    return NetworkFit(model, learner, gram, record, stop, steps, loss, seconds)


def _model_of(layers: Layers, n_classes: int, sparse: bool) -> Model:
    sides: list[tuple[int | None, int | None]] = [(1, 0) if n_classes else (None, None)]
    if n_classes > 2:
        sides = [(code, None) for code in range(n_classes)]
    machines = []
    for (positive, negative), (*a, b) in zip(sides, layers.theta.T.tolist(), strict=True):
        support = np.flatnonzero(a)
        used = np.array(a)[support]
        signs = np.sign(used).astype(np.int64)
        machines.append(Machine(positive, negative, support, np.abs(used), signs, b))
    return Model(
        kernel=layers.basis.kernel,
        scheme="regression" if not n_classes else "ovo" if n_classes == 2 else "ovr",
        n_classes=n_classes,
        support_vectors=csr_array(layers.centers) if sparse else layers.centers,
        support_rows=np.arange(len(layers.centers)),
        machines=tuple(machines),
        basis=layers.basis,
    )


def _layers_of(model: Model, basis: Basis) -> Layers:
    centers = model.support_vectors
    theta = np.zeros((centers.shape[0] + 1, len(model.machines)))
    for output, machine in enumerate(model.machines):
        theta[machine.support, output] = machine.alphas * machine.signs
        theta[-1, output] = machine.b
    return Layers(centers if isinstance(centers, np.ndarray) else centers.toarray(), basis, theta)
