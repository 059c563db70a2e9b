"""The ROC, precision-recall and calibration curves of a model with two classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from service.console.charts.axes import Axis, Frame
from svmd_core.selection.curves import CalibrationPoint
from svmd_core.versions.cuts import Cut

_TICKS = [(share / 100, f"{share}%") for share in range(0, 101, 25)]
_PADDING = 0.03


@dataclass(frozen=True)
class Curve:
    frame: Frame
    places: list[list[float]]
    guide: list[list[float]]
    """The ends of the line that guessing gives or, for calibration, that perfection does."""


def roc(cuts: Sequence[Cut]) -> Curve:
    points = [(cut.false_positive_rate, cut.recall) for cut in cuts]
    return _curve("False alarms among the others", "Found (recall)", points, (0, 1))


def precision_recall(cuts: Sequence[Cut]) -> Curve:
    first = cuts[0]
    n_positive = first.found + first.missed
    share = n_positive / (n_positive + first.false_alarms + first.cleared)
    points = [(cut.recall, cut.precision) for cut in cuts]
    return _curve("Found (recall)", "Right when it flags (precision)", points, (share, share))


def calibration(bins: Sequence[CalibrationPoint]) -> Curve:
    points = [(each.probability, each.share) for each in bins]
    return _curve("Probability given", "Share that came true", points, (0, 1))


def _curve(
    across: str, up: str, points: Sequence[tuple[float, float]], guide: tuple[float, float]
) -> Curve:
    x, y = (Axis(title, -_PADDING, 1 + _PADDING, _TICKS) for title in (across, up))
    frame = Frame(x, y)
    ends = np.column_stack([(0, 1), guide])
    return Curve(frame, frame.place(np.array(points)).tolist(), frame.place(ends).tolist())
