"""A confidence interval for the difference between two models' scores on the same rows.

The jackknife leaves the same rows out of both scores, so whatever the models agree on cancels,
and it needs no formula for each metric. With dᵢ the difference without block i of g,

    variance = (g − 1) · mean((dᵢ − mean d)²)

Alone it is too sure of itself when a few rows decide the difference, and certain when none does.
So a metric that counts mistakes gets the variance of one more mistake by each model, and a metric
in which single rows can weigh heavily gets fewer degrees of freedom.
"""

import math
import sys
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from solver.arrays import Floats
from svmd_core.cancellation import stop_if_cancelled
from svmd_core.selection.metrics.interface import Metric
from svmd_core.selection.metrics.outcome import ScoredRows
from svmd_core.selection.verdict import spread

LEVEL = 0.95

_FEWEST_BLOCKS, _MOST_BLOCKS = 20, 200
_ROWS_TO_SCORE = 4_000_000
"""Each block costs a pass over all the rows, so many rows get fewer blocks."""


@dataclass(frozen=True)
class PairedDifference:
    scores: tuple[float, float]
    difference: float
    """The second score less the first."""
    interval: tuple[float, float]


def paired_difference(
    metric: Metric, first: ScoredRows, second: ScoredRows
) -> PairedDifference | None:
    """None if there are too few rows, or too few of one class, to tell what luck could do."""
    n_rows = len(first.outcome.truth)
    n_blocks = min(n_rows, max(_FEWEST_BLOCKS, min(_MOST_BLOCKS, _ROWS_TO_SCORE // n_rows)))
    if n_blocks < 2:
        return None
    blocks = np.random.default_rng(0).permutation(n_rows) % n_blocks
    differences = []
    for block in range(n_blocks):
        stop_if_cancelled()
        rest = np.flatnonzero(blocks != block)
        a, b = (metric.score(replace(s, outcome=s.outcome.take(rest))) for s in (first, second))
        if a is None or b is None:
            return None
        differences.append(float(b) - float(a))

    error, degrees = spread(differences) * math.sqrt(n_blocks - 1), n_blocks - 1.0
    if mistake := _EFFECT_OF_A_MISTAKE.get(metric.reads):
        error = math.hypot(error, mistake(metric, first), mistake(metric, second))
    if metric.reads != "label":
        degrees = min(degrees, _degrees_of_freedom(np.array(differences)))
    margin = float(stdtrit(degrees, (1 + LEVEL) / 2)) * error
    a, b = (metric.of(each.target, each.outcome) for each in (first, second))
    largest = sys.float_info.max
    return PairedDifference(
        (a, b), b - a, (max(b - a - margin, -largest), min(b - a + margin, largest))
    )


def _one_wrong_label(metric: Metric, rows: ScoredRows) -> float:
    """How far the score moves if one row's answer turns from right to wrong, or back.

    Adding it for each model counts one more disagreement in each direction. For accuracy, that is
    the variance of Bonett and Price's interval for paired proportions.
    """
    target, outcome = rows.target, rows.outcome
    sizes = rows.n_actual[: len(target.classes)]
    present = np.flatnonzero(sizes)
    if not present.size:
        return 0.0
    rarest, commonest = present[np.argsort(sizes[present], kind="stable")[[0, -1]]]
    score, moves = metric.of(target, outcome), []
    for code in {rarest, commonest}:
        row, predicted = np.argmax(outcome.truth == code), outcome.predicted.copy()
        predicted[row] = (code + 1) % len(sizes) if predicted[row] == code else code
        moves.append(abs(metric.of(target, replace(outcome, predicted=predicted)) - score))
    return max(moves)


def _one_swapped_pair(metric: Metric, rows: ScoredRows) -> float:
    """How far the score moves if two neighbours of different classes swap ranks."""
    outcome = rows.outcome
    order = np.argsort(outcome.decision)
    borders = np.flatnonzero(np.diff(outcome.truth[order] == rows.target.positive))
    pair, decision = order[borders[len(borders) // 2] + np.arange(2)], outcome.decision.copy()
    decision[pair] = decision[pair[::-1]]
    swapped = replace(outcome, decision=decision)
    return abs(metric.of(rows.target, swapped) - metric.of(rows.target, outcome))


_EFFECT_OF_A_MISTAKE = {"label": _one_wrong_label, "decision": _one_swapped_pair}


def _degrees_of_freedom(differences: Floats) -> float:
    """Satterthwaite's, for the variance: about twice the number of blocks that make it up."""
    scaled = differences / (np.abs(differences).max() or 1.0)
    squares = (scaled - scaled.mean()) ** 2
    unsteadiness = len(squares) * float(squares.var())
    return 2 * float(squares.sum()) ** 2 / unsteadiness if unsteadiness else math.inf
