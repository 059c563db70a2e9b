"""`svmd models`."""

from itertools import islice
from typing import Annotated, Any, TypeAlias

import typer

from svmd._models import text_columns
from svmd.cli import lifecycle_views, views
from svmd.cli.annotations import Annotations, Search
from svmd.cli.jobs import Detach, finish, show_result
from svmd.cli.remote import Limit, Remote
from svmd.cli.sources import Data, ReadOptions, dataset_from
from svmd.cli.terminal import Yes, confirm, print_json, progress_bar, say, warn
from svmd.results import Version

ModelName: TypeAlias = Annotated[str, typer.Argument(metavar="MODEL", help="The model's name.")]
AliasName: TypeAlias = Annotated[str, typer.Argument(metavar="ALIAS", help="Such as production.")]
OptionalAlias: TypeAlias = Annotated[str, typer.Argument(metavar="[ALIAS]", help="Its name.")]
Reference: TypeAlias = Annotated[str, typer.Option(help="A number, an alias or latest.")]
IfVersion: TypeAlias = Annotated[
    int | None, typer.Option(help="Only if the alias is at this version now.")
]
Threshold: TypeAlias = Annotated[
    float | None,
    typer.Option(
        help="The probability from which the positive class is predicted. "
        "It overrides the version's own threshold."
    ),
]


def list_(search: Search, remote: Remote) -> None:
    """List models and their aliases."""
    remote.show(list(remote.client.models.list(**search.fields())), views.models)


def show(model: ModelName, remote: Remote, version: Reference = "latest") -> None:
    """Describe a version."""
    found = remote.client.models.version(model, version)
    warn(found.warnings)
    remote.show(found, views.version)


def versions(model: ModelName, search: Search, remote: Remote) -> None:
    """List a model's versions, oldest first."""
    models = remote.client.models
    aliases = models.get(model).aliases
    listed = list(models.versions(model, **search.fields()))
    remote.show(listed, lambda found: views.versions(found, aliases))


def annotate(
    model: ModelName,
    annotations: Annotations,
    remote: Remote,
    version: Annotated[str | None, typer.Option(help="This version, and not the model.")] = None,
    untag: Annotated[list[str] | None, typer.Option(metavar="KEY", help="Remove a tag.")] = None,
) -> None:
    """Give a model or a version a description and tags, and print those that it has."""
    models, fields = remote.client.models, annotations.fields()
    fields["tags"] = dict.fromkeys(untag or ()) | (fields["tags"] or {})
    if version is None:
        remote.show(models.annotate(model, **fields), lifecycle_views.model_annotations)
    else:
        annotated = models.annotate_version(model, version, **fields)
        remote.show(annotated, lifecycle_views.version_annotations)


def parameters(model: ModelName, remote: Remote, version: Reference = "latest") -> None:
    """Print a version's preprocessing, support vectors and coefficients as JSON."""
    print_json(remote.client.models.parameters(model, version))


def evaluate(
    model: ModelName,
    data: Data,
    reading: ReadOptions,
    remote: Remote,
    version: Reference = "latest",
    threshold: Threshold = None,
) -> None:
    """Score a version on data that has its target column."""
    client = remote.client
    pinned = client.models.version(model, version)
    with (
        dataset_from(client, data, reading, text_columns=_labelled_text(pinned)) as dataset,
        progress_bar("Evaluating"),
    ):
        scores = client.models.evaluate(model, dataset, version=pinned.version, threshold=threshold)
    warn(scores.warnings)
    remote.show(scores, views.evaluation)


def evaluations(
    model: ModelName, remote: Remote, version: Reference = "latest", limit: Limit = 20
) -> None:
    """List a version's stored evaluations, newest first."""
    found = remote.client.models.evaluations(model, version)
    remote.show(list(islice(found, limit or None)), lifecycle_views.evaluations)


def compare(
    model: ModelName,
    data: Data,
    reading: ReadOptions,
    remote: Remote,
    first: Annotated[str, typer.Argument(metavar="[A]", help="A version.")] = "production",
    second: Annotated[str, typer.Argument(metavar="[B]", help="The other one.")] = "latest",
    metric: Annotated[str | None, typer.Option(help="By default one that suits the rows.")] = None,
) -> None:
    """Score two versions on the same data, and say whether one is better by more than luck."""
    client = remote.client
    pinned = [client.models.version(model, each) for each in (first, second)]
    as_text = dict.fromkeys(name for each in pinned for name in _labelled_text(each))
    with (
        dataset_from(client, data, reading, text_columns=as_text) as dataset,
        progress_bar("Comparing"),
    ):
        numbers = [each.version for each in pinned]
        found = client.models.compare(model, dataset, versions=numbers, metric=metric)
    warn(found.warnings)
    remote.show(found, lifecycle_views.comparison)


def importance(
    model: ModelName,
    data: Data,
    reading: ReadOptions,
    remote: Remote,
    version: Reference = "latest",
    metric: Annotated[str | None, typer.Option(help="By default one that suits the rows.")] = None,
    repeats: Annotated[int | None, typer.Option(help="Shuffles of each feature (5).")] = None,
    max_rows: Annotated[int | None, typer.Option(help="Score only a random sample.")] = None,
    seed: Annotated[int | None, typer.Option(help="For the shuffles and the sample.")] = None,
) -> None:
    """Rank the features by how much worse a version scores when each is shuffled."""
    client = remote.client
    pinned = client.models.version(model, version)
    spec: dict[str, Any] = {
        "metric": metric,
        "repeats": repeats,
        "max_rows": max_rows,
        "seed": seed,
    }
    with dataset_from(client, data, reading, text_columns=_labelled_text(pinned)) as dataset:
        job = client.jobs.importance(dataset, model=model, version=pinned.version, **spec)
        job = finish(client, job)
    show_result(remote, job)


def update(
    model: ModelName,
    data: Data,
    annotations: Annotations,
    reading: ReadOptions,
    remote: Remote,
    version: Reference = "latest",
    memory: Annotated[
        float | None, typer.Option(help="Least squares: the weight left to earlier rows, 0 to 1.")
    ] = None,
    epochs: Annotated[int | None, typer.Option(help="Delta rule: passes over the rows.")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="Delta rule: up to 1.")] = None,
    seed: Annotated[int | None, typer.Option(help="For the order of the rows.")] = None,
    time_limit: Annotated[float | None, typer.Option(help="In seconds.")] = None,
    detach: Detach = False,
) -> None:
    """Let an RBF network go on learning from new rows alone, into a new version."""
    client = remote.client
    pinned = client.models.version(model, version)
    as_text = _labelled_text(pinned)
    # The version names its dataset, so the upload is kept.
    with dataset_from(client, data, reading, keep=True, text_columns=as_text) as dataset:
        job = client.jobs.update(
            dataset,
            model=model,
            version=pinned.version,
            memory=memory,
            epochs=epochs,
            learning_rate=learning_rate,
            seed=seed,
            time_limit=time_limit,
            **annotations.fields(),
        )
        if not detach:
            job = finish(client, job)
    show_result(remote, job)


def alias(
    model: ModelName,
    name: AliasName,
    version: Annotated[str, typer.Argument(metavar="VERSION", help="A number, alias or latest.")],
    remote: Remote,
    if_version: IfVersion = None,
    force: Annotated[
        bool, typer.Option("--force", help="Accept an unconverged or incompatible version.")
    ] = False,
) -> None:
    """Point an alias at a version."""
    models = remote.client.models
    number = models.version(model, version).version
    moved = models.set_alias(model, name, number, if_version=if_version, force=force)
    remote.show(moved, views.alias)


def unalias(
    model: ModelName, name: AliasName, remote: Remote, if_version: IfVersion = None
) -> None:
    """Remove an alias."""
    remote.client.models.delete_alias(model, name, if_version=if_version)
    say(f"Removed the alias {name} of {model}.")


def history(
    model: ModelName, remote: Remote, name: OptionalAlias = "production", limit: Limit = 20
) -> None:
    """List the moves of an alias, newest first."""
    moves = remote.client.models.history(model, name)
    remote.show(list(islice(moves, limit or None)), lifecycle_views.history)


def rollback(
    model: ModelName,
    remote: Remote,
    name: OptionalAlias = "production",
    if_version: IfVersion = None,
) -> None:
    """Undo the last move of an alias. A second rollback undoes the first."""
    remote.show(remote.client.models.rollback(model, name, if_version=if_version), views.alias)


def delete(
    model: ModelName,
    remote: Remote,
    version: Annotated[str | None, typer.Option(help="Delete only this version.")] = None,
    yes: Yes = False,
) -> None:
    """Delete a model or one version, unless an alias points there."""
    models = remote.client.models
    if version is None:
        what = f"{model} and its {models.get(model).n_versions} version(s)"
        confirm(f"Delete {what}?", yes)
        models.delete(model)
    else:
        number = models.version(model, version).version
        what = f"version {number} of {model}"
        confirm(f"Delete {what}?", yes)
        models.delete_version(model, number)
    say(f"Deleted {what}.")


COMMANDS = (
    list_,
    show,
    versions,
    annotate,
    parameters,
    evaluate,
    evaluations,
    compare,
    importance,
    update,
    alias,
    unalias,
    history,
    rollback,
    delete,
)


def _labelled_text(version: Version) -> list[str]:
    """The columns to upload as text, including the target if its labels are text."""
    has_text_labels = any(isinstance(label, str) for label in version.classes or ())
    return text_columns(version, [version.target] if version.target and has_text_labels else [])
