from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic import Field

from service.exchange.exporting import TEXT, ZIP, export_version
from service.exchange.importing import import_version
from service.exchange.upload import receive_upload
from service.models.routes import ModelName, Reference
from service.models.schemas import FileFormat, Version
from service.web.openapi import FILE, file_content
from service.web.resources import AppResources
from service.web.routing import IdempotencyHeader, new_router
from svmd_core.schemas import QueryOptions

router = new_router("exchange")

# Written out because the route reads the body itself.
_IMPORT_BODY = {
    "required": True,
    "content": file_content(
        file=FILE | {"description": "A LIBSVM model file, or an export of svmd."},
        range=FILE | {"description": "What `svm-scale -s` saved for that model."},
    ),
}
_EXPORT_REPLY: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "The file, named in `Content-Disposition`.",
        "content": {ZIP: {"schema": FILE}, TEXT: {"schema": {"type": "string"}}},
    }
}


class ExportOptions(QueryOptions):
    format: FileFormat = Field(default="svmd", description="`svmd` carries every version whole.")


@router.post("/models/{name}/import", status_code=201, openapi_extra={"requestBody": _IMPORT_BODY})
async def import_model(
    request: Request,
    response: Response,
    resources: AppResources,
    name: ModelName,
    idempotency_key: IdempotencyHeader = None,
) -> Version:
    """Store a model file as a new version."""
    async with receive_upload(request) as upload:
        n_bytes = upload.most_bytes(resources.settings.max_body_bytes)
        version = await resources.offloader.run(
            n_bytes, import_version, name, upload.file, upload.range, idempotency_key
        )
    response.headers["Location"] = f"/models/{name}/versions/{version.version}"
    return version


@router.get(
    "/models/{name}/versions/{version}/export", response_class=Response, responses=_EXPORT_REPLY
)
async def export_model(
    resources: AppResources,
    name: ModelName,
    version: Reference,
    options: Annotated[ExportOptions, Query()],
) -> Response:
    """For `libsvm`, the model file alone or, with a range file or label names, a zip."""
    loaded = await resources.cache.fetch(name, version)
    file = await resources.offloader.run(
        loaded.n_bytes, export_version, name, loaded.version, options.format
    )
    headers = {"Content-Disposition": f'attachment; filename="{file.name}"'}
    return Response(file.content, media_type=file.media_type, headers=headers)
