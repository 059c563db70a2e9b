"""`svmd train` and `svmd crossval`."""

from typing import Annotated

import typer

from svmd.cli.annotations import Annotations
from svmd.cli.jobs import Detach, finish, show_result
from svmd.cli.remote import Remote
from svmd.cli.sources import Data, ReadOptions, dataset_from
from svmd.cli.spec import SpecOptions


def train(
    data: Data,
    model: Annotated[str, typer.Option("--model", "-m", help="The model to add a version to.")],
    spec: SpecOptions,
    annotations: Annotations,
    reading: ReadOptions,
    remote: Remote,
    warm_start: Annotated[
        int | None, typer.Option(metavar="VERSION", help="Start from this version's solution.")
    ] = None,
    detach: Detach = False,
) -> None:
    """Train a new version of a model.

    With --auto, svmd chooses the columns, the kernel and the rest. With --tune or another
    cross-validation option, that runs first and picks the parameters.
    """
    client, fields = remote.client, spec.fields() | annotations.fields()
    # The version names its dataset, so the upload is kept.
    with dataset_from(client, data, reading, keep=True) as dataset:
        job = client.jobs.train(dataset, model=model, warm_start=warm_start, **fields)
        if not detach:
            job = finish(client, job)
    show_result(remote, job)


def crossval(
    data: Data, spec: SpecOptions, annotations: Annotations, reading: ReadOptions, remote: Remote
) -> None:
    """Score a learner, or a grid of them, on held-out folds. Nothing is stored."""
    client, fields = remote.client, spec.fields() | annotations.fields()
    with dataset_from(client, data, reading) as dataset:
        job = finish(client, client.jobs.crossval(dataset, **fields))
    show_result(remote, job)
