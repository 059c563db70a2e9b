"""What the classes' number and sizes call for: `positive`, the metric, weights and a threshold."""

import numpy as np

from svmd_core.choices.draft import Draft, choice
from svmd_core.errors import quoted
from svmd_core.pipeline.plan import TrainingPlan
from svmd_core.pipeline.target_column import is_imbalanced
from svmd_core.selection.plan import lacking_class
from svmd_core.selection.splitting import Splitter

_FEWEST_FOR_A_THRESHOLD = 20
_UNLABELLED_NU = 0.05


def choose_for_classes(draft: Draft, plan: TrainingPlan) -> Draft:
    """This follows the choice of folds, since a metric must be defined on each of them."""
    if plan.target.task == "regression":
        reason = "The root of the mean squared error is in the target's own unit."
        return draft.choosing(choice("cv.metric", "rmse", reason))
    if np.isnan(plan.examples.y).any():
        reason = "Without labels nothing tells how many rows are anomalies, so 1 in 20 is flagged."
        return draft.choosing(choice("learner.nu", _UNLABELLED_NU, reason))
    sizes = np.bincount(plan.examples.y.astype(np.int64), minlength=len(plan.target.classes))
    if len(sizes) > 2:
        return _for_many(draft, plan, is_imbalanced(sizes))
    if plan.target.task == "classification" and not is_imbalanced(sizes):
        if draft.gives("threshold", "learner.class_weight"):
            return _unless_accuracy_misleads(draft)
        reason = "Neither class is rare, so every row counts alike."
        return draft.choosing(choice("cv.metric", "accuracy", reason))
    return _for_rare(draft, plan, int(sizes.argmin()), int(sizes.min()))


def _unless_accuracy_misleads(draft: Draft) -> Draft:
    if draft.gives("threshold"):
        return draft  # Its goal has a metric of its own.
    reason = "Accuracy would undo the class weights."
    return draft.choosing(choice("cv.metric", "balanced_accuracy", reason))


def _for_many(draft: Draft, plan: TrainingPlan, has_rare: bool) -> Draft:
    if plan.encoder.has_text and plan.learner.can_vary("multiclass", {}):
        reason = "On text, one machine for each class is as good as one for each pair, and quicker."
        draft = draft.choosing(choice("learner.multiclass", "ovr", reason))
    if draft.gives("learner.class_weight"):
        return _unless_accuracy_misleads(draft)
    if has_rare:
        reason = (
            "Some classes are rare, and Matthews' correlation gives no credit for ignoring them."
        )
        return draft.choosing(choice("cv.metric", "mcc", reason))
    reason = "No class is rare, so every row counts alike."
    return draft.choosing(choice("cv.metric", "accuracy", reason))


def _for_rare(draft: Draft, plan: TrainingPlan, rare: int, n_rare: int) -> Draft:
    target, share = plan.target, n_rare / len(plan.examples.y)
    label, is_classifier = target.scored_classes[rare], target.task == "classification"
    if is_classifier:
        reason = (
            f"Class {quoted(label)} has only {share:.1%} of the rows, so it is the one to find."
        )
        draft = draft.choosing(choice("positive", label, reason))
    assert draft.request.cv is not None
    folds = Splitter.of(draft.request.cv, plan, draft.table).split(
        plan, np.arange(len(plan.examples.y))
    )
    can_weight = plan.learner.can_vary("class_weight", {})
    can_rank = lacking_class(plan, [folds]) is None and n_rare >= _FEWEST_FOR_A_THRESHOLD
    sought = not draft.gives("positive") or target.positive == rare or not is_classifier
    metric = draft.request.cv.metric
    if not (can_rank and sought) or metric not in (None, "f1", "roc_auc", "average_precision"):
        if can_weight and metric in (None, "balanced_accuracy") and not draft.gives("threshold"):
            reason = f"Unweighted, the {n_rare} rows of class {quoted(label)} could be ignored."
            draft = draft.choosing(choice("learner.class_weight", "balanced", reason))
        if not is_classifier:
            reason = "So many of the rows are labelled as anomalies."
            draft = draft.choosing(choice("learner.nu", max(round(share, 3), 0.01), reason))
        reason = "Balanced accuracy counts both classes alike, however rare one is."
        return (
            draft
            if draft.gives("threshold")
            else draft.choosing(choice("cv.metric", "balanced_accuracy", reason))
        )

    if not draft.gives("threshold"):
        ranking = "average_precision" if is_classifier else "roc_auc"
        reason = "Accuracy hardly notices a rare class, so the order of the rows is scored."
        draft = draft.choosing(choice("cv.metric", ranking, reason))
        reason = (
            "The cut with the best F1 weighs missed rows of the rare class against false alarms."
        )
        draft = draft.choosing(choice("threshold", {"maximize": "f1"}, reason))
    if not can_weight:
        return draft
    reason = "With a threshold the classes need no weights, and fit more quickly without."
    draft = draft.choosing(choice("learner.class_weight", None, reason))
    weighted = choice("learner.class_weight", "balanced", "Weighting the rare class does better")
    return draft.or_else({"class_weight": "balanced"}, weighted)
