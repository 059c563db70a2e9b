"""A prediction as JSON or as CSV."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import orjson

from service.serving.cache import LoadedVersion
from svmd_core.notices import Notice
from svmd_core.pipeline.csv_answers import write_csv
from svmd_core.pipeline.prediction import Answers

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


def render(
    loaded: LoadedVersion, answers: Answers, as_csv: bool, next_offset: int | None = None
) -> Rendered:
    n_rows = len(answers.predictions)
    if not as_csv:
        # As lists, an output's numbers would take four times the memory.
        fields = answers.to_json(np.ascontiguousarray)
        reply = {"model": loaded.model, "version": loaded.version} | fields
        if next_offset is not None:
            reply["next_offset"] = next_offset
        headers = {"Content-Type": "application/json"}
        body = orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)
        return Rendered(body, headers, loaded.model, n_rows)
    headers = {
        "Content-Type": "text/csv; charset=utf-8",
        "Svmd-Model": loaded.model,
        "Svmd-Version": str(loaded.version),
    }
    if next_offset is not None:
        headers["Svmd-Next-Offset"] = str(next_offset)
    if answers.warnings:
        headers["Svmd-Warning-Count"] = str(len(answers.warnings))
        headers["Svmd-Warnings"] = _first_warnings(answers.warnings)
    return Rendered(write_csv(answers).encode(), headers, loaded.model, n_rows)


def _first_warnings(warnings: Sequence[Notice]) -> str:
    """A JSON array, in ASCII, of as many warnings as fit."""
    entries: list[str] = []
    for warning in warnings:
        entry = json.dumps(warning.model_dump())
        if sum(map(len, entries)) + len(entry) <= _WARNINGS_BYTES:
            entries.append(entry)
    return f"[{','.join(entries)}]"
