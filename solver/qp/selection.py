"""Shrinking, which sets variables aside, and the choice of the next working set."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.arrays import Floats, Ints
from solver.jit import brief, internal
from solver.qp.program import Program

_BINS = 256
_STRIDE = 2654435761
"""A prime, so that steps of this size visit every element of a shorter list once."""


class Survey(NamedTuple):
    active: Ints
    """The variables that some pair step could move, ascending."""
    places: Ints
    """Their distinct places in `program.rows`."""
    top: Floats
    """Per group, the highest gradient of a variable that can rise."""
    bottom: Floats
    """Per group, the lowest gradient of a variable that can fall."""
    violation: float
    n_free: int


class WorkingSet(NamedTuple):
    """A subproblem, in which all other variables are fixed."""

    variables: Ints
    rows: Ints
    """Their rows of K."""
    gradient: Floats
    """Each is relative to the middle of its group's range, so float32 resolves the differences."""
    beta: Floats
    lower: Floats
    upper: Floats
    group: Ints
    n_groups: int


@brief
def survey(program: Program, beta: Floats, k_beta: Floats, active: Ints, boldness: float) -> Survey:
    """Measure the violation among `active`, and drop the variables that no pair step can move.

    Those whose worst pair violates by under `boldness` times the violation are dropped too.
    """
    top, bottom = np.full(program.n_groups, -np.inf), np.full(program.n_groups, np.inf)
    rising, falling = np.empty(len(active)), np.empty(len(active))
    for k, v in enumerate(active.view(np.uint64)):
        gradient = program.targets[v] - k_beta[np.uint64(program.place[v])]
        rising[k] = gradient if beta[v] < program.upper[v] else -np.inf
        falling[k] = gradient if beta[v] > program.lower[v] else np.inf
        group = np.uint64(program.group[v])
        if rising[k] > top[group]:
            top[group] = rising[k]
        if falling[k] < bottom[group]:
            bottom[group] = falling[k]

    # Every variable is written but only a kept one advances the count, which avoids a branch.
    kept, places = np.empty(len(active), np.int64), np.empty(len(active), np.int64)
    listed = np.zeros(len(k_beta), np.bool_)
    n_kept = n_places = n_free = 0
    violation = max(0.0, top[0] - bottom[0], top[-1] - bottom[-1])
    least = boldness * violation if boldness else 0.0
    for k, v in enumerate(active.view(np.uint64)):
        group, place = np.uint64(program.group[v]), np.uint64(program.place[v])
        keep = (rising[k] >= bottom[group] + least) | (falling[k] <= top[group] - least)
        kept[n_kept], places[n_places] = v, place
        n_kept += keep
        n_places += keep & ~listed[place]
        listed[place] |= keep
        n_free += rising[k] == falling[k]
    return Survey(kept[:n_kept], places[:n_places], top, bottom, violation, n_free)


@brief
def working_set(
    program: Program, beta: Floats, k_beta: Floats, state: Survey, last: Ints, size: int, turn: int
) -> WorkingSet:
    """Up to `size` of the active variables. `turn` varies the sample from round to round."""
    variables = state.active
    if len(variables) > size:
        # Without the last set's free variables, successive sets undo each other's work.
        old, n_old = np.empty(size * 2 // 5, np.int64), 0
        for v in last:
            if n_old < len(old) and program.lower[v] < beta[v] < program.upper[v]:
                old[n_old] = v
                n_old += 1
        ranks = _ranks(program, beta, k_beta, state, old[:n_old])
        new = _violators(state.active, ranks, 2 * program.n_groups, size - n_old, turn)
        variables = np.concatenate((new, old[:n_old]))

    n = len(variables)
    out = WorkingSet(
        variables,
        np.empty(n, np.int64),
        np.empty(n),
        np.empty(n),
        np.empty(n),
        np.empty(n),
        np.empty(n, np.int64),
        program.n_groups,
    )
    for k, v in enumerate(variables):
        place, group = program.place[v], program.group[v]
        middle = (state.top[group] + state.bottom[group]) / 2
        out.rows[k], out.gradient[k] = (
            program.rows[place],
            program.targets[v] - k_beta[place] - middle,
        )
        out.beta[k], out.lower[k], out.upper[k] = beta[v], program.lower[v], program.upper[v]
        out.group[k] = group
    return out


@internal
def _ranks(
    program: Program, beta: Floats, k_beta: Floats, state: Survey, taken: Ints
) -> NDArray[np.uint32]:
    """For each active variable, queue × _BINS + bin: a histogram that stands in for a sort.

    A queue holds one group's variables that should rise, or those that should fall, with the
    worst violators in bin 0. The variables in `taken` go to a spare queue.
    """
    top, bottom = state.top, state.bottom
    is_taken = np.zeros(len(beta), np.bool_)
    for v in taken:
        is_taken[v] = True
    ranks = np.empty(len(state.active), np.uint32)
    for k, v in enumerate(state.active.view(np.uint64)):
        group = np.uint64(program.group[v])
        gradient = program.targets[v] - k_beta[np.uint64(program.place[v])]
        from_top = top[group] - gradient if beta[v] < program.upper[v] else np.inf
        from_bottom = gradient - bottom[group] if beta[v] > program.lower[v] else np.inf
        queue = 2 * np.int64(group) + (from_bottom < from_top)
        depth = min(from_top, from_bottom) / max(top[group] - bottom[group], 1e-300)
        rank = queue * _BINS + int(min(depth, 1.0) * (_BINS - 1))
        ranks[k] = 2 * program.n_groups * _BINS if is_taken[v] else rank
    return ranks


@internal
def _violators(
    active: Ints, ranks: NDArray[np.uint32], n_queues: int, size: int, turn: int
) -> Ints:
    """Choose each queue's worst violators, and fill up with a sample of its worse half.

    The worst violators lie close together in feature space, so a few steps fix them all. A spread
    sample settles more variables for the same work.
    """
    room = np.zeros((n_queues + 1) * _BINS, np.int64)
    for rank in ranks:
        room[rank] += 1
    sample = np.zeros(n_queues + 1, np.int64)
    for queue in range(n_queues + 1):
        bins = room[queue * _BINS : (queue + 1) * _BINS]
        quota = size // n_queues if queue < n_queues else 0
        sample[queue] = min(quota * 3 // 4, max(0, bins[: _BINS // 2].sum() - quota))
        quota -= sample[queue]
        for depth in range(_BINS):
            bins[depth] = min(bins[depth], quota)
            quota -= bins[depth]

    chosen, count = np.empty(size, np.int64), 0
    k, stride = turn * turn * _STRIDE % len(active), _STRIDE % len(active)
    for _ in range(len(active)):
        k += stride - len(active) * (k + stride >= len(active))
        rank = ranks[np.uint64(k)]
        if room[rank] > 0:
            room[rank] -= 1
        elif (sample[rank // _BINS] > 0) & (rank % _BINS < _BINS // 2):
            sample[rank // _BINS] -= 1
        else:
            continue
        chosen[count] = active[k]
        count += 1
    return chosen[:count]
