"""The protocol's routes. Each route of a model has a twin that names a version."""

import re

from fastapi import Request, Response

from service.access.routing import lean_route, needs, new_router
from service.schemas import NAME_PATTERN
from service.serving.cache import LoadedVersion, ModelCache
from service.serving.dependencies import AppCache, AppMirror
from service.serving.dispatch import MOST_JSON_BYTES_IN_PROCESS, parsed, predicted
from service.serving.mirror import Mirror
from service.settings import Settings
from service.telemetry.metrics import count_predicted
from service.v2.infer import answer_call, answer_uncached
from service.v2.inputs import describe_inputs
from service.v2.messages import JSON_LENGTH_HEADER, json_length_of, read_call
from service.v2.openapi import describe_infer
from service.v2.outputs import describe_outputs
from service.v2.raw import read_raw_call
from service.v2.schemas import (
    InferError,
    ModelMetadata,
    ModelReadiness,
    ServerHealth,
    ServerMetadata,
)
from service.web.dependencies import provided
from service.web.offloading import Offloader
from service.web.parameters import ModelName, Reference
from service.web.requests import BoundedRequest
from svmd_core.errors import Code, ProblemError, quoted

router = new_router("inference", shows_state=False)
router.responses = {
    status: {"description": response["description"], "model": InferError}
    for status, response in router.responses.items()
}

_MODEL = "/v2/models/{name}"
_VERSION = "/v2/models/{name}/versions/{version}"
_NAME = re.compile(NAME_PATTERN)


@router.get("/v2")
@router.get("/v2/", include_in_schema=False)
@needs("predict")
async def v2_server_metadata(request: Request) -> ServerMetadata:
    return ServerMetadata(version=request.app.version, extensions=["binary_tensor_data"])


@router.get("/v2/health/live")
@needs(None)
async def v2_live(mirror: AppMirror) -> ServerHealth:
    """The process answers."""
    return ServerHealth(live=True, ready=not mirror.expired)


@router.get("/v2/health/ready")
@needs(None)
async def v2_ready(mirror: AppMirror) -> ServerHealth:
    """The process can predict; 503 if not."""
    await mirror.require_current()
    return ServerHealth(live=True, ready=True)


@router.get(_MODEL)
@needs("predict")
async def v2_model_metadata(mirror: AppMirror, cache: AppCache, name: ModelName) -> ModelMetadata:
    """The tensors of the version that answers by default."""
    return _metadata(mirror, await cache.fetch(name, None))


@router.get(_VERSION)
@needs("predict")
async def v2_version_metadata(
    mirror: AppMirror, cache: AppCache, name: ModelName, version: Reference
) -> ModelMetadata:
    return _metadata(mirror, await cache.fetch(name, version))


@router.get(f"{_MODEL}/ready")
@needs("predict")
async def v2_model_ready(cache: AppCache, name: ModelName) -> ModelReadiness:
    """Load the version that answers by default; 404 if there is none."""
    await cache.fetch(name, None)
    return ModelReadiness(name=name, ready=True)


@router.get(f"{_VERSION}/ready")
@needs("predict")
async def v2_version_ready(cache: AppCache, name: ModelName, version: Reference) -> ModelReadiness:
    """Load the version; 404 if there is none."""
    await cache.fetch(name, version)
    return ModelReadiness(name=name, ready=True)


@lean_route(router, f"{_VERSION}/infer", name="v2_version_infer", **describe_infer(versioned=True))
@lean_route(router, f"{_MODEL}/infer", name="v2_model_infer", **describe_infer(versioned=False))
@needs("predict")
async def infer(request: BoundedRequest) -> Response:
    """Predict for tensors. Without a version, `production` answers, else the latest."""
    settings, path = provided(request, Settings), request.path_params
    _require_names(path)
    body = await request.body()
    name, reference = path["name"], path.get("version")
    stated_length = request.header(JSON_LENGTH_HEADER.lower())
    json_length = json_length_of(body, stated_length)
    if json_length > MOST_JSON_BYTES_IN_PROCESS:
        response, n_rows = await provided(request, Offloader).run(
            len(body), answer_uncached, body, json_length, name, reference
        )
    else:
        cache = provided(request, ModelCache)
        if json_length or stated_length is None:
            call = await parsed(len(body), read_call, body, json_length, settings)
            loaded = await cache.fetch(name, reference)
        else:
            loaded = await cache.fetch(name, reference)
            call = await parsed(len(body), read_raw_call, body, loaded.pipeline.schema, settings)
        n_rows = call.n_rows
        response = await predicted(loaded, n_rows, len(body), answer_call, settings, loaded, call)
    count_predicted(name, n_rows)
    return response


def _require_names(path: dict[str, str]) -> None:
    for part, given in path.items():
        if not _NAME.fullmatch(given):
            raise ProblemError(
                Code.INVALID_REQUEST,
                f"`{part}` is not valid ({quoted(given)}): it should match {NAME_PATTERN}.",
            )


def _metadata(mirror: Mirror, loaded: LoadedVersion) -> ModelMetadata:
    # The model may have been deleted since it was fetched.
    references = mirror.models.get(loaded.model)
    numbers = sorted(references.versions) if references else [loaded.version]
    return ModelMetadata(
        name=loaded.model,
        versions=[str(number) for number in numbers],
        inputs=describe_inputs(loaded.pipeline.schema),
        outputs=describe_outputs(loaded.pipeline),
    )
