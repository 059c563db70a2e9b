"""Measuring a workbook before it is loaded.

Calamine holds the whole rectangle around a sheet's values, with a copy of its text in every cell,
so a small file can ask for any amount of memory.
"""

import io
import re
import zipfile
import zlib
from typing import IO
from xml.parsers import expat

from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.limits import Limits, body_too_large, check_size

_REFERENCE = re.compile(r"([A-Z]{1,7})([0-9]{1,10})")
_FREE_AREA = 2**21
_AREA_PER_VALUE = 20
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def is_workbook(data: bytes) -> bool:
    """A zip file names each member in plain text."""
    return data.startswith(b"PK\x03\x04") and b"xl/workbook.xml" in data


def check_workbook(data: bytes, limits: Limits) -> None:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
            if sum(member.file_size for member in members) > limits.max_body_bytes:
                raise body_too_large(limits.max_body_bytes)
            if "xl/workbook.xml" not in archive.namelist():
                raise ValueError("it has no xl/workbook.xml")
            # zipfile stops at a stated size only for these methods, in a read of a given length.
            if {m.compress_type for m in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
                raise ValueError("it is compressed by a rare method")
            survey = _Survey(limits)
            # Shared strings come first. Every member is read, which checks its stated size.
            for member in sorted(members, key=lambda m: "sharedstrings" not in m.filename.lower()):
                with archive.open(member) as part:
                    if re.search(r"(?i)sharedstrings\.xml$|sheets/[^/]+$", member.filename):
                        survey.read(part)
                    else:
                        part.read(member.file_size + 1)
    except (*_ZIP_FAULTS, LookupError, expat.ExpatError) as error:
        raise damaged_workbook(error) from error


def damaged_workbook(error: BaseException) -> ProblemError:
    return ProblemError(
        Code.INVALID_FILE,
        f"The workbook cannot be read ({quoted(str(error))}); save it again as .xlsx or as CSV.",
    )


def cell_position(reference: str) -> tuple[int, int]:
    """The row and column, from 1, of a reference such as B7."""
    if not (match := _REFERENCE.fullmatch(reference.upper())):
        raise ValueError(f"{reference} is no cell")
    column = 0
    for letter in match[1]:
        column = 26 * column + ord(letter) - ord("A") + 1
    return int(match[2]), column


class _Survey:
    """Follows the XML of the shared strings and of each sheet."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._string_lengths: list[int] = []
        self._text_length = 0
        self._row = self._column = self._n_values = self._height = self._width = 0
        self._in_strings = self._is_shared = False

    def read(self, part: IO[bytes]) -> None:
        self._row = self._column = self._n_values = self._height = self._width = 0
        self._in_strings = self._is_shared = False
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.CharacterDataHandler = self._start, self._text
        parser.ParseFile(part)
        if self._text_length > self._limits.max_body_bytes:
            raise body_too_large(self._limits.max_body_bytes)
        if self._height * self._width > max(_FREE_AREA, _AREA_PER_VALUE * self._n_values):
            raise ProblemError(
                Code.LIMIT_EXCEEDED,
                f"A sheet has {self._n_values} values but reaches row {self._height} and column "
                f"{self._width}; clear the cells that lie far from the table.",
            )
        check_size(max(0, self._height - 1), self._width, self._limits)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        match tag.rpartition(":")[2]:
            case "c":
                self._column += 1
                self._is_shared = attributes.get("t") == "s"
                if "r" in attributes:
                    self._row, self._column = cell_position(attributes["r"])
            case "v" | "is":
                self._n_values += 1
                self._height = max(self._height, self._row)
                self._width = max(self._width, self._column)
            case "row":
                self._row, self._column = int(attributes.get("r", self._row + 1)), 0
            case "si":
                self._in_strings = True
                self._string_lengths.append(0)

    def _text(self, text: str) -> None:
        if self._in_strings:
            self._string_lengths[-1] += len(text)
        elif self._is_shared and text.isdigit():
            self._text_length += self._string_lengths[int(text)]
