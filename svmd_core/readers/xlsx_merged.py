"""Cells merged down a column. A workbook keeps their value in the first row alone."""

import io
import posixpath
import re
import zipfile
from collections import defaultdict
from xml.etree import ElementTree

import numpy as np
import polars as pl

from svmd_core.readers.xlsx_size import cell_position, damaged_workbook

_MERGED = re.compile(rb"mergeCell ref=.([A-Z]{1,3}[0-9]{1,7}):([A-Z]{1,3}[0-9]{1,7})")


def fill_merged(cells: pl.DataFrame, data: bytes, sheet: str, top: int, left: int) -> pl.DataFrame:
    """`cells` start `top` rows and `left` columns into the sheet. Merged names stay as they are."""
    spans = defaultdict(list)
    for start, end in _MERGED.findall(_sheet_xml(data, sheet)):
        (first, column), (last, _) = cell_position(start.decode()), cell_position(end.decode())
        if 1 < first - top < min(last - top, cells.height) and 0 < column - left <= cells.width:
            spans[column - left - 1].append((first - top, min(last - top, cells.height)))
    return cells.with_columns(_filled(cells.to_series(at), spans[at]) for at in spans)


def _filled(column: pl.Series, spans: list[tuple[int, int]]) -> pl.Series:
    """Each span is a range of rows that take the cell above them."""
    starts, stops = (np.bincount(rows, minlength=len(column) + 1) for rows in np.transpose(spans))
    is_merged = np.cumsum(starts - stops)[:-1] > 0
    return column.gather(np.maximum.accumulate(np.where(is_merged, 0, np.arange(len(column)))))


def _sheet_xml(data: bytes, sheet: str) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            entry = {entry.get("name"): entry for entry in book.findall(".//{*}sheet")}[sheet]
            link_id = {key.rpartition("}")[2]: value for key, value in entry.items()}["id"]
            target = {link.get("Id"): link.get("Target", "") for link in links}[link_id]
            # Calamine finds a sheet in any letter case, and with or without its folder.
            path = posixpath.join("xl", target.lstrip("/").removeprefix("xl/")).lower()
            return archive.read({name.lower(): name for name in archive.namelist()}[path])
    except (LookupError, ValueError, ElementTree.ParseError) as error:
        raise damaged_workbook(error) from error
