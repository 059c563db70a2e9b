"""Making files in each format, and reading them without a server."""

import csv
import datetime
import io

import polars as pl
import pytest
import xlsxwriter

from svmd_core.errors import ProblemError
from svmd_core.limits import Limits
from svmd_core.readers.options import FileOptions
from svmd_core.readers.reading import read_file

DEFAULTS = Limits()


def read(content, limits=DEFAULTS, **options):
    data = content.encode() if isinstance(content, str) else content
    return read_file(io.BytesIO(data), FileOptions(**options), limits)


def refusal(content, limits=DEFAULTS, **options):
    with pytest.raises(ProblemError) as caught:
        read(content, limits, **options)
    return caught.value


def notes(parsed):
    return {warning.code: warning.message for warning in parsed.warnings}


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    """Each sheet is a list of rows, or a map from (row, column) to a value."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True, "strings_to_formulas": False}) as book:
        as_date = book.add_format({"num_format": "dd/mm/yyyy"})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            if isinstance(rows, list):
                rows = {(r, c): cell for r, row in enumerate(rows) for c, cell in enumerate(row)}
            for place, cell in rows.items():
                sheet.write(*place, cell, as_date if isinstance(cell, datetime.date) else None)
    return buffer.getvalue()


def parquet(columns, **options):
    buffer = io.BytesIO()
    pl.DataFrame(columns).write_parquet(buffer, **options)
    return buffer.getvalue()
