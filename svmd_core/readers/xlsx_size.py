"""Measuring a workbook before it is loaded.

Calamine holds the whole rectangle around a sheet's values, with a copy of its text in every cell,
so a small file can ask for any amount of memory.
"""

import re
from xml.parsers import expat

from svmd_core.containers import read_zip
from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.limits import Limits, body_too_large, check_size

_REFERENCE = re.compile(r"([A-Z]{1,7})([0-9]{1,10})")
_FREE_AREA = 2**21
_AREA_PER_VALUE = 20


def check_workbook(data: bytes, limits: Limits) -> None:
    members = read_zip(data, limits.max_body_bytes, "workbook")
    if "xl/workbook.xml" not in members:
        raise damaged_workbook(ValueError("it has no xl/workbook.xml"))
    survey = _Survey(limits)
    try:
        # The shared strings go first, because the sheets refer to them.
        for name in sorted(members, key=lambda name: "sharedstrings" not in name.lower()):
            if re.search(r"(?i)sharedstrings\.xml$|sheets/[^/]+$", name):
                survey.read(members[name])
    except (ValueError, LookupError, expat.ExpatError) as error:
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

    def read(self, part: bytes) -> None:
        self._row = self._column = self._n_values = self._height = self._width = 0
        self._in_strings = self._is_shared = False
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.CharacterDataHandler = self._start, self._text
        parser.Parse(part, True)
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
