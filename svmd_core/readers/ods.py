"""OpenDocument spreadsheets, as LibreOffice saves them."""

from collections import defaultdict
from xml.parsers import expat

from svmd_core.containers import is_zip, member_names, read_zip
from svmd_core.limits import Limits, body_too_large
from svmd_core.readers.calamine import read_workbook
from svmd_core.readers.file_format import Contents, FileFormat
from svmd_core.readers.sheets import Merged, check_extent, damaged_workbook
from svmd_core.readers.source import Source

_MEDIA_TYPE = b"application/vnd.oasis.opendocument."


def _recognises(data: bytes) -> bool:
    """The media type is the first member, and is not compressed; some writers ignore that rule."""
    if not is_zip(data) or _MEDIA_TYPE in data[:200]:
        return is_zip(data) and _MEDIA_TYPE + b"spreadsheet" in data[:200]
    return {"mimetype", "content.xml"} <= set(member_names(data))


def _read(source: Source) -> Contents:
    survey = _Survey(source.limits)
    try:
        survey.read(read_zip(source.data, source.limits.max_body_bytes, "workbook")["content.xml"])
    except (ValueError, LookupError, expat.ExpatError) as error:
        raise damaged_workbook(error) from error
    return read_workbook(source, lambda name: survey.merged[name])


class _Survey:
    """Measures each sheet, in which one element may stand for any number of rows or cells."""

    def __init__(self, limits: Limits) -> None:
        self.merged: dict[str, list[Merged]] = defaultdict(list)
        self._limits, self._sheet = limits, ""
        self._text_length = self._copies = self._n_values = self._height = self._width = 0
        self._row = self._n_rows = self._column = 0

    def read(self, content: bytes) -> None:
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.CharacterDataHandler = self._start, self._text
        parser.Parse(content, True)
        self._end_sheet()

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        match tag:
            case "table:table-cell" | "table:covered-table-cell":
                n_columns = abs(int(attributes.get("table:number-columns-repeated", 1)))
                if n_rows := int(attributes.get("table:number-rows-spanned", 0)):
                    self.merged[self._sheet].append(Merged(self._row, self._column, n_rows))
                self._column += n_columns
                self._copies = self._n_rows * n_columns
                if any(name.startswith(("office:", "table:formula")) for name in attributes):
                    self._n_values += 1
                    self._height = self._row + self._n_rows
                    self._width = max(self._width, self._column)
                    self._text(attributes.get("office:string-value", ""))
            case "table:table-row":
                self._row, self._column = self._row + self._n_rows, 0
                self._n_rows = abs(int(attributes.get("table:number-rows-repeated", 1)))
            case "text:s":
                self._text_length += self._copies * abs(int(attributes.get("text:c", 1)))
            case "table:table":
                self._end_sheet()
                self._sheet = attributes.get("table:name", "")

    def _text(self, text: str) -> None:
        self._text_length += self._copies * len(text.strip())

    def _end_sheet(self) -> None:
        check_extent(self._height, self._width, self._n_values, self._limits)
        if self._text_length > self._limits.max_body_bytes:
            raise body_too_large(self._limits.max_body_bytes)
        self._row = self._n_rows = self._n_values = self._height = self._width = self._copies = 0


ODS = FileFormat("ods", _recognises, _read, is_text=False, is_compressed=True)
