"""The lines of LIBSVM's text files, with errors that say where."""

import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from svmd_core.errors import Code, ProblemError, quoted

NUMBER = r"[-+]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?+[0-9]++)?+"
LARGEST_INT = 2**31 - 1
"""LIBSVM holds indices, labels and counts in C ints."""

_NUMBER = re.compile(NUMBER)
_WHOLE = re.compile(r"[-+]?[0-9]{1,10}")


@dataclass(frozen=True)
class Line:
    file: str
    number: int
    text: str
    """With its line end, if it has one."""

    def error(self, complaint: str) -> ProblemError:
        return ProblemError(
            Code.INVALID_FILE,
            f"The {self.file} cannot be read at line {self.number}: {complaint}.",
            line=self.number,
        )

    def real(self, token: str) -> float:
        if not _NUMBER.fullmatch(token) or not math.isfinite(value := float(token)):
            raise self.error(f"{quoted(token)} stands where a finite number belongs; correct it")
        return value

    def whole(self, token: str, least: int = 0) -> int:
        if not _WHOLE.fullmatch(token) or not least <= (value := int(token)) <= LARGEST_INT:
            raise self.error(
                f"{quoted(token)} stands where a whole number from {least} to {LARGEST_INT} "
                "belongs; correct it"
            )
        return value


class Lines:
    """Those that are not blank. Iterating again goes on from where the last loop stopped."""

    def __init__(self, file: str, data: bytes) -> None:
        self._text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", errors="replace")
        self._file, self._n_read = file, 0

    def __iter__(self) -> Iterator[Line]:
        for text in self._text:
            self._n_read += 1
            if not text.isspace():
                yield Line(self._file, self._n_read, text)

    def cut_short(self, wanted: str) -> ProblemError:
        end = Line(self._file, max(1, self._n_read), "")
        return end.error(f"it ends before {wanted}; send the whole file")
