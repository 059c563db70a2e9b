"""Counting rows into a fixed number of counts that can be added up, and comparing two such counts.

Every comparison is of the share of rows that meet a condition, such as "at most 3.5".
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from solver.arrays import Floats, Ints
from svmd_core.drift.significance import FEWEST_ROWS, matters, p_of_ranks, p_of_shares
from svmd_core.errors import quoted
from svmd_core.schemas import Label

_N_BINS = 16
N_EDGES = _N_BINS + 2
_LARGEST = np.finfo(np.float64).max
_ROUNDING = 2.0**-22
"""A value that has been through float32 must stay in its bin."""
_MANY_LEVELS, _N_GROUPS = 16, 8


@dataclass(frozen=True, eq=False)
class Shares:
    """One row for each condition, and one column for each column that was counted."""

    before: Floats
    after: Floats
    p: Floats
    """For each column, corrected for its number of tests. 1 if no difference matters."""

    @classmethod
    def compared(cls, low: Floats, high: Floats, m: Floats, after: Floats, n: Floats) -> Self:
        """The share of the `m` reference rows is only known to lie from `low` to `high`."""
        m, n = np.broadcast_to(m, after.shape), np.broadcast_to(n, after.shape)
        before = np.where((m > 0) & (n > 0), after.clip(low, high), after)
        tested = matters(before, after) & (np.minimum(m, n) >= FEWEST_ROWS)
        p = np.full(after.shape, np.inf)
        p[tested] = p_of_shares(before[tested], m[tested], after[tested], n[tested])
        return cls(before, after, len(after) * p.min(axis=0))

    @cached_property
    def differences(self) -> Floats:
        return np.abs(self.after - self.before)


class Histogram(ABC):
    @property
    @abstractmethod
    def size(self) -> int:
        """The number of counts."""

    @abstractmethod
    def count(self, values: Floats) -> Ints:
        """`values` has a row for each row, and NaN for a gap."""

    @abstractmethod
    def n_rows(self, counts: Ints) -> int: ...

    @abstractmethod
    def compare(self, reference: Ints, counts: Ints, leeway: float = 0.0) -> Shares:
        """Each share in the reference may be off by `leeway`."""

    @abstractmethod
    def condition(self, which: int, column: int, shown: Callable[[float], str]) -> str:
        """One row of `Shares`, as words that follow the name of what was counted."""

    @abstractmethod
    def could_count(self, counts: Ints) -> bool: ...


@dataclass(frozen=True, eq=False)
class Quantiles(Histogram):
    """For each column: the rows up to each edge, the rows with a value, and all rows."""

    edges: Floats
    """N_EDGES ascending rows."""

    @classmethod
    def of(cls, values: Floats) -> Self:
        """Edges at the sixteenths, and just outside the least and the greatest value."""
        ordered = np.sort(np.ascontiguousarray(values.T))
        last = np.maximum((~np.isnan(ordered)).sum(axis=1, keepdims=True) - 1, 0)
        places = last * np.append(0, np.arange(_N_BINS + 1)) // _N_BINS
        cuts = np.nan_to_num(np.take_along_axis(ordered, places, axis=1).T)
        span = cuts[-1] / 2 - cuts[0] / 2
        near = np.abs(cuts) * _ROUNDING
        near = np.where(span > 0, np.minimum(near, span / 1000) + span * 1e-9, near + 1e-12)
        # A value that many rows have gets an edge on each side, so that a move either way shows.
        repeated = np.vstack((cuts[:-1] == cuts[1:], np.zeros_like(span, bool)))
        with np.errstate(over="ignore"):
            edges = np.where(repeated, cuts - near, cuts + near)
        return cls(np.sort(edges.clip(-_LARGEST, _LARGEST), axis=0))

    @property
    def size(self) -> int:
        return (N_EDGES + 2) * len(self.edges[0])

    def count(self, values: Floats) -> Ints:
        n_rows, width = values.shape
        # NumPy sums quickly only along the longer side.
        values = np.asarray(values, order="F" if n_rows > width else "C")
        counts = np.full((N_EDGES + 2, width), n_rows, np.int64)
        for at, edge in enumerate(self.edges):
            counts[at] = (values <= edge).sum(axis=0, dtype=np.int32)
        counts[-2] -= np.isnan(values).sum(axis=0, dtype=np.int32)
        return counts.ravel()

    def n_rows(self, counts: Ints) -> int:
        return int(counts[-1])

    def compare(self, reference: Ints, counts: Ints, leeway: float = 0.0) -> Shares:
        (before, m), (after, n) = self._shares(reference), self._shares(counts)
        shares = Shares.compared(before - leeway, before + leeway, m, after, n)
        if leeway:
            return shares
        # The ranks find a shift of the whole column in fewer rows than any one share does.
        tested = matters(shares.before[:-1], after[:-1]).any(axis=0)
        tested &= np.minimum(m[0], n[0]) >= FEWEST_ROWS
        of_ranks = np.where(tested, p_of_ranks(self._bins(reference), self._bins(counts)), np.inf)
        return Shares(shares.before, after, 2 * np.minimum(shares.p, of_ranks))

    def _shares(self, counts: Ints) -> tuple[Floats, Floats]:
        """Those up to each edge among the rows with a value, then that of the gaps; and of what."""
        table = counts.reshape(N_EDGES + 2, -1).astype(np.float64)
        wholes = table[[-2] * N_EDGES + [-1]]
        return np.vstack((table[:-2], table[-1] - table[-2])) / np.maximum(wholes, 1), wholes

    def _bins(self, counts: Ints) -> Floats:
        return np.diff(counts.reshape(N_EDGES + 2, -1)[:-1].astype(np.float64), axis=0, prepend=0)

    def condition(self, which: int, column: int, shown: Callable[[float], str]) -> str:
        if which == N_EDGES:
            return "is missing"
        edges = self.edges[:, column].tolist()
        here = shown(edges[which])
        is_below = which == 0 or any(e > edges[which] and shown(e) == here for e in edges)
        return f"is {'below' if is_below else 'at most'} {here}"

    def could_count(self, counts: Ints) -> bool:
        table = counts.reshape(N_EDGES + 2, -1)
        return bool((np.diff(table, axis=0, prepend=0) >= 0).all() and np.ptp(table[-1]) == 0)


@dataclass(frozen=True, eq=False)
class Levels(Histogram):
    """The rows of each code in one column: −2 for an unknown label, −1 for a gap, then `labels`."""

    labels: Sequence[Label]
    is_open: bool = True
    """Whether the labels are just those that the reference happens to have."""

    @property
    def size(self) -> int:
        return len(self.labels) + 2

    def count(self, values: Floats) -> Ints:
        return np.bincount(values[:, 0].astype(np.int64) + 2, minlength=self.size)

    def n_rows(self, counts: Ints) -> int:
        return int(counts.sum())

    @cached_property
    def _group_ends(self) -> Ints:
        """Among many labels each is rare, so runs of them are compared too."""
        ends = np.arange(1, _N_GROUPS) * len(self.labels) // _N_GROUPS
        return ends if len(self.labels) > _MANY_LEVELS else ends[:0]

    def compare(self, reference: Ints, counts: Ints, leeway: float = 0.0) -> Shares:
        m, n = np.array(float(reference.sum())), np.array(float(counts.sum()))
        # Another sample would have had other rare labels: as many new rows have unknown ones as
        # reference rows have lone ones (Good and Turing). Counting pairs too allows for chance.
        rare = np.where(self.is_open & (reference <= 2), reference, 0)
        rare[:2] = 0
        low, high = self._with_groups(reference - rare), self._with_groups(reference)
        high[0] += rare.sum()
        m_or_1, after = np.maximum(m, 1), self._with_groups(counts) / np.maximum(n, 1)
        return Shares.compared(low / m_or_1 - leeway, high / m_or_1 + leeway, m, after, n)

    def _with_groups(self, counts: Ints) -> Floats:
        groups = counts[2:].cumsum()[self._group_ends - 1]
        return np.concatenate((counts, groups), dtype=np.float64)[:, np.newaxis]

    def condition(self, which: int, column: int, shown: Callable[[float], str]) -> str:
        if which < 2:
            return ("is a category that training never saw", "is missing")[which]
        if which < self.size:
            return f"is {quoted(self.labels[which - 2])}"
        last = self.labels[self._group_ends[which - self.size] - 1]
        return f"sorts from {quoted(self.labels[0])} to {quoted(last)}"

    def could_count(self, counts: Ints) -> bool:
        return bool((counts >= 0).all())
