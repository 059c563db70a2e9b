"""The smallest ball around rows in feature space.

Its centre is Σ β_i·φ(x_i), for the β ≥ 0 with Σβ = 1 that maximises Σ β_i·k(x_i, x_i) − βᵀKβ. That
is the solver's own quadratic program, and its maximum is R². Many rows are handled by a core set
(Bădoiu and Clarkson): solve on a few, add those left farthest outside, and repeat.
"""

import math

import numpy as np

from solver.arrays import Floats, Ints, Matrix
from solver.errors import NeedsFeaturesError
from solver.kernels import Gaussian, Kernel, Linear, Polynomial, Precomputed, Sigmoid
from solver.qp.optimiser import Optimiser, Watch
from solver.qp.program import Point, signed_program
from solver.threads import Team
from solver.tiles.direct import DirectTiles
from solver.tiles.formulas import Formula, formula_of
from solver.tiles.loops import kernel_product
from solver.tiles.rows import Rows, rows_for

EXACT_UP_TO = 512
_NEW_ROWS, _ROUNDS = 64, 6
_CHEAP_COLUMN = 1e5
"""A column of K counts as cheap up to this many multiply-adds."""
_EXCESS_IF_CHEAP, _EXCESS = 0.005, 0.05
"""A larger set's search ends once its radius is proven to be within this share of the least."""


def enclosing_radius(kernel: Kernel, x: Matrix, team: Team) -> float:
    """The radius of a ball that holds every row, for a positive semi-definite kernel."""
    if isinstance(kernel, Linear) and isinstance(x, np.ndarray):
        x = x - x[0]  # Far from the origin, the distances would cancel.
    formula = formula_of(kernel)
    rows = rows_for(formula, x)
    lengths = _squared_lengths(kernel, rows.norms)
    exact = len(lengths) <= EXACT_UP_TO
    core = np.arange(0, len(lengths), 1 if exact else len(lengths) // _NEW_ROWS)
    excess = _EXCESS_IF_CHEAP if len(lengths) * rows.cost <= _CHEAP_COLUMN else _EXCESS
    upper = float(lengths.max())  # The ball around the origin is a first bound.
    for _ in range(_ROUNDS):
        tol = upper * (1e-8 if exact else 1e-3)
        beta, centre_squared = _centre(formula, rows.take(core), lengths[core], tol)
        enough = (1 + excess) ** 2 * (beta @ lengths[core] - centre_squared)
        if upper <= enough and not exact:
            break
        core, beta = core[beta > 0], beta[beta > 0]
        distances = lengths - 2 * _products(formula, rows, core, beta, team) + centre_squared
        upper = min(upper, float(distances.max()))
        if upper <= enough or exact:
            break
        core = np.union1d(core, np.argpartition(distances, -_NEW_ROWS)[-_NEW_ROWS:])
    return math.sqrt(max(upper, 0.0))


def _squared_lengths(kernel: Kernel, norms: Floats) -> Floats:
    """k(x, x) from ‖x‖²."""
    match kernel:
        case Linear():
            return norms
        case Gaussian():
            return np.ones(len(norms))
        case Polynomial(gamma, degree, coef0):
            return (gamma * norms + coef0) ** degree
        case Sigmoid(gamma, coef0):
            return np.tanh(gamma * norms + coef0)
        case Precomputed():
            raise NeedsFeaturesError


def _centre(formula: Formula, rows: Rows, lengths: Floats, tol: float) -> tuple[Floats, float]:
    """β for these rows, and βᵀKβ."""
    size = len(lengths)
    program = signed_program(np.arange(size), np.ones(size), lengths / 2, np.ones(size))
    watch = Watch(expired=lambda: False, progress=lambda _: None)
    with Team() as alone:
        tiles = DirectTiles(formula, rows, alone)
        optimiser = Optimiser(program, tiles, watch, Point(np.zeros(size), np.zeros(size)))
        optimiser.move_to(1.0 * (program.rows == lengths.argmax()))
        if tol > 0:
            optimiser.run(tol)
    return optimiser.point.beta, float(optimiser.point.beta @ optimiser.point.k_beta)


def _products(formula: Formula, rows: Rows, core: Ints, beta: Floats, team: Team) -> Floats:
    """Each row's product with the centre, computed directly: `Tiles` would cost more to set up."""
    out = np.zeros(len(rows.norms))

    def add(start: int, stop: int) -> None:
        kernel_product(formula, rows, core, beta, np.arange(start, stop), out[start:stop])

    team.split(add, len(out), len(out) * len(core) * rows.cost)
    return out
