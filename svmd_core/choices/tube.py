"""The width of a regression's tube, which should follow the noise."""

from svmd_core.choices.draft import Draft, choice
from svmd_core.pipeline.plan import TrainingPlan

_NARROW, _WIDE = 0.02, 0.3


def choose_tube(draft: Draft, plan: TrainingPlan) -> Draft:
    if not plan.learner.can_vary("epsilon", {}) or not plan.may_scale_target:
        return draft
    for epsilon, reason in (
        (_WIDE, "The target is noisy, and a wide tube does better"),
        (_NARROW, "The target has little noise, and a narrow tube does better"),
    ):
        draft = draft.or_else({"epsilon": epsilon}, choice("learner.epsilon", epsilon, reason))
    return draft
