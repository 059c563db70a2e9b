"""How good a model is: its held-out score, beside that of guessing."""

from dataclasses import dataclass
from typing import Literal

from svmd_core.selection.metrics.registry import METRICS
from svmd_core.selection.results import CvResult


@dataclass(frozen=True)
class Verdict:
    metric: str
    score: float
    spread: float
    baseline: float
    n_folds: int
    optimistic: bool
    """The score is the best of several candidates', and so partly luck."""

    @property
    def lower_is_better(self) -> bool:
        return METRICS[self.metric].minimised

    @property
    def gain(self) -> float:
        """The share of guessing's error that the model removes."""
        perfect = 0.0 if self.lower_is_better else 1.0
        room = abs(perfect - self.baseline)
        return 1 - abs(perfect - self.score) / room if room else 0.0

    @property
    def standing(self) -> Literal["far", "clear", "slight", "unsure", "none"]:
        if self.gain <= 0:
            return "none"
        if abs(self.score - self.baseline) <= 2 * self.spread / self.n_folds**0.5:
            return "unsure"  # Within two standard errors of guessing.
        return "far" if self.gain >= 0.75 else "clear" if self.gain >= 0.2 else "slight"

    def bar(self, value: float) -> float:
        """The length of a score's bar, in percent."""
        longest = max(self.score, self.baseline) if self.lower_is_better else 1.0
        return round(100 * max(value, 0) / (longest or 1.0), 1)


def judge(cv: CvResult | None) -> Verdict | None:
    if cv is None:
        return None
    held_out = cv.nested or cv.best
    if held_out.mean is None or held_out.std is None:
        return None
    optimistic = cv.nested is None and len(cv.candidates) > 1
    n_folds = len(held_out.scores)
    return Verdict(cv.metric, held_out.mean, held_out.std, cv.baseline, n_folds, optimistic)
