"""Each SVM type as an instance of the one quadratic program, scaled as LIBSVM scales it.

Each function takes a `guess` at the solution's per-row coefficients, and starts as close to it as
its constraints allow. The guess changes the time taken, never the optimum.
"""

from dataclasses import dataclass, replace

import numpy as np

from solver.arrays import Floats, Ints
from solver.errors import InfeasibleNuError, NotSeparableError
from solver.learners import CSVC, EpsilonSVR, HardMargin, Learner, NuSVC, NuSVR, OneClass
from solver.model import Calibration, Stop
from solver.qp.coordinate_ascent import ascend
from solver.qp.optimiser import Optimiser, Watch
from solver.qp.program import Optimality, Point, Program, feasible, optimality, signed_program
from solver.tiles import Tiles

_LEAST_MARGIN = 1e4
"""A margin counts as non-zero once it is this many times the rounding error."""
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
    screened: bool = False
    """Whether the solution's Kβ may be in float32 for rows far from the margin."""

    def limits(self, C: float) -> Floats:
        return self.class_weights * np.where(self.weights > 0, C, 0) * self.weights

    def point_at(self, beta: Floats) -> Point:
        used = np.flatnonzero(beta)
        k_beta = self.tiles.product(self.rows, self.rows[used], beta[used], np.float64)
        return Point(beta, k_beta, self.tiles.rounding(self.rows, beta, np.float64))

    def optimiser(self, program: Program, guess: Point | None, *totals: float) -> Optimiser:
        """An optimiser at a feasible point close to `guess`, with Σβ = `totals` in its groups."""
        start = Point(np.zeros(len(program.place)), np.zeros(len(self.rows)))
        if guess:
            start = replace(guess, beta=program.per_variable(guess.beta))
        optimiser = Optimiser(program, self.tiles, self.watch, start)
        if guess or any(totals):
            optimiser.move_to(feasible(program, start.beta, totals))
        elif self.screened and program.n_groups == 1:
            optimiser.screen()
        return optimiser


@dataclass(frozen=True, eq=False)
class Solution:
    point: Point
    """The solution's β has one entry per row, even where the program has two."""
    b: float
    C: float
    """The bound on alpha at weight 1."""
    optimality: Optimality
    stop: Stop
    steps: int
    calibration: Calibration | None = None


def solve(learner: Learner, problem: Problem, guess: Point | None = None) -> Solution:
    match learner:
        case CSVC():
            return c_svc(problem, learner.C, guess)
        case HardMargin():
            return hard_margin(problem, guess)
        case NuSVC():
            return nu_svc(problem, learner.nu, guess)
        case EpsilonSVR():
            return epsilon_svr(problem, learner.C, learner.epsilon, guess)
        case NuSVR():
            return nu_svr(problem, learner.C, learner.nu, guess)
        case OneClass():
            return one_class(problem, learner.nu, guess)


def _solution(optimiser: Optimiser, stop: Stop, C: float) -> Solution:
    program, point = optimiser.program, optimiser.point
    figures = optimality(program, point)
    b = sum(figures.multipliers) / program.n_groups
    per_row = replace(point, beta=program.per_row(point.beta))
    return Solution(per_row, b, C, figures, stop, optimiser.steps)


def c_svc(problem: Problem, C: float, guess: Point | None) -> Solution:
    """max Σα − ½‖w‖², with 0 ≤ α ≤ C and Σyα = 0."""
    program = signed_program(problem.rows, problem.y, problem.y, problem.limits(C))
    optimiser = problem.optimiser(program, guess, 0.0)
    ascend(optimiser, problem.tiles, problem.tol, problem.watch)
    return _solution(optimiser, optimiser.run(problem.tol), C)


def _balanced(problem: Problem, limits: Floats, total: float, guess: Point | None) -> Optimiser:
    """min ½‖w‖², with 0 ≤ α ≤ `limits` and Σα = `total` on each side."""
    program = signed_program(problem.rows, problem.y, np.zeros(len(limits)), limits, True)
    if guess and guess.beta.any():
        guess = guess.scaled(2 * total / np.abs(guess.beta).sum())
    return problem.optimiser(program, guess, total, -total)


def hard_margin(problem: Problem, guess: Point | None) -> Solution:
    """C-SVC without a bound on α.

    That program is unbounded when the classes overlap, which no finite run can tell from a narrow
    margin. So first find the nearest points of the two convex hulls: their difference w either
    separates the classes, or shrinks to nothing.
    """
    hulls = _balanced(problem, problem.limits(np.inf), 1.0, guess)
    sides = problem.y * (problem.weights > 0)
    stop: Stop = "converged"
    while True:
        beta, k_beta = hulls.point.beta, hulls.point.k_beta
        distance_squared = float((beta * k_beta).sum())
        vanished = distance_squared <= _LEAST_MARGIN * hulls.rounding_error()
        separated = k_beta[sides > 0].min() > k_beta[sides < 0].max()
        if vanished or (stop == "stalled" and not separated):
            raise NotSeparableError(
                "The classes are not separable with this kernel, as far as float64 can tell: "
                "use c_svc, which allows margin errors."
            )
        if separated or stop == "time_limit":
            break
        stop = hulls.run(distance_squared / 4)
    with np.errstate(over="ignore", invalid="ignore"):
        rest = replace(problem, watch=problem.watch.after(hulls.steps))
        solution = c_svc(rest, np.inf, hulls.point.scaled(2 / distance_squared))
        w_squared = (solution.point.beta * solution.point.k_beta).sum()
    if not 0 < w_squared < np.inf:
        raise NotSeparableError(
            "This kernel is not positive semi-definite on these rows, so it has no hard margin: "
            "use c_svc, or another kernel."
        )
    return replace(solution, steps=solution.steps + hulls.steps)


def nu_svc(problem: Problem, nu: float, guess: Point | None) -> Solution:
    """min ½‖w‖², with 0 ≤ α ≤ 1 and Σα = ν·n/2 on each side; then divided by its margin r.

    Dividing by r < 1 magnifies the violation, so the tolerance tightens with r.
    """
    limits = problem.limits(1.0)
    # A row held out of the smaller class can make a ν that was just feasible infeasible.
    total = min(nu * limits.sum() / 2, limits[problem.y > 0].sum(), limits[problem.y < 0].sum())
    optimiser = _balanced(problem, limits, total, guess)
    tol = problem.tol
    while True:
        found = _solution(optimiser, optimiser.run(tol), 1.0)
        figures, floor = found.optimality, max(_LEAST_MARGIN * optimiser.rounding_error(), 1e-150)
        r = (figures.multipliers[1] - figures.multipliers[0]) / 2
        goal = problem.tol * r * _MARGIN_ACCURACY
        if r > floor and (figures.violation <= goal or found.stop != "converged"):
            break
        if found.stop == "time_limit":
            r = 1.0  # The fit stopped before it found a margin to divide by.
            break
        if r <= floor and (found.stop == "stalled" or figures.violation <= floor):
            raise InfeasibleNuError(
                f"nu = {nu:g} leaves no margin, because the classes overlap by more: "
                "raise nu, or use c_svc."
            )
        tol = max(0.9 * goal, figures.violation / 16)
    scaled = Optimality(
        tuple(multiplier / r for multiplier in figures.multipliers),
        figures.violation / r,
        figures.objective / r**2,
        figures.duality_gap / r**2,
    )
    return Solution(found.point.scaled(1 / r), found.b / r, 1 / r, scaled, found.stop, found.steps)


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
    program = optimiser.program
    while True:
        stop = optimiser.run(tol)
        net = program.per_variable(program.per_row(optimiser.point.beta))
        if np.array_equal(net, optimiser.point.beta):
            return _solution(optimiser, stop, C)
        half = np.abs(net).sum() / 2
        optimiser.move_to(feasible(program, net, (half, -half) if program.n_groups == 2 else (0,)))
        if stop != "converged":
            return _solution(optimiser, stop, C)


def epsilon_svr(problem: Problem, C: float, epsilon: float, guess: Point | None) -> Solution:
    """max Σy(α − α*) − εΣ(α + α*) − ½‖w‖², with 0 ≤ α, α* ≤ C and Σ(α − α*) = 0."""
    program = _tube(problem, C, epsilon, split_by_sign=False)
    return _regress(problem.optimiser(program, guess, 0.0), problem.tol, C)


def nu_svr(problem: Problem, C: float, nu: float, guess: Point | None) -> Solution:
    """As ε-SVR with ε = 0, and Σα = Σα* = C·ν·n/2. The multipliers are then b ± ε."""
    half = nu * problem.limits(C).sum() / 2
    program = _tube(problem, C, 0.0, split_by_sign=True)
    return _regress(problem.optimiser(program, guess, half, -half), problem.tol, C)


def one_class(problem: Problem, nu: float, guess: Point | None) -> Solution:
    """min ½‖w‖², with 0 ≤ α ≤ 1 and Σα = ν·n."""
    limits = problem.limits(1.0)
    total = nu * limits.sum()
    program = signed_program(problem.rows, problem.y, np.zeros(len(limits)), limits)
    optimiser = problem.optimiser(program, guess, total)
    # The gradient is proportional to Σα, so with a small sum any start would pass for converged.
    found = _solution(optimiser, optimiser.run(problem.tol * min(1.0, total)), 1.0)
    # Any b within the violation is as good. Take the one that keeps the rows on the boundary
    # inside, so that at most a share ν of the training rows are outliers.
    inside = found.point.k_beta[found.point.beta < limits]
    if len(inside) == 0:
        return found
    return replace(found, b=float(-inside.min()) + 64 * optimiser.rounding_error())
