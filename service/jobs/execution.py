"""Carrying out one job, in a solver process."""

import logging

import sqlalchemy as sa

from service.crossval.design import make_design
from service.crossval.grid import learner_with
from service.crossval.schemas import CvResult, Params
from service.crossval.validation import Validation, cross_validate
from service.datasets.store import read_table
from service.errors import ServiceCode
from service.jobs import transitions
from service.jobs.lease import Lease
from service.jobs.outages import outlast_outages
from service.jobs.sharing import LeaseLostError, SharedRunner, assist
from service.jobs.store import get_work
from service.models.schemas import Preprocess, VersionContent
from service.models.storage_format import dump_pipeline
from service.models.store import add_version
from service.settings import Settings
from service.storage.database import Database, DatabaseUnavailableError
from service.training.fitting import Trained, train
from service.training.plan import Plan, make_plan
from service.training.spec import TrainSpec, UpdateSpec
from service.training.updating import UpdatePlan, plan_update, update
from service.training.warm_start import starting_machines
from solver import SolverError
from svmd_core.budget import Budget
from svmd_core.errors import Code, ProblemError
from svmd_core.notices import Notice
from svmd_core.tables.table import Table

logger = logging.getLogger(__name__)


def execute(database: Database, settings: Settings, lease: Lease, budget: Budget) -> None:
    """Run the job and record how it ended, unless the lease has been lost by then."""
    try:
        _run(database, settings, lease, budget)
        return
    except LeaseLostError:
        return
    except DatabaseUnavailableError:
        raise  # No fault of the job's: the worker will have it tried again.
    except ProblemError as error:
        code, detail = error.code, error.detail
    except SolverError as error:
        code, detail = Code(error.code), str(error)
    except MemoryError:
        code = ServiceCode.OUT_OF_MEMORY
        detail = "The worker ran out of memory; train on fewer rows or columns."
    except Exception:
        logger.exception("Job %s failed", lease.job_id)
        code = ServiceCode.INTERNAL_ERROR
        detail = "The job failed unexpectedly; the worker's log has the details."
    with database.write() as connection:
        transitions.fail(connection, lease, code, detail)


def _run(database: Database, settings: Settings, lease: Lease, budget: Budget) -> None:
    with database.read() as connection:
        if (work := get_work(connection, lease.job_id)) is None:
            return
    spec, parent_id = work
    table = read_table(database, spec.dataset)
    if isinstance(spec, UpdateSpec):
        _update(database, lease, spec, plan_update(database, spec, table, settings), budget)
        return
    plan = make_plan(spec, table, settings)
    design = spec.cv and make_design(spec.cv, plan, settings)
    if design and parent_id:
        assist(database, lease, parent_id, design, budget)
        with database.write() as connection:
            transitions.succeed(connection, lease, None, [])
        return

    budget = budget.limited_to(spec.time_limit)
    # The final fit gets the time of one fold, and all that the search leaves.
    n_folds = max(2, len(design.folds)) if design else 0
    n_fits = n_folds + isinstance(spec, TrainSpec)
    validation = None
    if design:
        runner = SharedRunner(database, lease, design, settings.search_share_seconds)
        validation = cross_validate(design, runner, budget.share(0, n_folds, n_fits))
    if isinstance(spec, TrainSpec):
        budget = budget.share(n_folds, n_fits, n_fits, "Training")
        _train(database, lease, spec, table, plan, validation, budget)
    elif validation:
        cv, warnings = validation.report()
        with database.write() as connection:
            _succeed(connection, lease, cv, plan.warnings + warnings)


def _train(
    database: Database,
    lease: Lease,
    spec: TrainSpec,
    table: Table,
    plan: Plan,
    validation: Validation | None,
    budget: Budget,
) -> None:
    start, of_start = starting_machines(database, spec, table, plan)

    def fit(params: Params) -> Trained:
        return train(plan, learner_with(plan.learner, params), budget, start)

    trained = validation.search.refit(fit) if validation else fit({})
    cv, of_cv = validation.report() if validation else (None, [])
    warnings = plan.warnings + of_cv + of_start + trained.warnings
    content = _describe(lease.job_id, spec, plan, trained, cv, warnings)
    outlast_outages(lambda: _publish(database, lease, spec.model, content, trained), budget)


def _update(
    database: Database, lease: Lease, spec: UpdateSpec, plan: UpdatePlan, budget: Budget
) -> None:
    trained = update(plan, spec, budget.limited_to(spec.time_limit).stretch(0, 1, "Updating"))
    content = VersionContent(
        **trained.pipeline.facts(),
        job=lease.job_id,
        dataset=spec.dataset,
        weight=plan.earlier.weight,
        learner=trained.learner,
        preprocess=plan.earlier.preprocess,
        seed=spec.seed,
        warm_start=None,
        updated_from=spec.version,
        n_rows=len(plan.examples.rows),
        training=trained.training,
        cv=None,
        warnings=plan.warnings + trained.warnings,
    )
    outlast_outages(lambda: _publish(database, lease, spec.model, content, trained), budget)


def _publish(
    database: Database, lease: Lease, model: str, content: VersionContent, trained: Trained
) -> None:
    pipeline = dump_pipeline(trained.pipeline)
    # One transaction, so a job that succeeds has exactly one version and any other has none.
    with database.write() as connection:
        if transitions.holds(connection, lease):
            version = add_version(connection, model, content, pipeline)
            _succeed(connection, lease, version, version.warnings)


def _succeed(
    connection: sa.Connection,
    lease: Lease,
    result: VersionContent | CvResult,
    warnings: list[Notice],
) -> None:
    notices = [warning.model_dump(mode="json") for warning in warnings]
    transitions.succeed(connection, lease, result.model_dump(mode="json"), notices)


def _describe(
    job_id: str,
    spec: TrainSpec,
    plan: Plan,
    trained: Trained,
    cv: CvResult | None,
    warnings: list[Notice],
) -> VersionContent:
    return VersionContent(
        **trained.pipeline.facts(),
        job=job_id,
        dataset=spec.dataset,
        weight=spec.weight,
        learner=trained.learner,
        preprocess=Preprocess(scale=plan.scale, scale_target=plan.scale_target),
        seed=plan.seed,
        warm_start=spec.warm_start,
        n_rows=len(plan.examples.rows),
        training=trained.training,
        cv=cv,
        warnings=warnings,
    )
