"""Receiving a dataset: the body is streamed to a temporary file, then parsed off the event loop."""

import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, cast

from starlette.datastructures import UploadFile
from starlette.requests import Request

from service.datasets.extension import extend
from service.datasets.readers.parsed import check_size
from service.datasets.reading import read_file
from service.datasets.schemas import Dataset, ReadOptions
from service.datasets.store import create_dataset, read_table
from service.errors import Code, ServiceError, listed
from service.storage.idempotency import IdempotencyKey
from service.web.requests import is_multipart
from service.web.resources import Resources

_IN_MEMORY_BYTES = 2**20


@asynccontextmanager
async def receive_file(request: Request) -> AsyncIterator[UploadFile]:
    """The multipart field `file`, or else the raw body."""
    if not is_multipart(request):
        with SpooledTemporaryFile(max_size=_IN_MEMORY_BYTES) as spool:
            upload = UploadFile(cast(BinaryIO, spool))
            async for chunk in request.stream():
                await upload.write(chunk)
            await upload.seek(0)
            yield upload
        return
    async with request.form() as form:
        file = form.get("file")
        if not isinstance(file, UploadFile) or len(form.multi_items()) > 1:
            raise ServiceError(
                Code.INVALID_REQUEST,
                f"The form has the fields [{listed(list(form))}]; send just one file, in the "
                "field `file`, and put options in the query string.",
            )
        yield file


def store_upload(
    resources: Resources, upload: UploadFile, options: ReadOptions, idempotency_key: str | None
) -> Dataset:
    key = None
    if idempotency_key is not None:
        digest = hashlib.sha256(options.model_dump_json(exclude_none=True).encode())
        while chunk := upload.file.read(_IN_MEMORY_BYTES):
            digest.update(chunk)
        upload.file.seek(0)
        key = IdempotencyKey("/datasets", idempotency_key, digest.hexdigest())
    earlier = read_table(resources.database, options.extends) if options.extends else None
    types = {column.name: column.type for column in earlier.columns} if earlier else {}
    parsed = read_file(upload.file, options, resources.settings, types)
    if earlier:
        check_size(earlier.n_rows + parsed.table.n_rows, len(types), resources.settings)
        parsed = replace(parsed, table=extend(earlier, parsed.table), extends=options.extends)
    name = options.name or parsed.name or upload.filename
    return create_dataset(resources.database, parsed, name, key)
