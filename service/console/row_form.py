"""A form for one row, made from a version's schema, and the curl line that sends the same row."""

import json
import math
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import ConfigDict, FiniteFloat, TypeAdapter

from service.console.formats import cell, tell_apart
from svmd_core.encoding.schema import Feature, InputSchema
from svmd_core.errors import Code, ProblemError
from svmd_core.json_text import parse_json
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.rows import Record
from svmd_core.schemas import Label, Value
from svmd_core.tables.table import Table, as_number

_MOST_FIELDS = 60
"""A wider row is edited as one JSON object."""
_MOST_OPTIONS = 200
"""A category of more is typed."""
_LONGEST_ARGUMENT = 30_000
"""In characters. Linux refuses an argument of 128 KiB."""
_OTHER = "other"
_VECTOR = TypeAdapter(list[FiniteFloat], config=ConfigDict(strict=True))


@dataclass(frozen=True)
class Field:
    key: str
    """Fields and their options are keyed by position, since browsers alter line breaks in text."""
    feature: Feature
    label: str

    @property
    def options(self) -> Mapping[str, Label] | None:
        if self.feature.type == "boolean":
            return {"0": False, "1": True}
        if self.feature.categories is None or len(self.feature.categories) > _MOST_OPTIONS:
            return None
        return {str(at): category for at, category in enumerate(self.feature.categories)}

    @property
    def menu(self) -> dict[str, str]:
        options = self.options or {}
        other = {_OTHER: "Something else…"} if self.feature.type == "category" else {}
        return dict(zip(options, tell_apart(options.values(), 60), strict=True)) | other

    @property
    def other_key(self) -> str:
        """Of the input for a category that training never saw."""
        return f"{self.key}.{_OTHER}"

    def show(self, value: Value | None) -> dict[str, str]:
        if (options := self.options) is None or value is None:
            return {self.key: cell(value)}
        known = next((key for key, option in options.items() if option == value), None)
        return {self.key: known} if known else {self.key: _OTHER, self.other_key: cell(value)}

    def read(self, values: Mapping[str, str]) -> Value | None:
        """Text that is not a number is passed on, for prediction to read or to refuse."""
        text = values.get(self.key, "")
        if (options := self.options) is not None:
            return values.get(self.other_key) if text == _OTHER else options.get(text)
        with suppress(ValueError):
            if self.feature.type == "number" and math.isfinite(value := float(text)):
                return as_number(value)
            if self.feature.type == "vector" and text.strip():
                return _VECTOR.validate_json(text)
        return text.strip() or None


class RowForm:
    def __init__(self, schema: InputSchema) -> None:
        self._schema = schema
        narrow = schema.features if len(schema.features) <= _MOST_FIELDS else ()
        labels = tell_apart((feature.name for feature in narrow), 60)
        self.fields = [Field(f"f{at}", feature, labels[at]) for at, feature in enumerate(narrow)]

    def show(self, row: Record) -> dict[str, str]:
        """The form's values for the features among a row's cells."""
        if not self.fields:
            known = {name: value for name, value in row.items() if name in self._schema.positions}
            return {"json": json.dumps(known, ensure_ascii=False, indent=0)}
        absent = 0 if self._schema.sparse else None
        shown = (field.show(row.get(field.feature.name, absent)) for field in self.fields)
        return {key: text for each in shown for key, text in each.items()}

    def read(self, values: Mapping[str, str], max_depth: int) -> Record:
        if self.fields:
            return {f.feature.name: f.read(values) for f in self.fields}
        row = parse_json(values.get("json", "{}").encode(), max_depth)
        if not isinstance(row, dict):
            raise ProblemError(
                Code.INVALID_ROW, 'The row is not a JSON object; write it as {"column": value}.'
            )
        return row


def example_row(pipeline: Pipeline, table: Table | None, number: int) -> Record:
    """A row of the dataset or, without it, the training medians and first categories."""
    if table is not None:
        start = number % table.n_rows
        return pipeline.schema.match_names(table.slice(start, start + 1)).records()[0]
    return pipeline.encoder.typical_row()


def curl_line(url: str, body: dict[str, Any], keys_on: bool) -> str:
    text = json.dumps(body, ensure_ascii=False)
    is_long = len(text) > _LONGEST_ARGUMENT
    parts = [
        f"curl {shlex.quote(url)}",
        *(['-H "Authorization: Bearer $SVMD_KEY"'] if keys_on else []),
        "-H 'Content-Type: application/json'",
        f"-d @- <<'END'\n{text}\nEND" if is_long else f"-d {shlex.quote(text)}",
    ]
    return " \\\n  ".join(parts)
