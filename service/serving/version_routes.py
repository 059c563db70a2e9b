"""The routes that look into a version's pipeline: parameters, scores, diagnostics and export."""

from typing import Annotated, Any

from fastapi import Body, Query, Response
from pydantic import Field

from service.access.routing import needs, new_router
from service.models.schemas import CompareRequest, Comparison, EvaluateRequest, Evaluation
from service.models.store import get_version, resolve
from service.schemas import EXAMPLE_DATASET_ID
from service.serving.dependencies import AppCache
from service.serving.scoring import compare_versions, evaluate_and_store
from service.serving.writing import write_export, write_parameters
from service.web.dependencies import AppDatabase, AppSettings
from service.web.offloading import AppOffloader
from service.web.openapi import FILE
from service.web.parameters import IdempotencyHeader, ModelName, Reference
from svmd_core.exchange.exported import BINARY, TEXT, ZIP
from svmd_core.exchange.formats import ExportFormat
from svmd_core.inspection.diagnostics import diagnose
from svmd_core.inspection.diagnostics_report import Diagnostics, DiagnosticsQuery
from svmd_core.inspection.parameters import Parameters
from svmd_core.schemas import QueryOptions

models = new_router("models")
theory = new_router("theory")
exchange = new_router("exchange")

_COMPARISON = {"dataset": EXAMPLE_DATASET_ID, "versions": [1, "latest"]}
_EXPORT_REPLY: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "The file, named in `Content-Disposition`.",
        "content": {
            ZIP: {"schema": FILE},
            BINARY: {"schema": FILE},
            TEXT: {"schema": {"type": "string"}},
        },
    }
}


class ExportOptions(QueryOptions):
    format: ExportFormat = Field(default="svmd", description="`svmd` carries every version whole.")


@models.get("/models/{name}/versions/{version}/parameters", response_model=Parameters)
@needs("train")
async def get_parameters(
    cache: AppCache, offloader: AppOffloader, name: ModelName, version: Reference
) -> Response:
    """The preprocessing, support vectors and coefficients."""
    loaded = await cache.fetch(name, version)
    # A model of a few megabytes is written out too quickly to be worth a reader process.
    body = await offloader.run(loaded.n_bytes // 10, write_parameters, name, loaded.version)
    return Response(body, media_type="application/json")


@models.post("/models/{name}/versions/{version}/evaluate")
@needs("train")
def evaluate_version(
    cache: AppCache,
    database: AppDatabase,
    settings: AppSettings,
    name: ModelName,
    version: Reference,
    request: Annotated[
        EvaluateRequest,
        Body(openapi_examples={"fruit": {"value": {"dataset": EXAMPLE_DATASET_ID}}}),
    ],
    idempotency_key: IdempotencyHeader = None,
) -> Evaluation:
    """Score the version on a dataset that has its target column, and store the result."""
    return evaluate_and_store(database, settings, cache, name, version, request, idempotency_key)


@models.post("/models/{name}/compare")
@needs("train")
def compare(
    cache: AppCache,
    database: AppDatabase,
    settings: AppSettings,
    name: ModelName,
    request: Annotated[CompareRequest, Body(openapi_examples={"fruit": {"value": _COMPARISON}})],
) -> Comparison:
    """Score two versions on the same rows, and say whether one is better by more than luck."""
    return compare_versions(database, settings, cache, name, request)


@theory.get("/models/{name}/versions/{version}/diagnostics")
@needs("train")
def get_diagnostics(
    database: AppDatabase,
    cache: AppCache,
    name: ModelName,
    version: Reference,
    query: Annotated[DiagnosticsQuery, Query()],
) -> Diagnostics:
    """Margins, slacks, bounds on the error, and the kernel's spectrum."""
    with database.read() as connection:
        described = get_version(connection, name, resolve(connection, name, version))
    return diagnose(described, cache.get(name, described.version).pipeline, query)


@exchange.get(
    "/models/{name}/versions/{version}/export",
    response_class=Response,
    responses=_EXPORT_REPLY,
    name="export_model",
)
@needs("train")
async def export_version(
    cache: AppCache,
    offloader: AppOffloader,
    name: ModelName,
    version: Reference,
    options: Annotated[ExportOptions, Query()],
) -> Response:
    """For `libsvm`, the model file alone or, with a range file or label names, a zip."""
    loaded = await cache.fetch(name, version)
    if options.format == "onnx":
        # Its matrices are dense, so the file can be far larger than a sparse model is.
        file = await offloader.run_apart(write_export, name, loaded.version, options.format)
    else:
        arguments = name, loaded.version, options.format
        file = await offloader.run(loaded.n_bytes, write_export, *arguments)
    headers = {"Content-Disposition": f'attachment; filename="{file.name}"'}
    return Response(file.content, media_type=file.media_type, headers=headers)
