"""`svmd predict`."""

import csv
import io
import json
import sys
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from svmd._models import text_columns
from svmd._prediction import DEFAULT_PAGE_SIZE
from svmd.cli.jobs import finish, show_result
from svmd.cli.models import ModelName, Threshold
from svmd.cli.remote import Remote
from svmd.cli.sources import Data, ReadOptions, dataset_from, split_commas, stored_dataset, watched
from svmd.cli.terminal import print_json, print_table, progress_bar, say, warn
from svmd.results import CsvPrediction, Dataset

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
    class_score: Annotated[
        bool, typer.Option("--class-score", help="Add each class's votes, as in scikit-learn.")
    ] = False,
    distance: Annotated[
        bool, typer.Option("--distance", help="Add the signed distance to each hyperplane.")
    ] = False,
    threshold: Threshold = None,
    interval: Annotated[
        bool, typer.Option("--interval", help="Add the range that a regression's value lies in.")
    ] = False,
    coverage: Annotated[
        float | None, typer.Option(help="The share of rows to cover (0.9). Implies --interval.")
    ] = None,
    contributions: Annotated[
        bool, typer.Option("--contributions", help="Add each feature's share of the decision.")
    ] = False,
    reference: Annotated[
        str | None,
        typer.Option(metavar="JSON", help="The row to compare with. Implies --contributions."),
    ] = None,
    permutations: Annotated[
        int | None, typer.Option(help="How many, where contributions must be sampled (128).")
    ] = None,
    page_size: Annotated[
        int,
        typer.Option(min=1, help="Rows per request, for a dataset or a file too large for one."),
    ] = DEFAULT_PAGE_SIZE,
    batch: Annotated[
        bool, typer.Option("--batch", help="Run a job, whose result is a new dataset.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", dir_okay=False, help="Save as CSV or .parquet. Implies --batch."
        ),
    ] = None,
    detach: Annotated[
        bool, typer.Option("--detach", help="Queue the job; do not wait. Implies --batch.")
    ] = False,
) -> None:
    """Predict for every row: a table on a terminal, and CSV when redirected.

    For millions of rows, --batch has the workers share them.
    """
    client = remote.client
    ask = client.predict if remote.json else client.predict_csv
    options: dict[str, Any] = {
        "version": version,
        "keep": split_commas(keep),
        "outputs": ["probability"] * probability
        + ["decision"] * decision
        + ["distance"] * distance
        + ["class_score"] * class_score
        + ["interval"] * (interval or coverage is not None),
        "coverage": coverage,
        "threshold": threshold,
    }
    if contributions or reference is not None or permutations is not None:
        options["outputs"].append("contributions")
        options |= {"reference": _row(reference), "permutations": permutations}
    if batch or output or detach:
        _predict_in_a_job(remote, model, data, reading, options, output, detach)
        return
    options["page_size"] = page_size
    if dataset := stored_dataset(client, data, reading):
        with progress_bar("Predicting"):
            result = ask(model, dataset, **options)
    else:
        with watched(data) as file:
            result = ask(model, file, **options, **reading.for_upload())
    # Nothing is printed before this point, so a failure leaves no partial output.
    warn(result.warnings)
    if not isinstance(result, CsvPrediction):
        print_json(result)
    elif sys.stdout.isatty():
        _print_head(result)
    else:
        sys.stdout.write(result.text)


def _predict_in_a_job(
    remote: Remote,
    model: str,
    data: str,
    reading: ReadOptions,
    options: dict[str, Any],
    output: Path | None,
    detach: bool,
) -> None:
    if output and detach:
        raise typer.BadParameter("a detached job cannot be saved.", param_hint="--output")
    client = remote.client
    # Asking about no rows shows which version answers.
    number = client.predict(model, [], version=options["version"]).version
    options["version"] = number
    as_text = text_columns(client.models.version(model, number), options["keep"] or ())
    with dataset_from(client, data, reading, keep=detach, text_columns=as_text) as dataset:
        job = client.jobs.predict(model, dataset, **options)
        if not detach:
            job = finish(client, job)
    # The dataset is named first, so that it can be exported again if saving it fails.
    show_result(remote, job)
    if output and isinstance(job.result, Dataset):
        with progress_bar("Exporting"):
            client.datasets.export(job.result, output)
        say(f"Saved {output}.")


def _row(text: str | None) -> Any:
    if text is None:
        return None
    with suppress(ValueError):
        if isinstance(row := json.loads(text), dict | list):
            return row
    raise typer.BadParameter('give a row as JSON, such as {"age": 40}.', param_hint="--reference")


def _print_head(result: CsvPrediction) -> None:
    csv.field_size_limit(len(result.text))
    rows = csv.reader(io.StringIO(result.text, newline=""))
    header, head = next(rows), islice(rows, _ROWS_ON_A_TERMINAL)
    print_table(header, [list(map(_value, row)) for row in head])
    if more := sum(1 for _ in rows):
        say(f"… and {more} more; redirect the output to get every row as CSV.")


def _value(cell: str) -> object:
    """Parse numbers so that the table can round and align them. A cell such as 007 stays text."""
    for parse in (int, float):
        with suppress(ValueError):
            if str(number := parse(cell)) == cell:
                return number
    return cell or None
