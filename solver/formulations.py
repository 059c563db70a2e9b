"""Each SVM type as an instance of the one quadratic program, scaled as LIBSVM scales it."""

from dataclasses import dataclass, replace

import numpy as np

from solver.arrays import Floats, Ints
from solver.errors import InfeasibleNuError, NotSeparableError
from solver.learners import CSVC, EpsilonSVR, HardMargin, Learner, NuSVC, NuSVR, OneClass
from solver.model import Stop
from solver.qp.optimiser import Optimiser, Watch
from solver.qp.program import Optimality, Point, Program, optimality, signed_program
from solver.tiles import Tiles

_VISIBLE = 1e4
"""A margin counts once it stands this many rounding errors clear of zero."""
_MARGIN_ACCURACY = 0.05
"""An error in ν-SVC's margin scales the whole model, so it is found to this share of `tol`."""


@dataclass(frozen=True, eq=False)
class Problem:
    """The data of one machine."""

    tiles: Tiles
    watch: Watch
    tol: float
    rows: Ints
    y: Floats
    """±1, or the values to regress on."""
    weights: Floats
    class_weights: Floats

    def limits(self, C: float) -> Floats:
        return C * self.class_weights * self.weights

    def optimiser(self, program: Program, start: Point | None = None) -> Optimiser:
        start = start or Point(np.zeros(len(program.place)), np.zeros(len(self.rows)))
        return Optimiser(program, self.tiles, self.watch, start)


@dataclass(frozen=True, eq=False)
class Solution:
    point: Point
    """Its β is per row."""
    b: float
    C: float
    """The bound on alpha at weight 1."""
    optimality: Optimality
    stop: Stop
    steps: int


def solve(learner: Learner, problem: Problem) -> Solution:
    match learner:
        case CSVC():
            return c_svc(problem, learner.C)
        case HardMargin():
            return hard_margin(problem)
        case NuSVC():
            return nu_svc(problem, learner.nu)
        case EpsilonSVR():
            return epsilon_svr(problem, learner.C, learner.epsilon)
        case NuSVR():
            return nu_svr(problem, learner.C, learner.nu)
        case OneClass():
            return one_class(problem, learner.nu)


def _solution(optimiser: Optimiser, stop: Stop, C: float) -> Solution:
    program, point = optimiser.program, optimiser.point
    figures = optimality(program, point)
    b = sum(figures.levels) / program.n_groups
    per_row = Point(program.per_row(point.beta), point.field)
    return Solution(per_row, b, C, figures, stop, optimiser.steps)


def _fill(limits: Floats, total: float) -> Floats:
    """Amounts that sum to `total`, the first ones at their limits."""
    return np.asarray(np.clip(total - (np.cumsum(limits) - limits), 0, limits))


def _zero_sum(beta: Floats) -> Floats:
    """`beta` with just enough taken off its heavier side."""
    excess = beta.sum()
    cut = _fill(np.maximum(beta * np.sign(excess), 0), abs(excess))
    return np.asarray(beta - np.sign(excess) * cut)


def c_svc(problem: Problem, C: float, near: Point | None = None) -> Solution:
    """max Σα − ½‖w‖², with 0 ≤ α ≤ C and Σyα = 0; started as close to `near` as that allows."""
    program = signed_program(problem.rows, problem.y, problem.y, problem.limits(C))
    optimiser = problem.optimiser(program, near)
    if near:
        optimiser.move_to(_zero_sum(near.beta.clip(program.lower, program.upper)))
    return _solution(optimiser, optimiser.run(problem.tol), C)


def _balanced(problem: Problem, limits: Floats, total: float) -> Optimiser:
    """min ½‖w‖², with 0 ≤ α ≤ `limits` and Σα = `total` on each side."""
    program = signed_program(problem.rows, problem.y, np.zeros(len(limits)), limits, True)
    beta = np.zeros(len(limits))
    for sign in (1, -1):
        side = problem.y == sign
        beta[side] = sign * _fill(np.minimum(limits[side], total), total)
    return problem.optimiser(program).move_to(beta)


def hard_margin(problem: Problem) -> Solution:
    """C-SVC without a bound on α.

    That program is unbounded when the classes overlap, which no finite run can tell from a narrow
    margin. So first find the nearest points of the two convex hulls: their difference w either
    separates the classes, or shrinks to nothing.
    """
    hulls = _balanced(problem, np.full(len(problem.y), np.inf), 1.0)
    stop: Stop = "converged"
    while True:
        beta, field = hulls.point.beta, hulls.point.field
        distance_squared = float((beta * field).sum())
        vanished = distance_squared <= _VISIBLE * hulls.noise()
        separated = field[problem.y > 0].min() > field[problem.y < 0].max()
        if vanished or (stop == "stalled" and not separated):
            raise NotSeparableError(
                "The classes are not separable with this kernel, as far as float64 can tell: "
                "use c_svc, which allows margin errors."
            )
        if separated or stop == "time_limit":
            break
        stop = hulls.run(distance_squared / 4)
    scale = 2 / distance_squared
    solution = c_svc(problem, np.inf, Point(beta * scale, field * scale))
    return replace(solution, steps=solution.steps + hulls.steps)


def nu_svc(problem: Problem, nu: float) -> Solution:
    """min ½‖w‖², with 0 ≤ α ≤ 1 and Σα = ν·n/2 on each side; then divided by its margin r.

    Dividing by r < 1 magnifies the violation, so the tolerance tightens with r.
    """
    limits = problem.limits(1.0)
    optimiser = _balanced(problem, limits, nu * limits.sum() / 2)
    tol = problem.tol
    while True:
        found = _solution(optimiser, optimiser.run(tol), 1.0)
        figures, floor = found.optimality, _VISIBLE * optimiser.noise()
        r = (figures.levels[1] - figures.levels[0]) / 2
        goal = problem.tol * r * _MARGIN_ACCURACY
        if r > floor and (figures.violation <= goal or found.stop != "converged"):
            break
        if found.stop == "time_limit":
            r = 1.0  # No margin yet to divide by.
            break
        if r <= floor and (found.stop == "stalled" or figures.violation <= floor):
            raise InfeasibleNuError(
                f"nu = {nu:g} leaves no margin, because the classes overlap by more: "
                "raise nu, or use c_svc."
            )
        tol = max(0.9 * goal, figures.violation / 16)
    scaled = Optimality(
        tuple(level / r for level in figures.levels),
        figures.violation / r,
        figures.objective / r**2,
        figures.duality_gap / r**2,
    )
    point = Point(found.point.beta / r, found.point.field / r)
    return Solution(point, found.b / r, 1 / r, scaled, found.stop, found.steps)


def _tube(problem: Problem, C: float, epsilon: float, split_by_sign: bool) -> Program:
    """Two variables per row: α lifts f towards y − ε, and α* lowers it towards y + ε."""
    signs = np.repeat([1.0, -1.0], len(problem.y))
    targets = np.tile(problem.y, 2) - epsilon * signs
    limits = np.tile(problem.limits(C), 2)
    return signed_program(problem.rows, signs, targets, limits, split_by_sign)


def _regress(optimiser: Optimiser, tol: float, C: float) -> Solution:
    """Run until converged with no row holding both α and α*, as can happen at ε = 0.

    The model keeps only their difference, so convergence is judged on that.
    """
    while True:
        stop = optimiser.run(tol)
        lift, lower = np.split(optimiser.point.beta, 2)
        if not np.any((lift != 0) & (lower != 0)):
            return _solution(optimiser, stop, C)
        net = _zero_sum(lift + lower)
        optimiser.move_to(np.concatenate((net.clip(min=0), net.clip(max=0))))
        if stop != "converged":
            return _solution(optimiser, stop, C)


def epsilon_svr(problem: Problem, C: float, epsilon: float) -> Solution:
    """max Σy(α − α*) − εΣ(α + α*) − ½‖w‖², with 0 ≤ α, α* ≤ C and Σ(α − α*) = 0."""
    program = _tube(problem, C, epsilon, split_by_sign=False)
    return _regress(problem.optimiser(program), problem.tol, C)


def nu_svr(problem: Problem, C: float, nu: float) -> Solution:
    """As ε-SVR with ε = 0, and Σα = Σα* = C·ν·n/2. The two levels are then b ± ε."""
    limits = problem.limits(C)
    half = _fill(limits, nu * limits.sum() / 2)
    program = _tube(problem, C, 0.0, split_by_sign=True)
    optimiser = problem.optimiser(program).move_to(np.concatenate((half, -half)))
    return _regress(optimiser, problem.tol, C)


def one_class(problem: Problem, nu: float) -> Solution:
    """min ½‖w‖², with 0 ≤ α ≤ 1 and Σα = ν·n."""
    limits = problem.limits(1.0)
    total = nu * limits.sum()
    program = signed_program(problem.rows, problem.y, np.zeros(len(limits)), limits)
    optimiser = problem.optimiser(program).move_to(_fill(limits, total))
    # All pulls are proportional to Σα: below 1, any start would pass for converged.
    found = _solution(optimiser, optimiser.run(problem.tol * min(1.0, total)), 1.0)
    # Any b within the violation is as good. Take the one that keeps the rows on the boundary
    # inside, so that at most a share ν of the training rows are outliers.
    inside = found.point.field[found.point.beta < limits]
    if len(inside) == 0:
        return found
    return replace(found, b=float(-inside.min()) + 64 * optimiser.noise())
