"""From an uploaded file to a table: decompress, decode, pick a reader."""

import gzip
import re
import zlib
from collections.abc import Callable
from dataclasses import replace
from typing import IO

import charset_normalizer

from service.datasets.readers.delimited import read_delimited
from service.datasets.readers.json_rows import read_json
from service.datasets.readers.libsvm import looks_like_libsvm, read_libsvm
from service.datasets.readers.parsed import Parsed, Source, no_rows
from service.datasets.schemas import FileFormat, ReadOptions
from service.datasets.table import ColumnType
from service.errors import Code, ServiceError, body_too_large, quoted
from service.settings import Settings

_READERS: dict[FileFormat, Callable[[Source], Parsed]] = {
    "csv": read_delimited,
    "libsvm": read_libsvm,
    "json": read_json,
}
_GZIP_MAGIC = b"\x1f\x8b"
_OTHER_FORMATS = re.compile(rb"PK\x03\x04|PAR1|%PDF|\s*<[?!]|(?:\s*%.*\n)*\s*@(?i:relation)\s")
_JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*[\[\]{])')


def read_file(
    file: IO[bytes],
    options: ReadOptions,
    settings: Settings,
    inherited: dict[str, ColumnType] | None = None,
) -> Parsed:
    compressed = file.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC
    file.seek(0)
    data = _gunzip(file, settings.max_body_bytes + 1) if compressed else file.read()
    if len(data) > settings.max_body_bytes:
        raise body_too_large(settings.max_body_bytes)
    if not data.strip():
        raise no_rows()
    if options.format is None and _OTHER_FORMATS.match(data):
        raise _unsupported_format()

    text, encoding = _decode(data, options.encoding)
    if "\0" in text:
        raise _unsupported_format()
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    read = _READERS[options.format or _guess_format(text)]
    parsed = read(Source(text, encoding, options, settings, inherited or {}))
    if compressed:
        return replace(parsed, read_as=parsed.read_as.model_copy(update={"compression": "gzip"}))
    return parsed


def _gunzip(file: IO[bytes], most: int) -> bytes:
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as stream:
            return stream.read(most)
    except (OSError, EOFError, zlib.error) as error:
        raise ServiceError(
            Code.INVALID_FILE, f"The gzip data is damaged ({error}); send the whole file again."
        ) from error


def _decode(data: bytes, encoding: str | None) -> tuple[str, str]:
    if encoding is not None:
        try:
            # Encoded again because some codecs let through half of a surrogate pair.
            return data.decode(encoding).encode().decode(), encoding
        except (LookupError, ValueError) as error:
            raise ServiceError(
                Code.INVALID_FILE,
                f"The file cannot be decoded as {quoted(encoding)} ({error}); correct `encoding`.",
            ) from error
    # Left free to choose, the library takes Western European text for other code pages.
    match = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise _unsupported_format()
    return str(match), match.encoding.replace("_", "-")


def _guess_format(text: str) -> FileFormat:
    if _JSON_START.match(text):
        return "json"
    return "libsvm" if looks_like_libsvm(text) else "csv"


def _unsupported_format() -> ServiceError:
    return ServiceError(
        Code.UNSUPPORTED_FORMAT,
        f"The file is not in a supported format; send {', '.join(_READERS)} or a gzip of one, "
        "and pass `encoding` for text that is not UTF-8, UTF-16 or Windows-1252.",
    )
