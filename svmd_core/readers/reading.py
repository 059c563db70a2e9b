"""From a file to a table: decompress, decode, pick a reader."""

import codecs
import math
import re
from pathlib import Path
from typing import IO

import charset_normalizer

from svmd_core.containers import gunzipped, is_gzip, is_zip, member_names, read_zip
from svmd_core.errors import Code, ProblemError, listed, quoted
from svmd_core.limits import Limits, body_too_large
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.readers.file_format import FileFormat, no_rows
from svmd_core.readers.layout import skipped
from svmd_core.readers.options import FileOptions, ReadAs
from svmd_core.readers.parsed import Parsed
from svmd_core.readers.registry import FORMATS
from svmd_core.readers.source import Expected, Source
from svmd_core.tables.vectors import check_vector_cells

_OTHER_BINARY = re.compile(
    rb"PK\x03\x04|%PDF|\x1f\x8b|BZh\d1AY&SY|\x28\xb5\x2f\xfd|\x80[\x02-\x05]"
)
_OTHER_TEXT = re.compile(
    rb"\s*+<(?:[?!]|\w+(?:>\s*<|\s+[\w:]+=))"
    rb"|svm_type \w+\n|\{\\rtf"
)
_FENCE = re.compile(rb"```\w*\n")
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x1a]")
_USUAL_PACKING_RATIO, _BEST_PACKING_RATIO = 10, 1000
_LEAST_UNPACKED_BYTES = 2**20
"""So that no packed file passes for a tiny one, unless it is one at the best ratio too."""
_START_BYTES = 2**18
_HIDDEN_MEMBER = re.compile(r"(?:^|/)(?:\.|__MACOSX/|Thumbs\.db$)|/$")
_DESCRIPTION = re.compile(r"(?i)(?:^|/)(?:readme|licen[cs]e|index$)[^/]*$|\.(?:names|md|pdf|html)$")
_MOST_CHAOS = 0.2
"""From here charset-normalizer would by default take a decoding for nonsense."""


def read_file(
    file: IO[bytes], options: FileOptions, limits: Limits, expected: Expected | None = None
) -> Parsed:
    expected = expected or Expected()
    data, compression = _unpacked(file.read(), options, limits.max_body_bytes)
    if len(data) > limits.max_body_bytes:
        raise body_too_large(limits.max_body_bytes)
    if not data or data.isspace():
        raise no_rows()

    format_ = FORMATS[options.format] if options.format else _detect(data, is_text=False)
    encoding = None
    warnings: list[Notice] = []
    if format_ is None or format_.is_text:
        earlier = expected.read_as.encoding if expected.read_as else None
        data, encoding, warnings = _as_utf8(data, options.encoding, earlier)
        data, fences = _unfenced(_plain_lines(data))
        warnings += fences
        format_ = format_ or _detect(data, is_text=True)
    assert format_ is not None
    contents = format_.read(Source(data, options, limits, expected)).noting(
        warnings, format=format_.name, compression=compression, encoding=encoding
    )
    check_vector_cells([contents.table], limits)
    read_as = ReadAs.model_validate(contents.choices)
    return Parsed(contents.table, read_as, contents.warnings, contents.name, lines=contents.lines)


def reading_cost(path: Path) -> int:
    """About how many bytes reading the file goes through."""
    n_bytes = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
        compressed = (format_ for format_ in FORMATS.values() if format_.is_compressed)
        if not (is_gzip(start) or is_zip(start) or any(f.recognises(start) for f in compressed)):
            return n_bytes
        # A gzip file ends with its size, which may be false or only that of its last member.
        file.seek(max(0, n_bytes - 4))
        stated = int.from_bytes(file.read(), "little") if is_gzip(start) else 0
    likely = max(stated, n_bytes * _USUAL_PACKING_RATIO, _LEAST_UNPACKED_BYTES)
    return min(likely, n_bytes * _BEST_PACKING_RATIO)


def _unpacked(data: bytes, options: FileOptions, limit: int) -> tuple[bytes, str | None]:
    """The table's file, and what it was packed in. A workbook is a zip file, and stays one."""
    compression = "gzip" if is_gzip(data) else None
    data = gunzipped(data, limit)
    if not data.startswith(b"PK\x03\x04") or any(
        not format_.is_text and format_.recognises(data) for format_ in FORMATS.values()
    ):
        return data, compression
    names = member_names(data)
    is_office = {"[Content_Types].xml", "mimetype"}.intersection(names)
    if is_office and any(name.startswith(("word/", "ppt/", "content.xml")) for name in names):
        raise _unsupported_format()
    members = read_zip(data, limit, "workbook" if is_office or options.sheet else "zip file")
    files = [name for name in members if not _HIDDEN_MEMBER.search(name)]
    tables = [name for name in files if not _DESCRIPTION.search(name)] or files
    if len(tables) != 1:
        raise ProblemError(
            Code.INVALID_FILE,
            f"The zip file holds {listed(tables) or 'no file'}; send one table at a time.",
        )
    return gunzipped(members[tables[0]], limit), "zip"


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
    # The candidates are limited because the library mistakes Western European text for other code
    # pages. Its test for odd-looking prose is turned off because tables fail it.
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
    """With LF line ends and no byte order marks."""
    if (at := text.find(b"\0")) >= 0:
        line = text.count(b"\n", 0, at) + 1
        if line == 1 or _CONTROL.search(text, 0, at):
            raise _unsupported_format()
        raise ProblemError(
            Code.INVALID_FILE, f"Line {line} holds a NUL character; remove it.", line=line
        )
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    # Files that were joined end to end have a mark each.
    if not text.isascii():
        text = text.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
    return text


def _unfenced(text: bytes) -> tuple[bytes, list[Notice]]:
    """Text copied from Markdown, with its code fence blanked so that lines keep their numbers."""
    if not (opening := _FENCE.match(text)) or not text[-100:].rstrip().endswith(b"\n```"):
        return text, []
    fences = [[opening[0].decode().strip()], ["```"]]
    inner = text[opening.end() - 1 : text.rindex(b"```")]
    return inner, skipped(fences, "a code fence", "remove it to confirm")


def _detect(data: bytes, *, is_text: bool) -> FileFormat | None:
    """The text or binary format of the data. CSV accepts any text that is not known as foreign."""
    if is_text and _OTHER_TEXT.match(data):
        raise _unsupported_format()
    for format_ in reversed(FORMATS.values()):
        if format_.is_text == is_text and format_.recognises(data):
            return format_
    if _OTHER_BINARY.match(data):
        raise _unsupported_format()
    return None


def _unsupported_format() -> ProblemError:
    return ProblemError(
        Code.UNSUPPORTED_FORMAT,
        f"The file is not in a supported format; send {', '.join(FORMATS)} "
        "or a gzip or zip of one, and pass `encoding` for text that is not UTF-8, UTF-16 or "
        "Windows-1252.",
    )
