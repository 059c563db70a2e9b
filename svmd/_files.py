"""Files to send, perhaps more than once, and files to download into."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any, BinaryIO, TypeAlias, TypeGuard
from uuid import uuid4

from svmd._errors import SvmdError

File: TypeAlias = str | os.PathLike[str] | BinaryIO

_CHUNK_BYTES = 2**18
_COPY_IN_MEMORY_BYTES = 2**24


class FileBody:
    """Yields the file's chunks each time it is iterated over.

    httpx is not given the file itself, because it would treat a pipe as an empty body.
    """

    def __init__(self, file: BinaryIO, copy: IO[bytes], name: str | None) -> None:
        self.name = name
        self._file = file
        self._start = file.tell() if hasattr(file, "seekable") and file.seekable() else None
        self._copy = copy
        """What has been read of a file that cannot be rewound."""

    def __iter__(self) -> Iterator[bytes]:
        if self._start is not None:
            self._file.seek(self._start)
            yield from _chunks(self._file)
            return
        self._copy.seek(0)
        yield from _chunks(self._copy)
        for chunk in _chunks(self._file):
            self._copy.write(chunk)
            yield chunk


@contextmanager
def file_body(file: File) -> Iterator[FileBody]:
    if isinstance(file, io.TextIOBase):
        raise SvmdError("The file is open as text; give its path, or open it with the mode 'rb'.")
    with ExitStack() as stack:
        name = None
        if isinstance(file, str | os.PathLike):
            name, file = file_name(file), stack.enter_context(Path(file).open("rb"))
        yield FileBody(file, stack.enter_context(SpooledTemporaryFile(_COPY_IN_MEMORY_BYTES)), name)


@contextmanager
def replacing(file: File) -> Iterator[IO[bytes]]:
    """A file to write to. A path keeps what it held until the block has succeeded."""
    if not isinstance(file, str | os.PathLike):
        yield file
        return
    path = Path(file).resolve()
    # A device or a pipe cannot be replaced.
    part = path if path.exists() and not path.is_file() else path.with_name(f".{uuid4().hex}.part")
    try:
        with part.open("wb") as target:
            yield target
        part.replace(path)
    finally:
        if part != path:
            part.unlink(missing_ok=True)


def is_file(data: object) -> TypeGuard[File]:
    # Rule out frames first: a frame with a column named "read" has that attribute too.
    return isinstance(data, str | os.PathLike) or (
        not hasattr(type(data), "columns") and hasattr(data, "read")
    )


def file_name(path: str | os.PathLike[str]) -> str:
    """Return the last part of a path, with any bytes that are not valid UTF-8 replaced."""
    return os.fsencode(Path(path).name).decode(errors="replace")


def read_query(types: Mapping[str, str] | None = None, **read_options: Any) -> dict[str, Any]:
    """The query that tells the server how to read a file."""
    pairs = ",".join(f"{column}:{kind}" for column, kind in (types or {}).items())
    return {"types": pairs or None, **read_options}


def with_text(read_options: Mapping[str, Any], columns: Iterable[str]) -> dict[str, Any]:
    """Return options that read these columns as text, unless they already have a given type."""
    types = dict.fromkeys(columns, "category") | dict(read_options.get("types") or {})
    return {**read_options, "types": types}


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, _CHUNK_BYTES), b"")
