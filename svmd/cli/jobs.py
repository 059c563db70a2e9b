"""`svmd jobs`."""

import sys
from contextlib import suppress
from itertools import islice
from typing import Annotated, TypeAlias

import typer

from svmd import APIError, Client, TransportError
from svmd.cli import views
from svmd.cli.annotations import Search
from svmd.cli.remote import Limit, Remote
from svmd.cli.terminal import Yes, confirm, progress_bar, say, warn
from svmd.results import CrossValidation, Dataset, Importance, Job, Version

JobId: TypeAlias = Annotated[str, typer.Argument(metavar="JOB", help="The job's id.")]
Detach: TypeAlias = Annotated[bool, typer.Option("--detach", help="Queue the job; do not wait.")]


def list_(
    search: Search,
    remote: Remote,
    status: Annotated[
        str | None, typer.Option(help="queued, running, succeeded, failed or cancelled.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="Only the jobs of this model.")] = None,
    limit: Limit = 20,
) -> None:
    """List jobs, newest first."""
    jobs = remote.client.jobs.list(status=status, model=model, **search.fields())
    remote.show(list(islice(jobs, limit or None)), views.jobs)


def show(job: JobId, remote: Remote) -> None:
    """Describe a job and its result."""
    found = remote.client.jobs.get(job)
    warn(found.warnings)
    remote.show(found, views.job)


def wait(job: JobId, remote: Remote) -> None:
    """Follow a job and print its result. Ctrl-C leaves it running."""
    show_result(remote, follow(remote.client, job))


def predictions(job: JobId, remote: Remote) -> None:
    """Print the out-of-fold predictions of a job that has cross-validated, as CSV."""
    if remote.json:
        remote.show(list(remote.client.jobs.predictions(job)), print)
    else:
        sys.stdout.write(remote.client.jobs.predictions_csv(job))


def cancel(job: JobId, remote: Remote) -> None:
    """Stop a queued or running job."""
    remote.show(remote.client.jobs.cancel(job), views.job)


def delete(job: JobId, remote: Remote, yes: Yes = False) -> None:
    """Delete a job that has ended. A version or dataset that it made stays."""
    found = remote.client.jobs.get(job)
    confirm(f"Delete {found.id} and its result?", yes)
    remote.client.jobs.delete(found)
    say(f"Deleted {found.id}.")


COMMANDS = (list_, show, wait, predictions, cancel, delete)


def follow(client: Client, job_id: str) -> Job:
    with progress_bar("Queued") as bar:

        def draw(job: Job) -> None:
            bar.update(job.progress.fraction, views.doing(job))

        try:
            return client.jobs.wait(job_id, on_progress=draw)
        except TransportError as error:
            raise TransportError(f"{error} Follow on with `svmd jobs wait {job_id}`.") from error


def finish(client: Client, job: Job) -> Job:
    """Follow a job that this command started. Ctrl-C cancels the job."""
    try:
        return follow(client, job.id)
    except KeyboardInterrupt:
        with suppress(APIError):  # The job may have just ended.
            client.jobs.cancel(job)
        say(f"Job {job.id} is now {client.jobs.get(job).status}.")
        raise


def show_result(remote: Remote, job: Job) -> None:
    """Print a job's result, or the job itself while it has no result."""
    if job.ended:
        warn(job.warnings)
    match job.result:
        case Version():
            remote.show(job.result, views.version)
        case CrossValidation():
            remote.show(job.result, views.cross_validation)
        case Importance():
            remote.show(job.result, views.importance)
        case Dataset():
            remote.show(job.result, views.dataset)
        case _:
            remote.show(job, views.job)
