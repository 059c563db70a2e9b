"""Shapley values of any function, estimated from random orders in which the players join.

Each order is followed by its reverse, which makes the estimate exact for interactions of two
players. In every order the gains add up to f(row) − f(reference), and so do the estimates.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from solver.arrays import Floats, Ints, Matrix, csr_array
from solver.shapley.changes import Changes, RowChange

_CELLS_PER_BATCH = 2**20
_CELL_COST, _ROW_COST = 15, 200_000


@dataclass(frozen=True)
class SampledOrders:
    f: Callable[[Matrix], Floats]
    n_machines: int
    f_cost: float
    """Nanoseconds for one row."""
    sparse: bool
    """Whether `f` is given sparse rows."""
    n_orders: int

    def cost(self, changes: Changes) -> float:
        players = changes.players_per_row
        n_mixes = np.where(players > 2, self.n_orders, players) * (players + 1)
        cells = changes.columns_per_row(self.sparse) + self.n_machines
        return float(np.sum(n_mixes * (self.f_cost + _CELL_COST * cells) + _ROW_COST))

    def values(self, changes: Changes) -> Floats:
        out = np.empty((len(changes), self.n_machines))
        for place, change in changes.by_row(self.sparse):
            out[place] = self._mean_gains(change, len(changes.reference))
        return out

    def _mean_gains(self, change: RowChange, width: int) -> Floats:
        n_players = change.n_players
        orders = _orders(n_players, self.n_orders if n_players > 2 else n_players)
        # The columns that do not differ take the last turn, which never comes.
        turns = np.column_stack((orders.argsort(axis=1), np.full(len(orders), n_players)))
        gains, n_mixes = np.zeros((n_players, self.n_machines)), turns.size
        step = _CELLS_PER_BATCH // (len(change.columns) + self.n_machines) + 1
        for start in range(0, n_mixes, step):
            order, joined = np.divmod(np.arange(start, min(start + step, n_mixes)), n_players + 1)
            from_row = (turns[order] < joined[:, np.newaxis])[:, change.slots]
            mixes = np.where(from_row, change.row, change.reference)
            worth = self.f(_spread(mixes, change.columns, width) if self.sparse else mixes)
            after, before = joined > 0, joined < n_players
            np.add.at(gains, orders[order[after], joined[after] - 1], worth[after])
            np.subtract.at(gains, orders[order[before], joined[before]], worth[before])
        return gains / len(orders)


def _orders(n_players: int, n_orders: int) -> Ints:
    """The same for every row, so that a row's result does not depend on its batch."""
    ascending = np.tile(np.arange(n_players), ((n_orders + 1) // 2, 1))
    forward = np.random.default_rng(0).permuted(ascending, axis=1)
    return np.concatenate((forward, forward[:, ::-1]))[:n_orders]


def _spread(block: Floats, columns: Ints, width: int) -> Matrix:
    packed = csr_array(block)
    return csr_array((packed.data, columns[packed.indices], packed.indptr), (len(block), width))
