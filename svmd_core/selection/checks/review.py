"""The checks of what a cross-validation or a fit has given."""

from svmd_core.notices import Notice
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.plan import TrainingPlan
from svmd_core.selection.checks import answers, leaks, time_order
from svmd_core.selection.cross_validation import CrossValidation
from svmd_core.tables.table import Table


def review(
    plan: TrainingPlan, table: Table, validation: CrossValidation | None, pipeline: Pipeline | None
) -> list[Notice]:
    """`plan` is the winner's, and `pipeline` its fit on all rows."""
    warnings = answers.warn_of_training_answers(plan, pipeline) if pipeline else []
    if validation is not None:
        held_out, search = validation.out_of_fold(), validation.search
        said = {warning.code for warning in warnings}
        of_folds = answers.warn_of_held_out_answers(plan, held_out)
        warnings += [warning for warning in of_folds if warning.code not in said]
        if not search.cv_plan.splitter.cv.splitting_columns():
            warnings += time_order.warn_of_time_order(plan, table, held_out)
        warnings += leaks.warn_of_repeated_rows(plan, table, search.folds[0])
    return warnings
