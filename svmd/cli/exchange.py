"""`svmd export`, `svmd import` and `svmd import-sklearn`."""

import runpy
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from svmd.cli import views
from svmd.cli.models import ModelName, Reference
from svmd.cli.remote import Remote
from svmd.cli.terminal import print_json, printable, progress_bar, say, warn


def export(
    model: ModelName,
    remote: Remote,
    version: Reference = "latest",
    format: Annotated[
        str,
        typer.Option(
            help="svmd, which carries everything to another server; onnx; libsvm; or libsvm_zip, "
            "which is always a zip, and so imports again with the same answers."
        ),
    ] = "svmd",
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="PATH",
            help="A file, a folder, or - for stdout. By default MODEL-VERSION.SUFFIX here.",
        ),
    ] = None,
) -> None:
    """Save a version as a file, and print the file's path."""
    with progress_bar("Exporting"):
        file = remote.client.models.export(model, version, format=format)
    if output == "-":
        sys.stdout.buffer.write(file.content)
        return
    if output is None and Path(file.name).exists():
        raise typer.TyperException(f"{file.name} exists; to replace it, name it in --output.")
    path = file.save(output or ".")
    if file.name.endswith(".zip") and path.suffix != ".zip":
        say(f"{path} is a zip: the model file, with its ranges or label names.", label="warning")
    if remote.json:
        print_json({"path": str(path)})
    else:
        print(printable(path))


def import_(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="The model to add a version to.")],
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="An export or a LIBSVM model file; - for stdin.")
    ],
    remote: Remote,
    range: Annotated[
        str | None, typer.Option(metavar="FILE", help="What `svm-scale -s` saved for that model.")
    ] = None,
) -> None:
    """Store a model file as a new version."""
    source = sys.stdin.buffer if file == "-" else file
    with progress_bar("Importing"):
        version = remote.client.models.import_(model, source, range=range)
    warn(version.warnings)
    remote.show(version, views.version)


def import_sklearn(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="The model to add a version to.")],
    source: Annotated[
        str,
        typer.Argument(
            metavar="SCRIPT:VARIABLE",
            help="Your Python file, which is run, and its variable that holds the fitted model.",
        ),
    ],
    remote: Remote,
    sample: Annotated[
        str | None,
        typer.Option(metavar="VARIABLE", help="Rows in that file on which both must agree."),
    ] = None,
    target: Annotated[
        str | None, typer.Option(help="The column of labels in datasets; by default `label`.")
    ] = None,
    columns: Annotated[
        str | None, typer.Option(metavar="A,B", help="Names for a model fitted on an array.")
    ] = None,
) -> None:
    """Store a fitted scikit-learn model as a new version."""
    script, _, variable = source.rpartition(":")
    if not (script.endswith(".py") and variable):
        raise typer.BadParameter(
            "give a Python file and a variable, as in train.py:pipeline. svmd reads no pickle, "
            "but your file may load one that you trust.",
            param_hint="SCRIPT:VARIABLE",
        )
    # As under `python SCRIPT`, it finds the modules beside it and has no arguments.
    sys.argv = [script]
    sys.path.insert(0, str(Path(script).resolve().parent))
    with redirect_stdout(sys.stderr):
        variables = runpy.run_path(script, run_name="__main__")
    for name in filter(None, (variable, sample)):
        if name not in variables:
            raise typer.TyperException(f"{script} sets no variable {name!r}.")
    with progress_bar("Importing"):
        version = remote.client.models.import_sklearn(
            model,
            variables[variable],
            sample=variables[sample] if sample else None,
            columns=columns.split(",") if columns else None,
            target=target,
        )
    remote.show(version, views.version)
