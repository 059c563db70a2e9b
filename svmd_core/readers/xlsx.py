"""Excel workbooks since 2007."""

import posixpath
import re
from collections.abc import Mapping
from xml.etree import ElementTree
from xml.parsers import expat

from svmd_core.containers import is_zip, member_names, read_zip
from svmd_core.limits import Limits, body_too_large
from svmd_core.readers.calamine import read_workbook
from svmd_core.readers.file_format import Contents, FileFormat
from svmd_core.readers.sheets import Merged, check_extent, damaged_workbook
from svmd_core.readers.source import Source

_REFERENCE = re.compile(r"([A-Z]{1,7})([0-9]{1,10})")


def _recognises(data: bytes) -> bool:
    return is_zip(data) and any(name.startswith("xl/") for name in member_names(data))


def _read(source: Source) -> Contents:
    try:
        merged = _survey(read_zip(source.data, source.limits.max_body_bytes, "workbook"), source)
    except (ValueError, LookupError, expat.ExpatError, ElementTree.ParseError) as error:
        raise damaged_workbook(error) from error
    return read_workbook(source, lambda name: merged.get(name, []))


def _survey(members: Mapping[str, bytes], source: Source) -> dict[str, list[Merged]]:
    """Refuse a workbook that is too large, and find the merged cells of each sheet."""
    # Calamine finds a member in any letter case, and a sheet with or without its folder.
    parts = {name.lower(): content for name, content in members.items()}
    survey, merged = _Survey(source.limits), {}
    survey.read(parts.get("xl/sharedstrings.xml", b"<none/>"))
    links = ElementTree.fromstring(parts["xl/_rels/workbook.xml.rels"])
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    by_path: dict[str, list[Merged]] = {}
    for entry in ElementTree.fromstring(parts["xl/workbook.xml"]).findall(".//{*}sheet"):
        link_id = {key.rpartition("}")[2]: value for key, value in entry.items()}["id"]
        target = targets.get(link_id, "").lstrip("/").removeprefix("xl/")
        path = posixpath.join("xl", target).lower()
        if path not in by_path:
            by_path[path] = survey.read(parts.get(path, b"<none/>"))
        merged[entry.get("name", "")] = by_path[path]
    return merged


def _cell_position(reference: str) -> tuple[int, int]:
    """The row and column, from 1, of a reference such as B7."""
    if not (match := _REFERENCE.fullmatch(reference.upper())):
        raise ValueError(f"{reference} is no cell")
    column = 0
    for letter in match[1]:
        column = 26 * column + ord(letter) - ord("A") + 1
    return int(match[2]), column


class _Survey:
    """Follows the XML of the shared strings, and then of each sheet."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._string_lengths: list[int] = []
        self._text_length = 0

    def read(self, part: bytes) -> list[Merged]:
        self._row = self._column = self._n_values = self._height = self._width = 0
        self._in_strings = self._is_shared = False
        self._merged: list[Merged] = []
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.CharacterDataHandler = self._start, self._text
        parser.Parse(part, True)
        if self._text_length > self._limits.max_body_bytes:
            raise body_too_large(self._limits.max_body_bytes)
        check_extent(self._height, self._width, self._n_values, self._limits)
        return self._merged

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        match tag.rpartition(":")[2]:
            case "c":
                self._column += 1
                self._is_shared = attributes.get("t") == "s"
                if "r" in attributes:
                    self._row, self._column = _cell_position(attributes["r"])
            case "v" | "is":
                self._n_values += 1
                self._height = max(self._height, self._row)
                self._width = max(self._width, self._column)
            case "row":
                self._row, self._column = int(attributes.get("r", self._row + 1)), 0
            case "si":
                self._in_strings = True
                self._string_lengths.append(0)
            case "mergeCell" if ":" in attributes.get("ref", ""):
                (row, column), (last, _) = map(_cell_position, attributes["ref"].split(":"))
                self._merged.append(Merged(row - 1, column - 1, last - row + 1))

    def _text(self, text: str) -> None:
        if self._in_strings:
            self._string_lengths[-1] += len(text)
        elif self._is_shared and text.isdigit():
            self._text_length += self._string_lengths[int(text)]


XLSX = FileFormat("xlsx", _recognises, _read, is_text=False, is_compressed=True)
