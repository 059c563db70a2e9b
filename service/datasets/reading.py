"""From a file to a table: decompress, decode, pick a reader."""

import gzip
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO

import charset_normalizer

from service.datasets.readers.delimited import read_delimited
from service.datasets.readers.json_rows import json_format, read_json, read_json_lines
from service.datasets.readers.libsvm import looks_like_libsvm, read_libsvm
from service.datasets.readers.parquet import read_parquet
from service.datasets.readers.parsed import Parsed, no_rows
from service.datasets.readers.source import Expected, Source
from service.datasets.readers.xlsx import read_xlsx
from service.datasets.readers.xlsx_size import is_workbook
from service.datasets.schemas import FileFormat, FileOptions
from service.errors import Code, ServiceError, body_too_large, quoted
from service.settings import Settings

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


def read_file(
    file: IO[bytes], options: FileOptions, settings: Settings, expected: Expected | None = None
) -> Parsed:
    expected = expected or Expected()
    compression = "gzip" if file.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC else None
    file.seek(0)
    data = _gunzip(file, settings.max_body_bytes + 1) if compression else file.read()
    if len(data) > settings.max_body_bytes:
        raise body_too_large(settings.max_body_bytes)
    if not data or data.isspace():
        raise no_rows()

    format_, encoding = options.format or _binary_format(data), None
    if format_ is None or format_ in _TEXT_READERS:
        earlier = expected.read_as.encoding if expected.read_as else None
        data, encoding = _as_utf8(data, options.encoding, earlier)
        format_ = format_ or _text_format(data)
    read = (_TEXT_READERS | _BINARY_READERS)[format_]
    parsed = read(Source(data, options, settings, expected))
    return parsed.noting(compression=compression, encoding=encoding)


def reading_cost(path: Path) -> int:
    """About the most bytes that reading the file may have to go through."""
    with path.open("rb") as file:
        is_packed = file.read(8).startswith((_GZIP_MAGIC, _ZIP_MAGIC, _PARQUET_MAGIC))
    return path.stat().st_size * (_PACKING_RATIO if is_packed else 1)


def _gunzip(file: IO[bytes], most: int) -> bytes:
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as stream:
            return stream.read(most)
    except (OSError, EOFError, zlib.error) as error:
        raise ServiceError(
            Code.INVALID_FILE, f"The gzip data is damaged ({error}); send the whole file again."
        ) from error


def _as_utf8(data: bytes, given: str | None, earlier: str | None) -> tuple[bytes, str]:
    """The text in UTF-8 with LF line ends, and the encoding that it came in."""
    encoding = given or "utf-8"
    if given or b"\0" in data or not _is_utf8(data):
        data, encoding = _decode(data, given, earlier)
    if b"\0" in data:
        raise _unsupported_format()
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.removeprefix("\ufeff".encode()), encoding


def _is_utf8(data: bytes) -> bool:
    """Asked first, because the detector takes some short UTF-8, such as wÖw, for Windows-1252."""
    return data.isascii() or len(data.decode(errors="ignore").encode()) == len(data)


def _decode(data: bytes, given: str | None, earlier: str | None) -> tuple[bytes, str]:
    if given is not None:
        try:
            return data.decode(given).encode(), given
        except (LookupError, ValueError) as error:
            raise ServiceError(
                Code.INVALID_FILE,
                f"The file cannot be decoded as {quoted(given)} ({error}); correct `encoding`.",
            ) from error
    code_page = "cp1252" if earlier is None or earlier.lower().startswith("utf") else earlier
    # Left free to choose, the library takes Western European text for other code pages.
    match = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", code_page]).best()
    if match is None:
        raise _unsupported_format()
    return str(match).encode(), match.encoding.replace("_", "-")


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


def _unsupported_format() -> ServiceError:
    return ServiceError(
        Code.UNSUPPORTED_FORMAT,
        f"The file is not in a supported format; send {', '.join(_TEXT_READERS | _BINARY_READERS)} "
        "or a gzip of one, and pass `encoding` for text that is not UTF-8, UTF-16 or Windows-1252.",
    )
