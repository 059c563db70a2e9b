"""Which variables are still in play, and which of them to work on next."""

from typing import NamedTuple

import numpy as np

from solver.arrays import Floats, Ints
from solver.jit import compiled
from solver.qp.program import Program

_BINS = 512


class Survey(NamedTuple):
    active: Ints
    """The variables that some pair step could move, ascending."""
    places: Ints
    """Their distinct places in `program.rows`."""
    top: Floats
    """Per group, the highest pull that can rise."""
    bottom: Floats
    """Per group, the lowest pull that can fall."""
    violation: float
    n_free: int


@compiled
def survey(program: Program, beta: Floats, field: Floats, active: Ints) -> Survey:
    """Measure the violation among `active`, and shrink away those that press into their bound."""
    top, bottom = np.full(program.n_groups, -np.inf), np.full(program.n_groups, np.inf)
    rising, falling = np.empty(len(active)), np.empty(len(active))
    for k, v in enumerate(active.view(np.uint64)):
        pull = program.targets[v] - field[np.uint64(program.place[v])]
        rising[k] = pull if beta[v] < program.upper[v] else -np.inf
        falling[k] = pull if beta[v] > program.lower[v] else np.inf
        group = np.uint64(program.group[v])
        if rising[k] > top[group]:
            top[group] = rising[k]
        if falling[k] < bottom[group]:
            bottom[group] = falling[k]

    # Each is written and only the kept advance, so there is no branch to mispredict.
    kept, places = np.empty(len(active), np.int64), np.empty(len(active), np.int64)
    listed = np.zeros(len(field), np.bool_)
    n_kept = n_places = n_free = 0
    for k, v in enumerate(active.view(np.uint64)):
        group, place = np.uint64(program.group[v]), np.uint64(program.place[v])
        keep = (rising[k] >= bottom[group]) | (falling[k] <= top[group])
        kept[n_kept], places[n_places] = v, place
        n_kept += keep
        n_places += keep & ~listed[place]
        listed[place] |= keep
        n_free += rising[k] == falling[k]
    violation = max(0.0, top[0] - bottom[0], top[-1] - bottom[-1])
    return Survey(kept[:n_kept], places[:n_places], top, bottom, violation, n_free)


@compiled
def working_set(
    program: Program, beta: Floats, field: Floats, state: Survey, last: Ints, size: int, n_old: int
) -> Ints:
    """Up to `size` variables: the worst violators, then up to `n_old` free ones of `last`.

    Without the old ones, successive sets undo each other's work. A histogram of the pulls stands
    in for a sort.
    """
    active, top, bottom = state.active, state.top, state.bottom
    if len(active) <= size:
        return active
    taken = np.zeros(len(beta), np.bool_)
    old, n_kept = np.empty(n_old, np.int64), 0
    for v in last:
        if n_kept < n_old and program.lower[v] < beta[v] < program.upper[v]:
            old[n_kept], taken[v] = v, True
            n_kept += 1

    # A queue is one group's risers or fallers; bin 0 holds its worst. The last slot is no queue's.
    n_queues = 2 * program.n_groups
    slots, room = np.empty(len(active), np.uint32), np.zeros(n_queues * _BINS + 1, np.int64)
    per_bin = (_BINS - 1) / np.maximum(top - bottom, 1e-300)
    for k, v in enumerate(active.view(np.uint64)):
        group = np.uint64(program.group[v])
        pull = program.targets[v] - field[np.uint64(program.place[v])]
        from_top = top[group] - pull if beta[v] < program.upper[v] else np.inf
        from_bottom = pull - bottom[group] if beta[v] > program.lower[v] else np.inf
        queue = 2 * np.int64(group) + (from_bottom < from_top)
        slot = queue * _BINS + int(min(min(from_top, from_bottom) * per_bin[group], _BINS - 1))
        slots[k] = n_queues * _BINS if taken[v] else slot
        room[slots[k]] += 1
    room[-1] = 0
    for queue in range(n_queues):
        quota = (size - n_kept) // n_queues
        for slot in range(queue * _BINS, (queue + 1) * _BINS):
            room[slot] = min(room[slot], quota)
            quota -= room[slot]

    chosen, count = np.empty(size, np.int64), 0
    for k, slot in enumerate(slots):
        if room[slot] > 0:
            room[slot] -= 1
            chosen[count] = active[k]
            count += 1
    for k in range(n_kept):
        chosen[count + k] = old[k]
    return chosen[: count + n_kept]
