"""The protocol's routes. Each route of a model has a twin that names a version."""

import re
from functools import partial

from fastapi import Request, Response

from service.access.routing import lean_route, needs, new_router
from service.schemas import NAME_PATTERN
from service.serving.cache import LoadedVersion, ModelCache
from service.serving.dependencies import AppCache, AppMirror
from service.serving.dispatch import Dispatcher, respond
from service.serving.mirror import Mirror
from service.settings import Settings
from service.v2.infer import answer_call, answer_whole
from service.v2.inputs import describe_inputs
from service.v2.messages import JSON_LENGTH_HEADER, json_length_of, parsing_cost, read_call
from service.v2.openapi import describe_infer
from service.v2.outputs import choose_outputs, describe_outputs
from service.v2.raw import read_raw_call
from service.v2.schemas import (
    InferError,
    ModelMetadata,
    ModelReadiness,
    ServerHealth,
    ServerMetadata,
)
from service.web.bodies import size_of
from service.web.dependencies import provided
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
_JSON_LENGTH = JSON_LENGTH_HEADER.lower()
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
    dispatcher, path = provided(request, Dispatcher), request.path_params
    _require_names(path)
    body, stated_length = await request.content(), request.header(_JSON_LENGTH)
    name, reference, rest = path["name"], path.get("version"), None
    if isinstance(body, bytes):
        settings, cache = provided(request, Settings), provided(request, ModelCache)
        n_bytes, json_length = len(body), json_length_of(body, stated_length)
        if json_length or stated_length is None:
            call = await dispatcher.parsed(request, n_bytes, read_call, body, json_length, settings)
            loaded = await cache.fetch(name, reference)
        else:
            loaded = await cache.fetch(name, reference)
            schema = loaded.pipeline.schema
            call = await dispatcher.parsed(request, n_bytes, read_raw_call, body, schema, settings)
        rest = partial(answer_call, loaded=loaded, call=call)
        if reply := await dispatcher.if_brief(loaded, call.n_rows, n_bytes, rest):
            return respond(request, reply)
        # Here, so that a refusal does not wait behind other bulk calls.
        choose_outputs(loaded.pipeline, call, settings)
    cost = parsing_cost(size_of(body), stated_length)
    return await dispatcher.in_bulk(
        request, cost, answer_whole, body, stated_length, name, reference, rest=rest
    )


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
