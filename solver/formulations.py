"""Each SVM type as an instance of the one quadratic program, scaled as LIBSVM scales it."""

from dataclasses import dataclass, replace

import numpy as np

from solver.arrays import Floats, Ints
from solver.errors import InfeasibleNuError, NotSeparableError
from solver.model import Stop
from solver.qp.optimiser import Optimiser, Watch, moved_to
from solver.qp.program import Optimality, Point, Program, optimality, signed_program
from solver.tiles import Tiles

_VISIBLE = 1e4
"""A margin counts once it stands this many rounding errors clear of zero."""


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

    def optimiser(self, program: Program, beta: Floats | None = None) -> Optimiser:
        start = Point(np.zeros(len(program.place)), np.zeros(len(self.rows)))
        if beta is not None:
            start = moved_to(program, self.tiles, start, beta)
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


def _solution(optimiser: Optimiser, stop: Stop, C: float) -> Solution:
    program, point = optimiser.program, optimiser.point
    figures = optimality(program, point)
    b = sum(figures.levels) / program.n_groups
    per_row = Point(program.per_row(point.beta), point.field)
    return Solution(per_row, b, C, figures, stop, optimiser.steps)


def _fill(limits: Floats, total: float) -> Floats:
    """Amounts that sum to `total`, the first ones at their limits."""
    return np.asarray(np.clip(total - (np.cumsum(limits) - limits), 0, limits))


def c_svc(problem: Problem, C: float, near: Point | None = None) -> Solution:
    """max Σα − ½‖w‖², with 0 ≤ α ≤ C and Σyα = 0; started as close to `near` as that allows."""
    program = signed_program(problem.rows, problem.y, problem.y, problem.limits(C))
    if near is None:
        optimiser = problem.optimiser(program)
    else:
        beta = np.clip(near.beta, program.lower, program.upper)
        excess = beta.sum()
        beta -= np.sign(excess) * _fill(np.maximum(beta * np.sign(excess), 0), abs(excess))
        start = moved_to(program, problem.tiles, near, beta)
        optimiser = Optimiser(program, problem.tiles, problem.watch, start)
    return _solution(optimiser, optimiser.run(problem.tol), C)


def _balanced(problem: Problem, limits: Floats, total: float) -> Optimiser:
    """min ½‖w‖², with 0 ≤ α ≤ `limits` and Σα = `total` on each side."""
    program = signed_program(problem.rows, problem.y, np.zeros(len(limits)), limits, True)
    beta = np.zeros(len(limits))
    for sign in (1, -1):
        side = problem.y == sign
        beta[side] = sign * _fill(np.minimum(limits[side], total), total)
    return problem.optimiser(program, beta)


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
        vanished = distance_squared <= _VISIBLE * problem.tiles.rounding(np.float64)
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


def largest_nu(y: Floats, weights: Floats) -> float:
    return float(2 * min(weights[y > 0].sum(), weights[y < 0].sum()) / weights.sum())


def nu_svc(problem: Problem, nu: float) -> Solution:
    """min ½‖w‖², with 0 ≤ α ≤ 1 and Σα = ν·n/2 on each side; then divided by its margin r.

    Dividing by r < 1 magnifies the violation, so the tolerance tightens with r.
    """
    limits = problem.limits(1.0)
    optimiser = _balanced(problem, limits, nu * limits.sum() / 2)
    tol = problem.tol
    while True:
        found = _solution(optimiser, optimiser.run(tol), 1.0)
        figures = found.optimality
        r = (figures.levels[1] - figures.levels[0]) / 2
        visible = r > _VISIBLE * optimiser.noise()
        if visible and (figures.violation <= problem.tol * r or found.stop != "converged"):
            break
        if found.stop == "time_limit":
            r = 1.0
            break
        if found.stop == "stalled" or figures.violation <= _VISIBLE * optimiser.noise():
            raise InfeasibleNuError(
                f"nu = {nu:g} leaves no margin, because the classes overlap by more: "
                "raise nu, or use c_svc."
            )
        tol = max(0.9 * problem.tol * r, figures.violation / 16)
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


def epsilon_svr(problem: Problem, C: float, epsilon: float) -> Solution:
    """max Σy(α − α*) − εΣ(α + α*) − ½‖w‖², with 0 ≤ α, α* ≤ C and Σ(α − α*) = 0."""
    optimiser = problem.optimiser(_tube(problem, C, epsilon, split_by_sign=False))
    return _solution(optimiser, optimiser.run(problem.tol), C)


def nu_svr(problem: Problem, C: float, nu: float) -> Solution:
    """As ε-SVR with ε = 0, and Σα = Σα* = C·ν·n/2. The two levels are then b ± ε."""
    limits = problem.limits(C)
    half = _fill(limits, nu * limits.sum() / 2)
    program = _tube(problem, C, 0.0, split_by_sign=True)
    optimiser = problem.optimiser(program, np.concatenate((half, -half)))
    return _solution(optimiser, optimiser.run(problem.tol), C)


def one_class(problem: Problem, nu: float) -> Solution:
    """min ½‖w‖², with 0 ≤ α ≤ 1 and Σα = ν·n."""
    limits = problem.limits(1.0)
    total = nu * limits.sum()
    program = signed_program(problem.rows, problem.y, np.zeros(len(limits)), limits)
    optimiser = problem.optimiser(program, _fill(limits, total))
    # All pulls are proportional to Σα: below 1, any start would pass for converged.
    found = _solution(optimiser, optimiser.run(problem.tol * min(1.0, total)), 1.0)
    # Any b within the violation is as good. Take the one that keeps the rows on the boundary
    # inside, so that at most a share ν of the training rows are outliers.
    inside = found.point.field[found.point.beta < limits]
    if len(inside) == 0:
        return found
    return replace(found, b=float(-inside.min()) + 64 * optimiser.noise())
