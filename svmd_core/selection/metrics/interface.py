"""What a metric is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, SupportsFloat

from solver.arrays import Floats
from svmd_core.pipeline.target import Target
from svmd_core.selection.metrics.outcome import Outcome, ScoredRows


@dataclass(frozen=True)
class Metric:
    name: str
    suits: Callable[[Target], bool]
    score: Callable[[ScoredRows], SupportsFloat | None]
    """None where the rows leave it undefined."""
    minimised: bool = False
    ranks: bool = True
    """Whether a search may choose by it. Recall, for one, is perfect for a useless model."""
    reads: Literal["label", "value", "decision", "probability"] = "label"
    """What it takes from the answers."""
    row_scores: Callable[[Outcome], Floats] | None = None
    """Each row's own score, if the metric is their mean."""

    @property
    def needs_both_classes(self) -> bool:
        return self.reads == "decision"

    def of(self, target: Target, outcome: Outcome) -> float:
        """The score of rows for which it is known to be defined."""
        score = self.score(ScoredRows(target, outcome))
        assert score is not None
        return float(score)


def has_classes(target: Target) -> bool:
    return bool(target.classes)


def has_two_classes(target: Target) -> bool:
    return target.positive is not None
