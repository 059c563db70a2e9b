"""The linear kernel against the Gaussian."""

from collections.abc import Sequence

from svmd_core.choices.draft import Draft, choice
from svmd_core.choices.entries import Entry
from svmd_core.learners.options import Params
from svmd_core.pipeline.plan import TrainingPlan

_FIELD = "learner.kernel.type"
_MANY_ROWS = 2000
"""From there a Gaussian kernel on text costs many times the linear one, and hardly ever gains."""
_VOCABULARY = 10_000


def kernels_to_try(draft: Draft, plan: TrainingPlan) -> list[Params]:
    """The simplest first."""
    if draft.gives("learner.kernel") or not plan.learner.can_vary("kernel", {}):
        return [{}]
    # A plane cannot enclose rows, and one that separates a sample may not separate them all.
    if plan.learner.type in ("one_class", "hard_margin"):
        return [{"kernel": "rbf"}]
    is_text = all(encoder.is_text for encoder in plan.encoder.encoders)
    is_large = len(plan.examples.rows) >= _MANY_ROWS and plan.width >= _VOCABULARY
    if is_large and (is_text or plan.encoder.schema.sparse):
        return [{"kernel": "linear"}]
    return [{"kernel": "linear"}, {"kernel": "rbf"}]


def choose_kernel(
    draft: Draft, plan: TrainingPlan, entries: Sequence[Entry], beaten: Sequence[Entry] = ()
) -> tuple[Draft, Entry | None]:
    """`entries` reached the end of the trials. `beaten` has both, from when one dropped out."""
    kernels = [each["kernel"] for each in kernels_to_try(draft, plan) if each]
    winner = entries[-1] if entries else None
    if len(entries) == 2:
        linear, gaussian = entries
        margin = gaussian.clear_margin * (2 if _is_wide(plan) else 1)
        winner = linear if linear.shortfall <= gaussian.shortfall + margin else gaussian
    draft = winner.draft if winner else draft
    if not kernels:
        return draft, winner
    kernel = winner.contest.departures["kernel"] if winner else kernels[0 if _is_wide(plan) else -1]
    if len(pair := beaten or entries) == 2 and kernel == "linear":
        reason = f"The linear kernel is simpler, and about as good: {pair[0].beside(pair[1])}."
    elif len(pair) == 2:
        reason = f"The Gaussian kernel does better than the linear: {pair[1].beside(pair[0])}."
    elif kernel == "linear":
        reason = "With more columns than rows a plane can separate them, and is quick to find."
    else:
        reason = "The Gaussian kernel can follow any shape."
    return draft.choosing(choice(_FIELD, kernel, reason)), winner


def _is_wide(plan: TrainingPlan) -> bool:
    return plan.width >= len(plan.examples.rows)
