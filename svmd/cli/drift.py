"""`svmd models drift` and `svmd models reference`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from svmd._models import text_columns
from svmd.cli.models import ModelName
from svmd.cli.remote import Remote
from svmd.cli.sources import Data, ReadOptions, dataset_from
from svmd.cli.terminal import print_fields, print_paragraph, print_table, progress_bar, warn
from svmd.results import Dataset, Drift, NewReference

DRIFT_STATUS = 3
_MOST_STEADY = 10
Answering = Annotated[
    str | None, typer.Option(help="By default the one that answers: production, else latest.")
]


def drift(
    model: ModelName,
    reading: ReadOptions,
    remote: Remote,
    data: Annotated[
        str | None,
        typer.Argument(metavar="[DATA]", help="A file or a dataset's id. By default the traffic."),
    ] = None,
    version: Answering = None,
    hours: Annotated[int | None, typer.Option(help="Of traffic to look back on (24).")] = None,
    check: Annotated[
        bool, typer.Option("--check", help=f"Exit with {DRIFT_STATUS} if anything has drifted.")
    ] = False,
) -> None:
    """Tell whether recent traffic, or a dataset, differs from the rows that a version knows."""
    models = remote.client.models
    if data is None:
        report = models.drift(model, version=version, hours=hours)
    elif hours is not None:
        raise typer.BadParameter("it is for traffic; leave out DATA.", param_hint="--hours")
    else:
        with _rows_for(model, version, data, reading, remote) as (number, dataset):
            report = models.drift(model, dataset, version=number)
    warn(report.warnings)
    remote.show(report, _show_drift)
    if check and report.drifted:
        raise typer.Exit(DRIFT_STATUS)


def reference(
    model: ModelName,
    data: Data,
    reading: ReadOptions,
    remote: Remote,
    version: Answering = None,
    held_out: Annotated[
        bool, typer.Option("--held-out", help="Training saw none of these rows.")
    ] = False,
) -> None:
    """Give a version the usual rows that drift is measured against, as an imported one needs."""
    with _rows_for(model, version, data, reading, remote) as (number, dataset):
        stored = remote.client.models.set_drift_reference(
            model, dataset, version=number, held_out=held_out
        )

    def show(found: NewReference) -> None:
        print_paragraph(f"Version {number} of {model} now has a reference of {found.n_rows} rows.")

    warn(stored.warnings)
    remote.show(stored, show)


COMMANDS = (drift, reference)


@contextmanager
def _rows_for(
    model: str, version: str | None, data: str, reading: ReadOptions, remote: Remote
) -> Iterator[tuple[int, Dataset]]:
    models = remote.client.models
    pinned = models.version(model, version or models.answering(model))
    with (
        dataset_from(remote.client, data, reading, text_columns=text_columns(pinned)) as dataset,
        progress_bar("Counting"),
    ):
        yield pinned.version, dataset


def _show_drift(report: Drift) -> None:
    sample = f" ({report.n_counted} compared)" if report.n_counted < report.n_rows else ""
    names = report.drifted_features
    source = report.reference.dataset or "training"
    print_fields(
        {
            "version": f"{report.version} of {report.model}",
            "rows": f"{report.n_rows}{sample}",
            "since": report.since,
            "reference": f"{report.reference.n_rows} rows of {source}",
            "drifted": f"{len(names)} of {len(report.features)} features"
            + (", and the predictions" if report.predictions.drifted else ""),
        }
    )
    if not report.n_counted:
        return
    ranked = sorted(report.features, key=lambda each: (each.drifted, each.score), reverse=True)
    findings = [(each.name, each) for each in ranked[: len(names) + _MOST_STEADY]]
    rows = [
        (name, f"{each.score:.3f}", "yes" if each.drifted else "no", each.change or "")
        for name, each in (*findings, ("(predictions)", report.predictions))
    ]
    print()
    print_table(("feature", "score", "drifted", "change"), rows)
