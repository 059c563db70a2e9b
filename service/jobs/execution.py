"""Carrying out one job, in a solver process."""

import logging

import sqlalchemy as sa

from service.crossval.schemas import CvResult
from service.crossval.validation import check_cv, cross_validate
from service.datasets.store import read_table
from service.errors import Code, ServiceError
from service.jobs import transitions
from service.jobs.lease import Lease
from service.jobs.store import get_spec
from service.models.schemas import Preprocess, Training, VersionContent
from service.models.storage_format import dump_pipeline
from service.models.store import add_version
from service.notices import Notice
from service.settings import Settings
from service.storage.database import Database
from service.training.budget import Budget
from service.training.fitting import Trained, train
from service.training.plan import Plan, make_plan
from service.training.spec import TrainSpec
from solver import SolverError

logger = logging.getLogger(__name__)


def execute(database: Database, settings: Settings, lease: Lease, budget: Budget) -> None:
    """Run the job and record how it ended, unless the lease has been lost by then."""
    try:
        _run(database, settings, lease, budget)
        return
    except sa.exc.OperationalError:
        raise  # No fault of the job's: the worker will have it tried again.
    except ServiceError as error:
        code, detail = error.code, error.detail
    except SolverError as error:
        code, detail = Code(error.code), str(error)
    except MemoryError:
        code = Code.OUT_OF_MEMORY
        detail = "The worker ran out of memory; train on fewer rows or columns."
    except Exception:
        logger.exception("Job %s failed", lease.job_id)
        code = Code.INTERNAL_ERROR
        detail = "The job failed unexpectedly; the worker's log has the details."
    with database.write() as connection:
        transitions.fail(connection, lease, code, detail)


def _run(database: Database, settings: Settings, lease: Lease, budget: Budget) -> None:
    with database.read() as connection:
        spec = get_spec(connection, lease.job_id)
    plan = make_plan(spec, read_table(database, spec.dataset), settings)
    budget = budget.limited_to(spec.time_limit)
    n_folds = spec.cv.folds if spec.cv else 0
    n_fits = n_folds + isinstance(spec, TrainSpec)

    cv, warnings = None, plan.warnings
    if spec.cv is not None:
        cv, raised = cross_validate(spec.cv, plan, budget.share(0, n_folds, n_fits, "Validating"))
        warnings = warnings + check_cv(spec.cv, plan) + raised
    if not isinstance(spec, TrainSpec):
        assert cv is not None
        with database.write() as connection:
            _succeed(connection, lease, cv, warnings)
        return

    trained = train(plan, plan.examples, budget.share(n_folds, n_fits, n_fits, "Training"))
    content = _describe(lease.job_id, spec, plan, trained, cv, warnings + trained.warnings)
    pipeline = dump_pipeline(trained.pipeline)
    # One transaction, so a job that succeeds has exactly one version and any other has none.
    with database.write() as connection:
        if transitions.holds(connection, lease):
            version = add_version(connection, spec.model, content, pipeline)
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
    target = trained.pipeline.target
    return VersionContent(
        job=job_id,
        dataset=spec.dataset,
        task=target.task,
        target=target.name,
        weight=spec.weight,
        learner=trained.learner,
        preprocess=Preprocess(scale=plan.scale, scale_target=plan.scale_target),
        seed=plan.seed,
        sparse=plan.schema.sparse,
        features=list(plan.schema.features),
        classes=list(target.classes) if target.task == "classification" else None,
        positive=None if target.positive is None else target.classes[target.positive],
        n_rows=len(plan.examples.rows),
        n_support=len(trained.pipeline.model.support_rows),
        training=Training.model_validate(trained.report, from_attributes=True),
        cv=cv,
        warnings=warnings,
    )
