"""Counting rows as they are predicted, at a cost that does not grow with their rate.

Each row is counted with a chance of 1/w and then has the weight w, so that the counts are those
of all the rows, but for chance. w is 1 until an allowance of work runs out.
"""

from collections import defaultdict
from threading import Lock

import numpy as np

from solver.arrays import Floats, Ints
from svmd_core.drift.summary import Measured, Summary
from svmd_core.encoding.table_encoder import Inputs

BURST_CELLS = 2**21
"""What a tally counts before it begins to sample."""

_CELLS_PER_DOUBLING = 2**17
"""Each doubling of w lends the allowance this much, and each halving pays it back."""
_CELLS_PER_CALL, _CELLS_TO_SAMPLE = 300, 1000
_CELLS_PER_COLD_CALL, _CELLS_PER_COLD_GAUGE = 600, 200
"""Code that runs for only some calls has left the processor's caches, and takes thrice as long."""
_PENDING_CELLS = 2**17
"""Counting has a cost for each call, so small batches wait for each other."""


def no_totals(summary: Summary) -> Ints:
    """Totals are the weighted counts, and then the rows' Σw². They can be added up."""
    return np.zeros(len(summary.counts) + 1, np.int64)


def effective_counts(summary: Summary, totals: Ints) -> Ints:
    """Those of an unweighted sample that tells as much, which has (Σw)²/Σw² rows (Kish)."""
    factor = summary.n_rows(totals) / max(1, int(totals[-1]))
    return np.asarray(np.rint(totals[:-1] * factor), np.int64)


class Tally:
    """Any thread may use it."""

    def __init__(self, summary: Summary, most_rows: int, seed: int | None = None) -> None:
        """Of one batch, about `most_rows` are counted at most."""
        self.summary, self._most_rows = summary, most_rows
        self._allowance, self._weight = BURST_CELLS, 1
        self._n_rows = self._n_to_skip = self._n_pending_cells = 0
        self._totals: Ints | None = None
        self._pending = defaultdict[int, list[Measured]](list)
        self._random, self._lock = np.random.default_rng(seed), Lock()

    def add(self, inputs: Inputs, predicted: Floats | None) -> None:
        """Without `predicted`, only the inputs are counted."""
        n_rows, cost = inputs.n_rows, _CELLS_PER_CALL
        with self._lock:
            self._n_rows += n_rows
            if self._n_to_skip >= n_rows:
                self._n_to_skip -= n_rows
                return
            weight, rows = self._draw(n_rows)
        if rows is not None:
            inputs, predicted = inputs.take(rows), None if predicted is None else predicted[rows]
            cost += _CELLS_TO_SAMPLE
        if weight > 1:
            cost += _CELLS_PER_COLD_CALL + _CELLS_PER_COLD_GAUGE * len(self.summary.gauges)
        measured = self.summary.measure(inputs, np.empty(0) if predicted is None else predicted)
        for gauge, own in zip(self.summary.gauges, measured, strict=False):
            cost += gauge.cost(own)
        with self._lock:
            self._pending[weight].append(measured)
            self._n_pending_cells += cost
            self._allowance -= cost
            if self._allowance < 0:
                self._allowance = _CELLS_PER_DOUBLING
                self._set_weight(2 * self._weight)
            is_due = self._n_pending_cells >= _PENDING_CELLS
        if is_due:
            self._count_pending()

    def _draw(self, n_rows: int) -> tuple[int, Ints | None]:
        """The weight, and the rows to count unless all are."""
        first, weight = self._n_to_skip, max(self._weight, -(-n_rows // self._most_rows))
        self._set_weight(self._weight)
        if weight == 1 or n_rows == 1:
            return weight, None
        later = first + 1 + np.flatnonzero(self._random.random(n_rows - first - 1) * weight < 1)
        return weight, np.append(first, later)

    def _set_weight(self, weight: int) -> None:
        """The gap to the next counted row is drawn ahead, so that skipping costs a subtraction."""
        self._weight = weight
        self._n_to_skip = 0 if weight == 1 else int(self._random.geometric(1 / weight)) - 1

    def allow(self, n_cells: int) -> None:
        """Call this regularly, before `drain`."""
        with self._lock:
            self._allowance = min(BURST_CELLS, self._allowance + n_cells)
            while self._weight > 1 and self._allowance > 4 * _CELLS_PER_DOUBLING:
                self._allowance -= _CELLS_PER_DOUBLING
                self._set_weight(self._weight // 2)
                if self._n_rows:  # While rows keep coming, one step at a time.
                    break

    @property
    def is_at_rest(self) -> bool:
        """Whether a new tally would be the same."""
        return not self._n_rows and self._allowance == BURST_CELLS

    def drain(self) -> tuple[int, Ints] | None:
        """The number of rows since the last call, and their totals."""
        self._count_pending()
        with self._lock:
            n_rows, totals, self._n_rows, self._totals = self._n_rows, self._totals, 0, None
        if totals is None:
            return (n_rows, no_totals(self.summary)) if n_rows else None
        return n_rows, totals

    def restore(self, n_rows: int, totals: Ints) -> None:
        """Take back what `drain` gave."""
        with self._lock:
            self._n_rows += n_rows
            self._totals = totals if self._totals is None else self._totals + totals

    def _count_pending(self) -> None:
        with self._lock:
            pending, self._pending, self._n_pending_cells = self._pending, defaultdict(list), 0
        for weight, batches in pending.items():
            counts = self.summary.count(batches)
            self.restore(0, weight * np.append(counts, weight * self.summary.n_rows(counts)))
