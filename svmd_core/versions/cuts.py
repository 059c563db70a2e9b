"""The thresholds along a version's ROC curve, and a copy of the version with one of them.

The curve holds the out-of-fold counts at each of its points, so neither needs the dataset.
"""

from dataclasses import dataclass, replace

import numpy as np

from svmd_core.notices import WarningCode
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.target import Target
from svmd_core.selection.baseline import guess_from
from svmd_core.selection.curves import MOST_POINTS
from svmd_core.selection.metrics.outcome import Outcome, confusion
from svmd_core.selection.metrics.registry import METRICS
from svmd_core.selection.results import CvResult, measure, per_class
from svmd_core.selection.threshold_goal import ThresholdGoal
from svmd_core.selection.thresholds import Reached, StoredThreshold, doubts_about
from svmd_core.selection.verdict import Comparison, Evidence, Verdict, random_blocks
from svmd_core.versions.description import NewVersion, VersionContent

_OF_THE_EARLIER_CUT = (
    WarningCode.THRESHOLD_NOT_REACHED,
    WarningCode.THRESHOLD_UNRELIABLE,
    WarningCode.CLASS_NEVER_PREDICTED,
    WarningCode.IMBALANCED_CLASSES,
    WarningCode.NO_BETTER_THAN_BASELINE,
)


@dataclass(frozen=True)
class Errors:
    """What becomes of the held-out rows of the positive class, and of the other."""

    found: int
    missed: int
    false_alarms: int
    cleared: int

    @property
    def flagged(self) -> int:
        return self.found + self.false_alarms

    @property
    def recall(self) -> float:
        return self.found / (self.found + self.missed)

    @property
    def precision(self) -> float:
        return self.found / max(1, self.flagged)

    @property
    def false_positive_rate(self) -> float:
        return self.false_alarms / (self.false_alarms + self.cleared)


@dataclass(frozen=True)
class Cut(Errors):
    value: float
    """The threshold."""


def has_cuts(version: VersionContent) -> bool:
    """A one-class model's folds are on the final model's scale only if they chose a threshold."""
    cv = version.cv
    is_on_scale = version.task == "classification" or version.threshold is not None
    return bool(cv and cv.curves and cv.confusion and len(cv.curves.roc) > 2 and is_on_scale)


def cuts_of(version: VersionContent, target: Target) -> list[Cut]:
    """From the cut that flags the fewest rows to the one that flags the most, short of all."""
    cv, positive = version.cv, target.positive
    assert cv and cv.curves and cv.confusion and positive is not None
    n_positive, n_other = sum(cv.confusion[positive]), sum(cv.confusion[1 - positive])
    points = cv.curves.roc[1:]
    levels = [point.decision or 0.0 for point in points]
    found = [round(point.true_positive_rate * n_positive) for point in points]
    false = [round(point.false_positive_rate * n_other) for point in points]
    cuts = []
    for at in range(len(points) - 1):
        level, following = levels[at : at + 2]
        # A long curve leaves out points, whose rows must stay on the far side of the cut.
        n_between = found[at + 1] + false[at + 1] - found[at] - false[at]
        is_next = n_between == 1 or n_positive + n_other < MOST_POINTS
        value = level / 2 + following / 2 if is_next else level
        value = min(value, float(np.nextafter(max(level, following), -np.inf)))
        cuts.append(Cut(found[at], n_positive - found[at], false[at], n_other - false[at], value))
    return cuts


def own_errors(version: VersionContent, target: Target) -> Errors:
    positive = target.positive
    assert version.cv and version.cv.confusion and positive is not None
    of_positive, of_other = version.cv.confusion[positive], version.cv.confusion[1 - positive]
    other = 1 - positive
    return Errors(of_positive[positive], of_positive[other], of_other[positive], of_other[other])


def with_cut(version: VersionContent, pipeline: Pipeline, cut: Cut) -> NewVersion:
    """The same machines, with the scores that depend on the threshold counted anew.

    It has no summary for drift, since the earlier one counts the earlier predictions.
    """
    target, goal = pipeline.target, ThresholdGoal(value=cut.value)
    assert version.cv is not None and target.positive is not None
    counts = [cut.found, cut.missed, cut.false_alarms, cut.cleared]
    is_positive = np.repeat([True, True, False, False], counts)
    flagged = np.repeat([True, False, True, False], counts)
    truth, predicted = (1.0 * (each == target.positive) for each in (is_positive, flagged))
    reached = Reached.of(goal, flagged, is_positive)
    chosen = StoredThreshold(
        goal=goal, value=cut.value, reached=reached, held_out=reached, n_positive=sum(counts[:2])
    )
    cv = _recounted(version.cv, target, Outcome(truth, predicted, predicted))
    kept = [each for each in version.warnings if each.code not in _OF_THE_EARLIER_CUT]
    asked = {"threshold": goal.model_dump()}
    changes = {
        "threshold": chosen,
        "cv": cv.model_copy(update={"threshold": chosen}),
        "warnings": kept + cv.verdict.warnings() + doubts_about(chosen, target),
        "choices": version.choices and [c for c in version.choices if c.field != "threshold"],
        "spec": version.spec and version.spec | asked,
        "request": version.request and version.request | asked,
    }
    content = VersionContent.model_validate(dict(version) | changes)
    return NewVersion(content, replace(pipeline, threshold=cut.value, summary=None))


def _recounted(cv: CvResult, target: Target, outcome: Outcome) -> CvResult:
    of_labels = {
        name: score for name, score in measure(target, outcome) if METRICS[name].reads == "label"
    }
    changes = {
        "metrics": cv.metrics.model_copy(update=of_labels),
        "confusion": confusion(target, outcome).tolist(),
        "per_class": per_class(target, outcome),
        "verdict": _verdict(cv.verdict, target, outcome),
    }
    return cv.model_copy(update=changes)


def _verdict(earlier: Verdict, target: Target, outcome: Outcome) -> Verdict:
    """A cut that was picked by looking at these rows cannot turn doubt into praise."""
    metric, truth = METRICS[earlier.metric], outcome.truth
    if metric.reads != "label":
        return earlier
    is_sure = earlier.code == "better_than_baseline"
    doubt = None if is_sure else "its threshold was picked on the same rows"
    evidence = Evidence(metric, metric.of(target, outcome), earlier.baseline, doubt=doubt)
    guessed = guess_from(target, truth, None, truth)
    return Comparison(target, outcome, guessed, random_blocks(len(truth))).judge(evidence)
