"""JSON: `{"name"?, "columns"?, "rows"}`, or a bare array of rows."""

from collections.abc import Sequence

from pydantic import ValidationError

from service.datasets.inference import type_json
from service.datasets.readers.parsed import Parsed, Source, check_names, check_size, no_rows
from service.datasets.schemas import InlineDataset, ReadAs
from service.errors import Code, ServiceError, listed
from service.received import parse_json
from service.schemas import Row
from service.validation import invalid_request


def read_json(source: Source) -> Parsed:
    try:
        document = parse_json(source.text.encode(), source.settings.max_json_depth)
        inline = InlineDataset.model_validate(
            {"rows": document} if isinstance(document, list) else document
        )
    except ValidationError as error:
        raise invalid_request(error.errors()) from error

    names = inline.columns or _keys(inline.rows)
    if not inline.rows or not names:
        raise no_rows()
    check_names(names, source.options)
    check_size(len(inline.rows), len(names), source.settings)
    rows = [_cells(number, row, names) for number, row in enumerate(inline.rows)]
    if unlisted := sorted(_object_keys(inline.rows) - set(names)):
        raise ServiceError(
            Code.UNKNOWN_COLUMN,
            f"The rows have the keys {listed(unlisted)}, which `columns` lacks; add them there.",
        )
    forced = source.forced_types
    columns = zip(names, zip(*rows, strict=True), strict=True)
    typed = [type_json(name, cells, forced.get(name)) for name, cells in columns]
    return Parsed.of_columns(typed, ReadAs(format="json", encoding=source.encoding), inline.name)


def require_width(number: int, row: Sequence[object], names: Sequence[str]) -> None:
    if len(row) != len(names):
        raise ServiceError(
            Code.INVALID_ROW,
            f"Row {number} has {len(row)} values for the {len(names)} columns {listed(names)}; "
            "give one value for each, or correct `columns`.",
        )


def _object_keys(rows: Sequence[Row]) -> set[str]:
    return set().union(*(row for row in rows if isinstance(row, dict)))


def _keys(rows: Sequence[Row]) -> list[str]:
    """Column names in order of first appearance."""
    for number, row in enumerate(rows):
        if isinstance(row, list):
            raise ServiceError(
                Code.INVALID_ROW, f"Row {number} is an array; name its values in `columns`."
            )
    return list(dict.fromkeys(key for row in rows for key in row))


def _cells(number: int, row: Row, names: Sequence[str]) -> Sequence[object]:
    if isinstance(row, dict):
        return [row.get(name) for name in names]
    require_width(number, row, names)
    return row
