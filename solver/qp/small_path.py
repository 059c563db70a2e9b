"""C-SVC at rising values of C in one compiled call, for a program that is one working set.

A search over many classes solves hundreds of thousands of these, each in less time than one
round of the outer loop spends in Python.
"""

import numpy as np

from solver.arrays import Bools, Floats
from solver.jit import brief, compiled
from solver.qp.cholesky import add_multiple, dot
from solver.qp.newton import newton
from solver.qp.program import multiplier
from solver.qp.selection import WorkingSet
from solver.qp.smo import smo

LARGEST_SMALL = 1024
_PASSES, _SMO_STEPS_PER_VARIABLE, _NEWTON_BUDGET = 4, 16, 1e8


@compiled
def small_path(
    block: Floats, y: Floats, unit_limits: Floats, costs: Floats, tol: float
) -> tuple[Floats, Floats, Bools]:
    """For each C in `costs`: β, b, and whether they are optimal to `tol`.

    The effort per C is bounded, and the path ends at the first C that it cannot finish.
    """
    n = len(y)
    betas, b = np.zeros((len(costs), n)), np.zeros(len(costs))
    converged = np.zeros(len(costs), np.bool_)
    beta, k_beta, lower, upper = np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n)
    everything, one_group = np.arange(n), np.zeros(n, np.int64)
    for c, cost in enumerate(costs):
        ratio = cost / costs[max(0, c - 1)]
        scale = best_scale(beta, y, k_beta, ratio)
        for v in range(n):
            # An alpha that grows with its bound is put exactly on it, whatever the rounding.
            follows = scale == ratio and beta[v] != 0 and beta[v] in (lower[v], upper[v])
            limit = cost * unit_limits[v]
            lower[v], upper[v] = (0.0, limit) if y[v] > 0 else (-limit, 0.0)
            beta[v] = y[v] * limit if follows else min(max(beta[v] * scale, lower[v]), upper[v])
            k_beta[v] *= scale
        for _ in range(_PASSES):
            whole = WorkingSet(
                variables=everything,
                rows=everything,
                gradient=y - k_beta,
                beta=beta.copy(),
                lower=lower,
                upper=upper,
                group=one_group,
                n_groups=1,
            )
            max_steps = _SMO_STEPS_PER_VARIABLE * n
            if smo(whole, block, beta, 0.9 * tol, max_steps) == max_steps:
                newton(whole, block, beta, 0.9 * tol, _NEWTON_BUDGET, max_steps)
            for v in range(n):
                if beta[v] != whole.beta[v]:
                    add_multiple(k_beta, beta[v] - whole.beta[v], block[v, :n])
            b[c], violation = multiplier(y - k_beta, beta, lower, upper, one_group == 0)
            converged[c] = violation <= tol
            if converged[c]:
                break
        for v in range(n):
            betas[c, v] = beta[v]
        if not converged[c]:
            break
    return betas, b, converged


@brief
def best_scale(beta: Floats, targets: Floats, k_beta: Floats, ratio: float) -> float:
    """How to scale a solution when C grows by `ratio`: by that or by 1, whichever scores higher.

    Alphas at their bound grow with C, while a model without margin errors stays as it is.
    """
    gain, curvature = dot(beta, targets), dot(beta, k_beta)
    return ratio if gain > curvature * (ratio + 1) / 2 else 1.0
