"""From a file to a table: decompress, decode, pick a reader."""

import gzip
import io
import math
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO

import charset_normalizer

from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.limits import Limits, body_too_large
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.readers.delimited import read_delimited
from svmd_core.readers.json_rows import json_format, read_json, read_json_lines
from svmd_core.readers.libsvm import looks_like_libsvm, read_libsvm
from svmd_core.readers.options import FileFormat, FileOptions
from svmd_core.readers.parquet import read_parquet
from svmd_core.readers.parsed import Parsed, no_rows
from svmd_core.readers.source import Expected, Source
from svmd_core.readers.xlsx import read_xlsx
from svmd_core.readers.xlsx_size import is_workbook

_TEXT_READERS: dict[FileFormat, Callable[[Source], Parsed]] = {
    "csv": read_delimited,
    "libsvm": read_libsvm,
    "json": read_json,
    "jsonl": read_json_lines,
}
_BINARY_READERS: dict[FileFormat, Callable[[Source], Parsed]] = {
    "parquet": read_parquet,
    "xlsx": read_xlsx,
}
_GZIP_MAGIC, _ZIP_MAGIC, _PARQUET_MAGIC = b"\x1f\x8b", b"PK\x03\x04", b"PAR1\x15"
_OTHER_BINARY = re.compile(
    rb"PK\x03\x04|%PDF|\x1f\x8b|BZh\d1AY&SY|\x28\xb5\x2f\xfd|\x80[\x02-\x05]"
)
_OTHER_TEXT = re.compile(
    rb"\s*+<(?:[?!]|\w+(?:>\s*<|\s+[\w:]+=))|(?:\s*+%.*\n)*+\s*+@(?i:relation)\s"
    rb"|svm_type \w+\n|\{\\rtf"
)
_PACKING_RATIO = 1000
_MOST_CHAOS = 0.2
"""From here charset-normalizer would by default take a decoding for nonsense."""


def read_file(
    file: IO[bytes], options: FileOptions, limits: Limits, expected: Expected | None = None
) -> Parsed:
    expected = expected or Expected()
    data, compression = file.read(), None
    if data.startswith(_GZIP_MAGIC):
        data, compression = _gunzip(data, limits.max_body_bytes + 1), "gzip"
    if len(data) > limits.max_body_bytes:
        raise body_too_large(limits.max_body_bytes)
    if not data or data.isspace():
        raise no_rows()

    format_, encoding = options.format or _binary_format(data), None
    warnings: list[Notice] = []
    if format_ is None or format_ in _TEXT_READERS:
        earlier = expected.read_as.encoding if expected.read_as else None
        data, encoding, warnings = _as_utf8(data, options.encoding, earlier)
        data = _plain_lines(data)
        format_ = format_ or _text_format(data)
    read = (_TEXT_READERS | _BINARY_READERS)[format_]
    parsed = read(Source(data, options, limits, expected))
    return parsed.noting(warnings, compression=compression, encoding=encoding)


def reading_cost(path: Path) -> int:
    """About the most bytes that reading the file may have to go through."""
    with path.open("rb") as file:
        is_packed = file.read(8).startswith((_GZIP_MAGIC, _ZIP_MAGIC, _PARQUET_MAGIC))
    return path.stat().st_size * (_PACKING_RATIO if is_packed else 1)


def _gunzip(data: bytes, most: int) -> bytes:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data), mode="rb") as stream:
            return stream.read(most)
    except (OSError, EOFError, zlib.error) as error:
        raise ProblemError(
            Code.INVALID_FILE, f"The gzip data is damaged ({error}); send the whole file again."
        ) from error


def _as_utf8(
    data: bytes, given: str | None, earlier: str | None
) -> tuple[bytes, str, list[Notice]]:
    """The text in UTF-8, the encoding that it came in, and any doubt about that."""
    if given is not None:
        try:
            return data.decode(given).encode(), given, []
        except (LookupError, ValueError) as error:
            raise ProblemError(
                Code.INVALID_FILE,
                f"The file cannot be decoded as {quoted(given)} ({error}); correct `encoding`.",
            ) from error
    code_page = "cp1252" if earlier is None or earlier.lower().startswith("utf") else earlier
    # Left free to choose, the library takes Western European text for other code pages. And a
    # table is no prose, so no match is dropped or ranked for looking odd: bytes that join into
    # longer characters do not do so by chance.
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", "utf_16", code_page], threshold=math.inf
    )
    match = max(matches, key=lambda match: match.multi_byte_usage, default=None)
    if match is None:
        raise _unsupported_format()
    if "utf_8" in match.could_be_from_charset:
        return data, "utf-8", []
    encoding, warnings = match.encoding.replace("_", "-"), []
    if match.chaos >= _MOST_CHAOS and not match.bom and code_page != earlier:
        message = (
            f"The text looks odd when read as {encoding}; if its letters come out wrong, pass "
            "`encoding`, such as cp1250 or cp1251."
        )
        warnings.append(notice(WarningCode.AMBIGUOUS_ENCODING, message))
    return str(match).encode(), encoding, warnings


def _plain_lines(text: bytes) -> bytes:
    """With LF line ends and no byte order mark."""
    if b"\0" in text:
        raise _unsupported_format()
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text.removeprefix("\ufeff".encode())


def _binary_format(data: bytes) -> FileFormat | None:
    if is_workbook(data):
        return "xlsx"
    if data.startswith(b"PAR1") and (data.startswith(_PARQUET_MAGIC) or data.endswith(b"\0PAR1")):
        return "parquet"
    if _OTHER_BINARY.match(data):
        raise _unsupported_format()
    return None


def _text_format(data: bytes) -> FileFormat:
    if _OTHER_TEXT.match(data):
        raise _unsupported_format()
    return json_format(data) or ("libsvm" if looks_like_libsvm(data) else "csv")


def _unsupported_format() -> ProblemError:
    return ProblemError(
        Code.UNSUPPORTED_FORMAT,
        f"The file is not in a supported format; send {', '.join(_TEXT_READERS | _BINARY_READERS)} "
        "or a gzip of one, and pass `encoding` for text that is not UTF-8, UTF-16 or Windows-1252.",
    )
