"""A prediction as JSON or as CSV."""

import csv
import io
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from service.prediction.schemas import Prediction
from service.preprocessing.target import OUTLIER_AND_INLIER
from svmd_core.tables.cells import as_text

_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@＝＋－＠]")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_QUALITY = re.compile(r";\s*q=([01](?:\.\d*)?)")
_WARNINGS_BYTES = 3000
"""Proxies commonly allow a reply 4 kB of headers."""


@dataclass(frozen=True)
class Rendered:
    body: bytes
    headers: dict[str, str]
    model: str
    n_rows: int


def wants_csv(accept: str | None) -> bool:
    """Whether an Accept header ranks CSV above JSON, or alike and earlier."""
    if accept is None or "csv" not in accept.lower():
        return False
    ranks = {}
    for entry in accept.lower().split(","):
        media_type = entry.partition(";")[0].strip()
        if media_type in ("text/csv", "application/json"):
            ranks[media_type] = float(quality[1]) if (quality := _QUALITY.search(entry)) else 1.0
    return ranks.get("text/csv", 0) > 0 and max(ranks, key=ranks.__getitem__) == "text/csv"


def render(result: Prediction, as_csv: bool) -> Rendered:
    n_rows = len(result.predictions)
    if not as_csv:
        body = result.model_dump_json().encode()
        return Rendered(body, {"Content-Type": "application/json"}, result.model, n_rows)
    headers = {
        "Content-Type": "text/csv; charset=utf-8",
        "Svmd-Model": result.model,
        "Svmd-Version": str(result.version),
    }
    if result.next_offset is not None:
        headers["Svmd-Next-Offset"] = str(result.next_offset)
    if result.warnings:
        headers["Svmd-Warning-Count"] = str(len(result.warnings))
        headers["Svmd-Warnings"] = _first_warnings(result)
    return Rendered(_csv(result).encode(), headers, result.model, n_rows)


def _csv(result: Prediction) -> str:
    columns: list[tuple[str, Sequence[object]]] = [
        (name, [row[name] for row in result.kept or ()]) for name in next(iter(result.kept or [{}]))
    ]
    columns.append(("prediction", result.predictions))
    if result.probability:
        names = [f"probability_{as_text(label)}" for label in result.classes or OUTLIER_AND_INLIER]
        columns += zip(names, zip(*result.probability, strict=True), strict=True)
    columns += _per_machine("decision", result.decision or [])
    columns += _per_machine("distance", result.distance or [])
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_cell(name) for name, _ in columns)
    writer.writerows(zip(*(map(_cell, cells) for _, cells in columns), strict=True))
    return text.getvalue()


def _per_machine(name: str, rows: list[list[float]]) -> list[tuple[str, Sequence[object]]]:
    machines = list(zip(*rows, strict=True))
    if len(machines) == 1:
        return [(name, machines[0])]
    return [(f"{name}_{number}", values) for number, values in enumerate(machines)]


def _cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return as_text(value) if isinstance(value, bool) else value


def _first_warnings(result: Prediction) -> str:
    """A JSON array, in ASCII, of as many warnings as fit."""
    entries: list[str] = []
    for warning in result.warnings:
        entry = json.dumps(warning.model_dump())
        if sum(map(len, entries)) + len(entry) <= _WARNINGS_BYTES:
            entries.append(entry)
    return f"[{','.join(entries)}]"
