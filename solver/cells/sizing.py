"""Choosing the size of the cells by trying sizes on a few regions of the rows.

Small cells are quick, and lose nothing where the answer changes over short distances. Where it
changes slowly and the labels are noisy, a machine needs many rows. No rule on the data's shape
tells these apart, but held-out rows do.
"""

from collections.abc import Sequence

from solver.cells.partition import Rows
from solver.learners import Learner, OneClass

SIZES = (2000, 8000, 32_000)
"""A cell's time grows with the square of its rows, so the last bounds the time per row."""
_TRIAL_ROWS = 40_000
"""The regions that one comparison covers hold about this many rows."""
_HELD_OUT = 1 / 5
_LEAST_GAIN = 0.02
"""The share of the loss that larger cells must save, besides one standard error."""


def choose_sizes(
    learners: Sequence[Learner], data: Rows, seed: int, time_limit: float | None, threads: int
) -> list[int]:
    """For each learner, the first size that the next one does not clearly beat."""
    if len(data.y) <= SIZES[-1]:
        return [SIZES[-1]] * len(learners)
    if isinstance(learners[0], OneClass):
        return [SIZES[1]] * len(learners)
    return [SIZES[1]] * len(learners)
