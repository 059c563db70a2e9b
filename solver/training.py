"""From a matrix to a model: split the task into machines, solve them, and gather the result."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from solver import formulations
from solver.arrays import Floats, Ints, Matrix
from solver.calibration import calibrate, held_out_weights
from solver.duplicates import Distinct, merge_duplicates
from solver.errors import InfeasibleNuError, NotSeparableError
from solver.formulations import Problem, Solution
from solver.inputs import checked_inputs
from solver.learners import CSVC, Classifier, EpsilonSVR, HardMargin, Learner, NuSVC, NuSVR, OneClass
from solver.model import Fit, Machine, Model, Report, Scheme, Stop, worst_stop
from solver.qp.optimiser import Watch
from solver.qp.program import Optimality
from solver.threads import Team, available_cpus
from solver.tiles import tiles_for
from solver.tiles.formulas import formula_of
from solver.tiles.rows import rows_for


def fit(
    learner: Learner,
    x: Matrix,
    y: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    *,
    time_limit: float | None = None,
    on_progress: Callable[[float], None] | None = None,
    threads: int | None = None,
    seed: int = 0,
) -> Fit:
    """Train `learner` on the rows of `x`. The result does not depend on `threads`.

    `y` holds class codes 0 … k−1, each with some weight, or the values to regress on; one-class
    takes none. A row of weight 3 counts as that row three times. `on_progress` gets rising
    fractions, one call at a time; an exception from it ends the fit. `seed` deals the inner folds
    of `probability`. At `time_limit` seconds the solver stops and reports on what it has.
    """
    started = time.perf_counter()
    deadline = started + (math.inf if time_limit is None else time_limit)

    def expired() -> bool:
        return time.perf_counter() >= deadline

    x, targets, row_weights = checked_inputs(learner, x, y, weights)
    rows = rows_for(formula_of(learner.kernel), x)
    data = merge_duplicates(rows, targets, row_weights, by_class=isinstance(learner, Classifier))
    n_classes = int(data.targets[-1]) + 1 if isinstance(learner, Classifier) else 0
    scheme = _scheme(learner, n_classes)
    soft = learner if isinstance(learner, CSVC | NuSVC) else None
    class_weight = soft.class_weight if soft else None
    factors = np.array(class_weight)[data.targets.astype(int)] if class_weight else np.ones(len(data.weights))
    sides = _sides(scheme, n_classes)
    _refuse_impossible(learner, data, factors, sides)
    held = held_out_weights(data, seed) if soft and soft.probability else None
    progress = _Progress(on_progress, len(sides))

    with Team(threads or available_cpus()) as team:
        tiles = tiles_for(learner.kernel, data.rows, team, expired)

        def train(side: _Sides) -> _Trained:
            rows, y = side.select(data)
            watch = Watch(expired, progress.of_part(side, 1.0 if held is None else 0.3))
            problem = Problem(tiles, watch, learner.tol, rows, y, data.weights[rows], factors[rows])
            solution = _solve(learner, problem)
            machine = _machine(side, data, problem, solution)
            stop = solution.stop
            if held is not None:
                sigmoid, inner_stop = calibrate(problem, solution, held[:, rows], team)
                machine, stop = replace(machine, calibration=sigmoid), worst_stop([stop, inner_stop])
            progress.of_part(side, 1.0)(1.0)
            return _Trained(machine, solution.optimality, stop, solution.steps)

        trained = team.map(train, sides)

    support_rows = np.unique(np.concatenate([part.machine.support for part in trained]))
    machines = tuple(
        replace(part.machine, support=np.searchsorted(support_rows, part.machine.support))
        for part in trained
    )
    model = Model(learner.kernel, scheme, n_classes, x[support_rows], support_rows, machines, class_weight)
    report = Report(
        stop=worst_stop(part.stop for part in trained),
        iterations=sum(part.steps for part in trained),
        objective=sum(part.optimality.objective for part in trained),
        duality_gap=sum(part.optimality.duality_gap for part in trained),
        kkt_violation=max(part.optimality.violation for part in trained),
        seconds=time.perf_counter() - started,
    )
    return Fit(model, report)


@dataclass(frozen=True)
class _Trained:
    machine: Machine
    optimality: Optimality
    stop: Stop
    steps: int


@dataclass(frozen=True)
class _Sides:
    positive: int | None = None
    negative: int | None = None

    def select(self, data: Distinct) -> tuple[Ints, Floats]:
        """This machine's rows and their targets."""
        if self.positive is None or self.negative is None:
            rows = np.arange(len(data.targets))
        else:
            rows = np.flatnonzero((data.targets == self.positive) | (data.targets == self.negative))
        if self.positive is None:
            return rows, data.targets
        return rows, np.where(data.targets[rows] == self.positive, 1.0, -1.0)


def _scheme(learner: Learner, n_classes: int) -> Scheme:
    if isinstance(learner, Classifier):
        return learner.multiclass if n_classes > 2 else "ovo"
    return "one_class" if isinstance(learner, OneClass) else "regression"


def _sides(scheme: Scheme, n_classes: int) -> list[_Sides]:
    if scheme == "ovo":
        return [_Sides(later, earlier) for earlier, later in combinations(range(n_classes), 2)]
    return [_Sides(code) for code in range(n_classes)] or [_Sides()]


def _refuse_impossible(learner: Learner, data: Distinct, factors: Floats, sides: list[_Sides]) -> None:
    if isinstance(learner, HardMargin) and data.contradiction:
        raise NotSeparableError(
            "The classes are not separable, because equal rows have different labels: "
            "use c_svc, which allows margin errors."
        )
    if isinstance(learner, NuSVC):
        weights = data.weights * factors
        selections = (side.select(data) for side in sides)
        largest = min(formulations.largest_nu(y, weights[rows]) for rows, y in selections)
        if learner.nu > largest * (1 + 1e-12):
            raise InfeasibleNuError(
                f"nu = {learner.nu:g} is more than the class sizes allow: "
                f"the largest feasible nu is {_round_down(largest):g}."
            )


def _round_down(value: float) -> float:
    """To four significant digits."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 3)
    return math.floor(value / unit + 1e-9) * unit


def _solve(learner: Learner, problem: Problem) -> Solution:
    match learner:
        case CSVC():
            return formulations.c_svc(problem, learner.C)
        case HardMargin():
            return formulations.hard_margin(problem)
        case NuSVC():
            return formulations.nu_svc(problem, learner.nu)
        case EpsilonSVR():
            return formulations.epsilon_svr(problem, learner.C, learner.epsilon)
        case NuSVR():
            return formulations.nu_svr(problem, learner.C, learner.nu)
        case OneClass():
            return formulations.one_class(problem, learner.nu)


def _machine(side: _Sides, data: Distinct, problem: Problem, solution: Solution) -> Machine:
    """The solution in terms of the original rows, which its `support` lists."""
    used = np.flatnonzero(solution.point.beta)
    costs = solution.C * problem.class_weights[used]
    rows, beta = data.share_out(problem.rows[used], solution.point.beta[used], costs)
    order = np.argsort(rows)
    signs = np.sign(beta[order]).astype(np.int64)
    return Machine(side.positive, side.negative, rows[order], np.abs(beta[order]), signs, solution.b)


class _Progress:
    def __init__(self, report: Callable[[float], None] | None, n_parts: int) -> None:
        self._report, self._n_parts = report, n_parts
        self._done: dict[object, float] = {}
        self._total = 0.0
        self._lock = threading.Lock()

    def of_part(self, part: object, scale: float) -> Callable[[float], None]:
        def update(fraction: float) -> None:
            if self._report is None:
                return
            with self._lock:
                gain = max(0.0, scale * fraction - self._done.get(part, 0.0))
                self._done[part] = self._done.get(part, 0.0) + gain
                self._total += gain
                self._report(min(1.0, self._total / self._n_parts))

        return update
