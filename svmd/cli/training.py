"""`svmd train` and `svmd crossval`."""

from contextlib import suppress
from typing import Annotated

import typer

from svmd import APIError, Client
from svmd.cli import views
from svmd.cli.jobs import follow, show_result
from svmd.cli.remote import Remote
from svmd.cli.sources import Data, ReadOptions, dataset_from
from svmd.cli.spec import SpecOptions
from svmd.cli.terminal import say
from svmd.results import Job


def train(
    data: Data,
    model: Annotated[str, typer.Option("--model", "-m", help="The model to add a version to.")],
    spec: SpecOptions,
    reading: ReadOptions,
    remote: Remote,
    warm_start: Annotated[
        int | None, typer.Option(metavar="VERSION", help="Start from this version's solution.")
    ] = None,
    detach: Annotated[bool, typer.Option("--detach", help="Queue the job; do not wait.")] = False,
) -> None:
    """Train a new version of a model.

    With --tune or another cross-validation option, that runs first and picks the parameters.
    """
    client, fields = remote.client, spec.fields()
    # The version names its dataset, so that is kept.
    with dataset_from(client, data, reading, keep=True) as dataset:
        job = client.jobs.train(dataset, model=model, warm_start=warm_start, **fields)
        if not detach:
            job = _finish(client, job)
    if detach:
        remote.show(job, views.job)
    else:
        show_result(remote, job)


def crossval(data: Data, spec: SpecOptions, reading: ReadOptions, remote: Remote) -> None:
    """Score a learner, or a grid of them, on held-out folds. Nothing is stored."""
    client, fields = remote.client, spec.fields()
    with dataset_from(client, data, reading) as dataset:
        job = _finish(client, client.jobs.crossval(dataset, **fields))
    show_result(remote, job)


def _finish(client: Client, job: Job) -> Job:
    """Ctrl-C stops the work too, as it would if that ran here."""
    try:
        return follow(client, job.id)
    except KeyboardInterrupt:
        with suppress(APIError):  # It has just ended.
            client.jobs.cancel(job)
        say(f"Job {job.id} is now {client.jobs.get(job).status}.")
        raise
