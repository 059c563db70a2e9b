"""What can be refused in a request with `auto` before any feature has been read."""

from svmd_core.choices.draft import Draft
from svmd_core.choices.task import choose_task
from svmd_core.limits import Limits
from svmd_core.pipeline.features import require_column, require_names
from svmd_core.pipeline.plan import plan_target
from svmd_core.selection.plan import check_metric
from svmd_core.selection.request import CvSpec, TrainingRequest
from svmd_core.selection.thresholds import require_two_classes
from svmd_core.tables.table import Table


def check_given(request: TrainingRequest, table: Table, limits: Limits) -> None:
    request, cv = choose_task(Draft.of(request, table, limits)).request, request.cv or CvSpec()
    require_names(request, table)
    for field, name in cv.splitting_columns().items():
        require_column(table, name, f"cv.{field}")
    target = plan_target(request, table, limits).target
    check_metric(cv.metric, target)
    if request.threshold is not None:
        require_two_classes(target)
