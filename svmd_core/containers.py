"""Zip and gzip, unpacked only as far as the size limit allows."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Mapping

from svmd_core.errors import Code, ProblemError
from svmd_core.limits import body_too_large

_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, OverflowError),
    RuntimeError,  # Also for a password, or a feature that zipfile lacks.
)
_MEMBER_HEADER = re.compile(rb"PK\x03\x04.{22}(..)..", re.DOTALL)


def is_zip(data: bytes) -> bool:
    return data.startswith(b"PK")


def member_names(data: bytes) -> list[str]:
    """Those of a zip file; if it is damaged, those that its members' own headers give."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return archive.namelist()
    except _DAMAGE:
        headers = _MEMBER_HEADER.finditer(data)
        return [data[h.end() : h.end() + h[1][0]].decode(errors="replace") for h in headers]


def is_gzip(data: bytes) -> bool:
    return data.startswith(b"\x1f\x8b")


def write_zip(members: Mapping[str, bytes]) -> bytes:
    """With no timestamps, so that a version always exports to the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()


def read_zip(data: bytes, limit: int, kind: str = "zip file") -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
            if sum(member.file_size for member in members) > limit:
                raise body_too_large(limit)
            return {member.filename: _read_member(archive, member) for member in members}
    except _DAMAGE as error:
        raise _damaged(kind) from error


def gunzipped(data: bytes, limit: int) -> bytes:
    """`data` itself unless it is gzipped."""
    if not is_gzip(data):
        return data
    try:
        with gzip.open(io.BytesIO(data)) as file:
            content = file.read(limit + 1)
    except _DAMAGE as error:
        raise _damaged("gzip file") from error
    if len(content) > limit:
        raise body_too_large(limit)
    return content


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # zipfile stops at a stated size only for these methods, and only in a read of a given length.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ProblemError(
            Code.INVALID_FILE, "The zip file is compressed by a rare method; use deflate."
        )
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


def _damaged(kind: str) -> ProblemError:
    return ProblemError(
        Code.INVALID_FILE,
        f"The {kind} is damaged, cut short or locked with a password; send the whole file again.",
    )
