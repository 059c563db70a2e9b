"""Making files in each format, and reading them without a server."""

import csv
import datetime
import io
import zipfile
from xml.sax.saxutils import escape

import numpy as np
import polars as pl
import pytest
import xlsxwriter
import xlwt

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


def by_place(rows):
    if isinstance(rows, dict):
        return rows
    return {(r, c): cell for r, row in enumerate(rows) for c, cell in enumerate(row)}


def workbook(**sheets):
    """Each sheet is a list of rows, or a map from (row, column) to a value."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True, "strings_to_formulas": False}) as book:
        as_date = book.add_format({"num_format": "dd/mm/yyyy"})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for place, cell in by_place(rows).items():
                sheet.write(*place, cell, as_date if isinstance(cell, datetime.date) else None)
    return buffer.getvalue()


def xls(merged=(), **sheets):
    """`merged` has the first row, last row, column and value of cells in the last sheet."""
    book, buffer = xlwt.Workbook(), io.BytesIO()
    as_date = xlwt.easyxf(num_format_str="dd/mm/yyyy")
    for name, rows in sheets.items():
        sheet = book.add_sheet(name, cell_overwrite_ok=True)
        for place, cell in by_place(rows).items():
            sheet.write(*place, cell, *[as_date] * isinstance(cell, datetime.date))
    for first, last, column, value in merged:
        sheet.write_merge(first, last, column, column, value)
    book.save(buffer)
    return buffer.getvalue()


def ods(repeat=1, **sheets):
    """Each row stands `repeat` times. A cell (value, n) spans n rows."""

    def cell(value, span=""):
        if isinstance(value, tuple):
            return cell(value[0], f' table:number-rows-spanned="{value[1]}"')
        if value is None:
            return "<table:table-cell/>"
        kind, attribute, text = "float", "value", escape(str(value))
        if isinstance(value, bool):
            kind, attribute, text = "boolean", "boolean-value", text.lower()
        elif isinstance(value, datetime.date):
            kind, attribute = "date", "date-value"
        typed = '"string"' if isinstance(value, str) else f'"{kind}" office:{attribute}="{text}"'
        return (
            f"<table:table-cell office:value-type={typed}{span}><text:p>{text}</text:p>"
            "</table:table-cell>"
        )

    def row(cells):
        # LibreOffice fills each row and each sheet up with empty cells.
        return (
            f'<table:table-row table:number-rows-repeated="{repeat}">{"".join(map(cell, cells))}'
            '<table:table-cell table:number-columns-repeated="1000"/></table:table-row>'
        )

    rest = (
        '<table:table-row table:number-rows-repeated="99999"><table:table-cell/></table:table-row>'
    )
    tables = "".join(
        f'<table:table table:name="{name}">{"".join(map(row, rows))}{rest}</table:table>'
        for name, rows in sheets.items()
    )
    prefixes = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {prefixes}><office:body><office:spreadsheet>{tables}"
        "</office:spreadsheet></office:body></office:document-content>"
    )
    media_type = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": media_type, "content.xml": content, "META-INF/manifest.xml": "<m/>"})


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def parquet(columns, **options):
    buffer = io.BytesIO()
    pl.DataFrame(columns).write_parquet(buffer, **options)
    return buffer.getvalue()
