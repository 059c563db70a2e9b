"""Counting rows as they are predicted, at a cost that does not grow with their rate."""

from threading import Lock

import numpy as np

from solver.arrays import Floats, Ints
from svmd_core.drift.summary import Measured, Summary, sample_rows
from svmd_core.encoding.table_encoder import Inputs

BURST_CELLS = 2**21
"""What a tally may count before it needs `allow`. A cell takes some 15 ns."""

_CELLS_PER_CALL, _CELLS_PER_GAUGE = 200, 100
_PENDING_CELLS = 2**17
"""Counting has a cost for each call, so small batches wait for each other."""


class Tally:
    """Counts every row while its allowance lasts, and then skips whole batches.

    A batch of any size is taken while any allowance is left, so that skipping favours no size.
    """

    def __init__(self, summary: Summary, most_rows: int) -> None:
        self.summary, self._most_rows = summary, most_rows
        self._allowance = BURST_CELLS
        self._n_rows = self._n_pending_cells = 0
        self._counts: Ints | None = None
        self._pending: list[Measured] = []
        self._lock = Lock()

    def add(self, inputs: Inputs, predicted: Floats | None) -> None:
        """Without `predicted`, only the inputs are counted."""
        with self._lock:
            self._n_rows += inputs.n_rows
        if self._allowance <= 0 or not inputs.n_rows:
            return
        if inputs.n_rows > self._most_rows:
            rows = sample_rows(inputs.n_rows, self._most_rows, seed=self._n_rows)
            inputs, predicted = inputs.take(rows), None if predicted is None else predicted[rows]
        measured = self.summary.measure(inputs, np.empty(0) if predicted is None else predicted)
        cost = _CELLS_PER_CALL + inputs.n_rows
        for gauge, own in zip(self.summary.gauges, measured, strict=False):
            cost += _CELLS_PER_GAUGE + gauge.cost(own)
        with self._lock:
            self._allowance -= cost
            self._n_pending_cells += cost
            self._pending.append(measured)
            is_due = self._n_pending_cells >= _PENDING_CELLS
        if is_due:
            self._count_pending()

    def allow(self, n_cells: int) -> None:
        with self._lock:
            self._allowance = min(BURST_CELLS, self._allowance + n_cells)

    @property
    def is_at_rest(self) -> bool:
        """Whether a new tally would be the same."""
        return not self._n_rows and self._allowance == BURST_CELLS

    def drain(self) -> tuple[int, Ints] | None:
        """The number of rows since the last call, and the counts of those that were counted."""
        self._count_pending()
        with self._lock:
            n_rows, counts, self._n_rows, self._counts = self._n_rows, self._counts, 0, None
        if counts is None:
            return (n_rows, np.zeros_like(self.summary.counts)) if n_rows else None
        return n_rows, counts

    def restore(self, n_rows: int, counts: Ints) -> None:
        """Take back what `drain` gave."""
        with self._lock:
            self._n_rows += n_rows
            self._counts = counts if self._counts is None else self._counts + counts

    def _count_pending(self) -> None:
        with self._lock:
            pending, self._pending, self._n_pending_cells = self._pending, [], 0
        if pending:
            self.restore(0, self.summary.count(pending))
