"""Results go to stdout, and all else to stderr. No text is ever read as markup or an escape."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated, TypeAlias

import typer
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from svmd.results import Notice, Result

# Control characters, and those that reverse the direction of what follows.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_UNWRAPPED = 100_000

_out = Console(width=None if sys.stdout.isatty() else _UNWRAPPED)
_err = Console(stderr=True)

Yes: TypeAlias = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]


def printable(value: object) -> str:
    """A value as one line for people to read."""
    match value:
        case None:
            return "-"
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.6g}"
        case datetime():
            return f"{value.astimezone():%Y-%m-%d %H:%M:%S}"
        case list():
            return ", ".join(map(printable, value))
        case dict():
            return ", ".join(f"{printable(k)}={_nested(v)}" for k, v in value.items())
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(value))


def say(message: str, *, label: str | None = None, style: str = "") -> None:
    prefix = f"{label}: " if label else ""
    _err.print(Text.assemble((prefix, style), printable(message)), soft_wrap=True)


def warn(warnings: Iterable[Notice]) -> None:
    for message in dict.fromkeys(warning.message for warning in warnings):
        say(message, label="warning", style="bold yellow")


def confirm(question: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise typer.TyperException("There is no terminal to confirm on; pass --yes.")
    typer.confirm(printable(question), abort=True, err=True)


def print_json(result: Result | Sequence[Result] | Mapping[str, str]) -> None:
    """Print as JSON only the fields that the server sent."""

    def sent(reply: Result) -> object:
        return reply.model_dump(mode="json", exclude_unset=True)

    print(json.dumps(result, default=sent, indent=2))


def print_fields(fields: Mapping[str, object]) -> None:
    """Print each name beside its value, and skip empty values."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for name, value in fields.items():
        if value not in (None, [], {}):
            grid.add_row(_text(name), _text(value))
    _print(grid)


def print_paragraph(text: str) -> None:
    _print(_text(text))


def print_table(headers: Sequence[object], rows: Sequence[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, header in enumerate(headers):
        numbers = any(type(row[position]) in (int, float) for row in rows)
        table.add_column(
            _text(header),
            justify="right" if numbers else "left",
            overflow="fold",
            # The first column holds names and ids, which users copy into other commands.
            no_wrap=position == 0,
        )
    for row in rows:
        table.add_row(*map(_text, row))
    _print(table)


class Bar:
    def __init__(self, progress: Progress, message: str) -> None:
        self._progress = progress
        self._task = progress.add_task(printable(message), total=None)

    def update(self, fraction: float, message: str) -> None:
        self._progress.update(
            self._task, total=1, completed=fraction, description=printable(message)
        )


@contextmanager
def progress_bar(message: str) -> Iterator[Bar]:
    """Show a progress bar, only on a terminal, and erase it afterwards."""
    with Progress(
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=_err,
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    ) as progress:
        yield Bar(progress, message)


def _nested(value: object) -> str:
    if isinstance(value, list):
        return f"[{printable(value)}]"
    return f"{{{printable(value)}}}" if isinstance(value, dict) else printable(value)


def _text(value: object) -> Text:
    return Text(printable(value))


def _print(content: Table | Text) -> None:
    """Print without trailing spaces, which would make lines wrap in a pager."""
    with _out.capture() as captured:
        _out.print(content)
    for line in captured.get().splitlines():
        print(line.rstrip())
