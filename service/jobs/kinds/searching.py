"""What training and cross-validation share: their request, and a search that workers share."""

from service.jobs.kinds.interface import JobSpec, Work
from service.jobs.sharing import SharedRunner
from service.schemas import EXAMPLE_DATASET_ID
from svmd_core.selection.request import TrainingRequest
from svmd_core.selection.search import Runner
from svmd_core.versions.training import CheckedRequest

EXAMPLE_DATA = {"dataset": EXAMPLE_DATASET_ID, "target": "fruit"}


class Spec(TrainingRequest, JobSpec):
    """What to fit, and on what."""


def shared_runner(work: Work, checked: CheckedRequest) -> Runner | None:
    if checked.cv_plan is None:
        return None
    after = work.settings.search_share_seconds
    return SharedRunner(work.database, work.lease, checked.cv_plan, after)
