"""What training and cross-validation share: their request, and a search that workers share."""

from typing import Any

from service.jobs.kinds.interface import JobSpec, Work
from service.jobs.sharing import SharedRunner
from service.schemas import EXAMPLE_DATASET_ID
from svmd_core.selection.request import TrainingRequest
from svmd_core.selection.search import Runner
from svmd_core.versions.training import CheckedRequest

EXAMPLE_DATA = {"dataset": EXAMPLE_DATASET_ID, "target": "fruit"}


class Spec(TrainingRequest, JobSpec):
    """What to fit, and on what."""

    def stored(self) -> dict[str, Any]:
        return self.as_given() if self.auto else super().stored()


def shared_runner(work: Work, checked: CheckedRequest) -> Runner | None:
    # An assistant would have to repeat the trials of `auto` to learn what the parts are of.
    if checked.cv_plan is None or checked.trials is not None:
        return None
    after = work.settings.search_share_seconds
    return SharedRunner(work.database, work.lease, checked.cv_plan, after)
