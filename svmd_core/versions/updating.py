"""From a described model and new rows to the model that has also learnt from those."""

from dataclasses import dataclass

from svmd_core.budget import Budget
from svmd_core.learners.options import UpdateOptions
from svmd_core.limits import Limits
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.preprocessing import column_scale
from svmd_core.pipeline.updating import UpdatePlan, plan_update
from svmd_core.tables.table import Table
from svmd_core.transforms.pca import require_room_for_pca
from svmd_core.versions.description import NewVersion, VersionContent
from svmd_core.versions.summarising import with_training_summary


@dataclass(frozen=True, eq=False)
class CheckedUpdate:
    earlier: VersionContent
    options: UpdateOptions
    plan: UpdatePlan


def check_update(
    earlier: VersionContent,
    pipeline: Pipeline,
    options: UpdateOptions,
    table: Table,
    limits: Limits,
) -> CheckedUpdate:
    plan = plan_update(pipeline, earlier.learner, earlier.weight, options, table)
    n_rows = len(plan.examples.rows)
    pipeline.encoder.check_limits(n_rows, column_scale(earlier.preprocess.scale), limits)
    if earlier.preprocess.pca:
        require_room_for_pca(pipeline.width, n_rows, 0, limits)
    return CheckedUpdate(earlier, options, plan)


def update(checked: CheckedUpdate, budget: Budget) -> NewVersion:
    plan = checked.plan
    trained = plan.run(budget.limited_to(checked.options.time_limit).stretch(0, 1, "Updating"))
    return NewVersion.of(
        with_training_summary(trained.pipeline, plan.examples),
        weight=checked.earlier.weight,
        learner=trained.learner,
        preprocess=checked.earlier.preprocess,
        seed=plan.seed,
        n_rows=len(plan.examples.rows),
        training=trained.training,
        warnings=plan.warnings + trained.warnings,
    )
