"""Where rows differ from the reference. A player that does not differ has the Shapley value 0."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Protocol, Self, cast

import numpy as np

from solver.arrays import Floats, Ints, Matrix, Sparse, csr_array


class RowChange(NamedTuple):
    """One row beside the reference, over some columns outside which both are 0."""

    columns: Ints
    row: Floats
    reference: Floats
    slots: Ints
    """Each column's player, counted among those that differ; `n_players` if it does not differ."""
    n_players: int


@dataclass(frozen=True, eq=False)
class Changes:
    """A change is one player of one row, and holds the cells in which that player differs."""

    reference: Floats
    rows: Ints
    players: Ints
    row_starts: Ints
    """Where each row's changes begin, and then their number."""
    cell_starts: Ints
    """Where each change's cells begin, and then their number."""
    columns: Ints
    values: Floats

    @classmethod
    def between(cls, x: Matrix, reference: Floats, players: Ints) -> Self:
        """`players` has the player of each column, and never descends."""
        n_rows = x.shape[0]
        if isinstance(x, np.ndarray):
            rows, columns = np.nonzero(x != reference)
        else:
            repeated = csr_array(reference[np.newaxis])[np.zeros(n_rows, np.int64)]
            differs = cast(Sparse, x != repeated)
            differs.sort_indices()
            rows, columns = (each.astype(np.int64) for each in differs.nonzero())
        is_first = np.ones(len(rows), bool)
        is_first[1:] = (np.diff(rows) != 0) | (np.diff(players[columns]) != 0)
        firsts = np.flatnonzero(is_first)
        return cls(
            reference,
            rows=rows[firsts],
            players=players[columns[firsts]],
            row_starts=np.searchsorted(rows[firsts], np.arange(n_rows + 1)),
            cell_starts=np.append(firsts, len(rows)),
            columns=columns,
            values=np.asarray(x[rows, columns]) if len(rows) else np.zeros(0),
        )

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def players_per_row(self) -> Floats:
        return np.diff(self.row_starts).astype(np.float64)

    def columns_per_row(self, sparse: bool) -> Floats:
        """At least the number of columns that `by_row` gives."""
        if not sparse:
            return np.full(len(self.row_starts) - 1, float(len(self.reference)))
        return np.diff(self.cell_starts[self.row_starts]) + float(np.count_nonzero(self.reference))

    def by_row(self, sparse: bool) -> Iterator[tuple[slice, RowChange]]:
        """Each row that differs, and where its changes are. Over all columns unless `sparse`."""
        always = np.flatnonzero(self.reference) if sparse else np.arange(len(self.reference))
        own_numbers = np.arange(len(self)) - self.row_starts[self.rows]
        cell_slots = np.repeat(own_numbers, np.diff(self.cell_starts))
        for first, last in pairwise(self.row_starts.tolist()):
            if first == last:
                continue
            cells = slice(self.cell_starts[first], self.cell_starts[last])
            columns, at = always, self.columns[cells]
            if sparse:
                columns = np.union1d(always, at)
                at = np.searchsorted(columns, at)
            reference = self.reference[columns]
            row, slots = reference.copy(), np.full(len(columns), last - first)
            row[at], slots[at] = self.values[cells], cell_slots[cells]
            yield slice(first, last), RowChange(columns, row, reference, slots, last - first)


class Method(Protocol):
    """A way to find Shapley values."""

    def cost(self, changes: Changes) -> float:
        """About how many nanoseconds `values` takes on one core, from the sizes alone."""

    def values(self, changes: Changes) -> Floats:
        """The Shapley value of each change, for each machine: (changes, machines)."""
