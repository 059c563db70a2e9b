"""`svmd predict`."""

import csv
import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Annotated

import typer

from svmd import Client
from svmd._client import DEFAULT_PAGE_SIZE
from svmd.cli.models import ModelName, Threshold, category_features
from svmd.cli.remote import Remote
from svmd.cli.sources import Data, ReadOptions, dataset_from, split_commas
from svmd.cli.terminal import print_table, printable, progress_bar, say, warn
from svmd.results import Prediction, Version

_PER_ROW = ("predictions", "decision", "probability", "kept")
_ROWS_ON_A_TERMINAL = 40


def predict(
    model: ModelName,
    data: Data,
    reading: ReadOptions,
    remote: Remote,
    version: Annotated[
        str | None,
        typer.Option(help="A number, an alias or latest. By default production, else latest."),
    ] = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN,…", help="Columns to echo, such as ids.")
    ] = None,
    probability: Annotated[
        bool, typer.Option("--probability", help="Add each class's probability.")
    ] = False,
    decision: Annotated[
        bool, typer.Option("--decision", help="Add each machine's decision value.")
    ] = False,
    threshold: Threshold = None,
    page_size: Annotated[int, typer.Option(min=1, help="Rows per request.")] = DEFAULT_PAGE_SIZE,
) -> None:
    """Predict for every row: a table on a terminal, and CSV when redirected."""
    client, keep = remote.client, split_commas(keep)
    pinned = _pin(client, model, version)
    outputs = ["probability"] * probability + ["decision"] * decision
    pages: list[Prediction] = []
    with (
        dataset_from(client, data, reading, text_columns=_text_columns(pinned, keep)) as dataset,
        progress_bar("Predicting") as bar,
    ):
        for page in client.predict_dataset(
            model,
            dataset,
            version=pinned.version,
            keep=keep,
            outputs=outputs,
            threshold=threshold,
            page_size=page_size,
        ):
            pages.append(page)
            bar.update(page.next_offset / dataset.n_rows if page.next_offset else 1, "Predicting")
    # Printed only now, so that a failure leaves no partial result that looks whole.
    whole = _joined(pages)
    warn(whole.warnings)
    remote.show(whole, _print_head if sys.stdout.isatty() else _write_csv)


def _pin(client: Client, model: str, version: str | None) -> Version:
    if version is None:
        version = "production" if "production" in client.models.get(model).aliases else "latest"
    return client.models.version(model, version)


def _text_columns(version: Version, keep: list[str] | None) -> list[str]:
    """Ids are echoed as text, since as numbers they would lose leading zeros and late digits."""
    if version.sparse:
        return []
    features = {feature.name for feature in version.features}
    return category_features(version) + [name for name in keep or () if name not in features]


def _joined(pages: Sequence[Prediction]) -> Prediction:
    last = pages[-1]
    columns = {
        name: [value for page in pages for value in getattr(page, name)]
        for name in _PER_ROW
        if getattr(last, name) is not None
    }
    warnings = {warning.message: warning for page in pages for warning in page.warnings}
    return last.model_copy(update=columns | {"warnings": list(warnings.values())})


def _header(result: Prediction) -> list[str]:
    names = [*(result.kept[0] if result.kept else ()), "prediction"]
    if result.probability:
        names += [f"probability_{_cell(label)}" for label in result.classes or ()]
    if result.decision:
        machines = len(result.decision[0])
        names += ["decision"] if machines == 1 else [f"decision_{m}" for m in range(machines)]
    return names


def _rows(result: Prediction) -> Iterator[list[object]]:
    for row, prediction in enumerate(result.predictions):
        yield [
            *(result.kept[row].values() if result.kept else ()),
            prediction,
            *(result.probability[row] if result.probability else ()),
            *(result.decision[row] if result.decision else ()),
        ]


def _print_head(result: Prediction) -> None:
    print_table(_header(result), list(islice(_rows(result), _ROWS_ON_A_TERMINAL)))
    if (more := len(result.predictions) - _ROWS_ON_A_TERMINAL) > 0:
        say(f"… and {more} more; redirect the output to get every row as CSV.")


def _write_csv(result: Prediction) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(_header(result))
    writer.writerows(map(_cell, row) for row in _rows(result))


def _cell(value: object) -> object:
    """Booleans are spelt as in JSON; text and numbers lose nothing."""
    return printable(value) if isinstance(value, bool) else value
