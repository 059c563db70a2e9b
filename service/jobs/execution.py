"""Carrying out one job, in a solver process."""

import logging
from dataclasses import replace

import sqlalchemy as sa

from service.errors import ServiceCode
from service.jobs import transitions
from service.jobs.fit_sharing import FitExchange, assist_with_fit
from service.jobs.kinds.interface import Report, Work
from service.jobs.lease import Lease
from service.jobs.outages import outlast_outages
from service.jobs.part_store import OF_FITS, count_open, holds_any, let_go
from service.jobs.prediction_store import add_predictions
from service.jobs.sharing import LeaseLostError
from service.jobs.store import get_task
from service.models.promotion import serving_warnings
from service.models.store import add_version
from service.storage.database import DatabaseUnavailableError
from service.telemetry import tracing
from solver import SolverError
from svmd_core.errors import ProblemError
from svmd_core.learners.outcomes import as_problem
from svmd_core.notices import Notice
from svmd_core.pipeline.storage_format import dump_pipeline
from svmd_core.schemas import Reply
from svmd_core.selection.predictions import HeldOutPredictions
from svmd_core.versions.description import NewVersion

logger = logging.getLogger(__name__)


def execute(work: Work) -> None:
    """Run the job and record how it ended, unless the lease has been lost by then."""
    try:
        _run(work)
        return
    except LeaseLostError:
        return
    except DatabaseUnavailableError:
        raise  # The job is not at fault, so the caller tries it again.
    except ProblemError as error:
        problem = error
    except SolverError as error:
        problem = as_problem(error)
    except MemoryError:
        detail = "The worker ran out of memory; train on fewer rows or columns."
        problem = ProblemError(ServiceCode.OUT_OF_MEMORY, detail)
    except Exception:
        logger.exception("Job %s failed", work.lease.job_id)
        detail = "The job failed unexpectedly; the worker's log has the details."
        problem = ProblemError(ServiceCode.INTERNAL_ERROR, detail)
    with work.database.write() as connection:
        transitions.fail(connection, work.lease, problem)


def _run(work: Work) -> None:
    database, lease = work.database, work.lease
    with database.read() as connection:
        if (task := get_task(connection, lease.job_id)) is None:
            return
        was_interrupted = holds_any(connection, lease)
    if was_interrupted:
        # An outage ended an earlier try under this lease, and nobody is working on its parts.
        with database.write() as connection:
            let_go(connection, lease)
    kind, spec, parent_id = task
    if parent_id:
        assist_with_fit(database, lease, parent_id, work.budget)
        with database.read() as connection:
            n_open = count_open(connection, parent_id, ~OF_FITS)
        if n_open:
            kind.assist(work, spec, parent_id)
        with database.write() as connection:
            transitions.succeed(connection, lease, None, [])
        return

    exchange = FitExchange(database, lease, work.settings.search_share_seconds)
    made = kind.run(replace(work, budget=replace(work.budget, exchange=exchange)), spec)
    if isinstance(made, Report):
        with database.write() as connection:
            if transitions.holds(connection, lease):
                made.publish(connection)
                _succeed(connection, lease, made.result, made.warnings, made.held_out)
        return
    model = kind.model_of(spec)
    version = made.noting(
        job=lease.job_id,
        dataset=spec.dataset,
        request=spec.stored(),
        description=spec.description or None,
        tags=spec.tags or {},
    )
    assert model is not None
    with tracing.span("publish"):
        outlast_outages(lambda: _publish(work, model, version), work.budget)


def _publish(work: Work, model: str, new: NewVersion) -> None:
    database, lease = work.database, work.lease
    stored = dump_pipeline(new.pipeline)
    # One transaction, so a job that succeeds has exactly one version and any other has none.
    with database.write() as connection:
        if transitions.holds(connection, lease):
            version = add_version(connection, model, new.content, stored)
            warnings = version.warnings + serving_warnings(connection, version, work.settings)
            _succeed(connection, lease, version, warnings, new.held_out)


def _succeed(
    connection: sa.Connection,
    lease: Lease,
    result: Reply,
    warnings: list[Notice],
    held_out: HeldOutPredictions | None,
) -> None:
    if held_out is not None:
        add_predictions(connection, lease.job_id, held_out)
    notices = [warning.model_dump(mode="json") for warning in warnings]
    transitions.succeed(connection, lease, result.model_dump(mode="json"), notices)
