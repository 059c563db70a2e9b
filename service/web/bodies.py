"""A body too large to work on beside other calls. Reader processes use this module too."""

import io
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from service.errors import ServiceCode
from svmd_core.errors import ProblemError
from svmd_core.limits import body_too_large

_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_PIECE_BYTES = 2**16
_INFLATED_PIECE_BYTES = 2**20


@dataclass(frozen=True)
class LargeBody:
    """It stays as it was sent until whoever parses it calls `read`."""

    sent: bytes | Path
    coding: str | None
    n_bytes: int
    """Uncompressed. If that is not known, the most that it can be or is allowed to be."""

    def read(self) -> bytes:
        if self.coding is None:
            return self.sent if isinstance(self.sent, bytes) else self.sent.read_bytes()
        inflated = io.BytesIO()
        if inflate(self.sent, self.coding, self.n_bytes, inflated) > self.n_bytes:
            raise body_too_large(self.n_bytes)
        return inflated.getvalue()


def whole(body: bytes | LargeBody) -> bytes:
    return body if isinstance(body, bytes) else body.read()


def size_of(body: bytes | LargeBody) -> int:
    return len(body) if isinstance(body, bytes) else body.n_bytes


def inflate(sent: bytes | Path, coding: str, most: int, into: IO[bytes] | None = None) -> int:
    """Count the uncompressed bytes, and stop at one more than `most`."""
    inflater, n_bytes = zlib.decompressobj(_GZIP_OR_ZLIB), 0
    with io.BytesIO(sent) if isinstance(sent, bytes) else sent.open("rb") as file:
        while n_bytes <= most and not inflater.eof:
            packed = inflater.unconsumed_tail or file.read(_PIECE_BYTES)
            try:
                piece = inflater.decompress(packed, min(_INFLATED_PIECE_BYTES, most + 1 - n_bytes))
            except zlib.error as error:
                raise ProblemError(
                    ServiceCode.MALFORMED_REQUEST,
                    f"The body is not valid {coding} data; send it again.",
                ) from error
            if not (packed or piece):
                break
            n_bytes += len(piece)
            if into is not None:
                into.write(piece)
    return n_bytes
