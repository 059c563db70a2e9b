"""What stands before every route: the key's scope, the size limit and strict JSON."""

import zlib
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextlib import suppress
from functools import cached_property
from typing import Annotated, Any, TypeAlias

from anyio.to_thread import run_sync
from fastapi import APIRouter, Header, Request, Response
from fastapi.routing import APIRoute
from starlette.types import Receive, Scope

from service.access import scopes
from service.access.guard import bearer
from service.errors import Code, ServiceError, body_too_large, quoted
from service.received import parse_json
from service.storage.database import DatabaseUnavailableError
from service.web.problems import PROBLEM_RESPONSES
from service.web.resources import Resources

Handler: TypeAlias = Callable[[Request], Coroutine[Any, Any, Response]]
LeanHandler: TypeAlias = Callable[["BoundedRequest"], Coroutine[Any, Any, Response]]

IdempotencyHeader: TypeAlias = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="A retry with the same key and body answers with what the first call made.",
    ),
]

_MULTIPART_FRAMING_BYTES = 16 * 1024
_MOST_BYTES_WITHOUT_ROWS = 16 * 2**20
_COMPRESSIONS = ("gzip", "deflate", "br", "zstd", "compress")
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


def is_multipart(request: Request) -> bool:
    return _media_type(request.headers.get("content-type")) == "multipart/form-data"


def _media_type(content_type: str | None) -> str:
    return (content_type or "").partition(";")[0].strip().lower()


class BoundedRequest(Request):
    """Its body ends in a 413 at the limit, whether it is announced, chunked or compressed."""

    def __init__(self, scope: Scope, receive: Receive, limit: int) -> None:
        super().__init__(scope, receive)
        self._limit = limit
        self._raw_headers: dict[bytes, bytes] = dict(scope["headers"])
        self._document: Any = None

    def header(self, name: str) -> str | None:
        """`headers.get` for a lower-case name, at a tenth of its cost."""
        value = self._raw_headers.get(name.encode())
        return None if value is None else value.decode("latin-1")

    async def stream(self) -> AsyncGenerator[bytes, None]:
        self._require_room(int(self.header("content-length") or 0))
        received = 0
        async for chunk in super().stream():
            received += len(chunk)
            self._require_room(received)
            yield chunk

    async def body(self) -> bytes:
        body = await super().body()
        coding = (self.header("content-encoding") or "").lower()
        # Other values are passed over, since clients put a charset there.
        return await run_sync(self._inflate, body, coding) if coding in _COMPRESSIONS else body

    async def json_text(self) -> bytes:
        body = await self.body()
        if body and _media_type(self.header("content-type")) != "application/json":
            raise ServiceError(
                Code.UNSUPPORTED_FORMAT,
                "This route takes JSON; send it with Content-Type: application/json.",
            )
        return body

    async def read_json(self, max_depth: int) -> None:
        """For a body without rows, which FastAPI validates on the event loop."""
        self._limit = min(self._limit, _MOST_BYTES_WITHOUT_ROWS)
        body = await self.json_text()
        self._document = parse_json(body, max_depth) if body else None

    async def json(self) -> Any:
        return self._document

    def _require_room(self, n_bytes: int) -> None:
        excess = n_bytes - self._limit
        if excess > 0 and not (is_multipart(self) and excess <= _MULTIPART_FRAMING_BYTES):
            raise body_too_large(self._limit, adjustable=self._limit != _MOST_BYTES_WITHOUT_ROWS)

    def _inflate(self, body: bytes, coding: str) -> bytes:
        if coding not in ("gzip", "deflate"):
            raise ServiceError(
                Code.UNSUPPORTED_FORMAT,
                f"The Content-Encoding {quoted(coding)} is not supported; use gzip or deflate.",
            )
        try:
            inflated = zlib.decompressobj(_GZIP_OR_ZLIB).decompress(body, self._limit + 1)
        except zlib.error as error:
            raise ServiceError(
                Code.MALFORMED_REQUEST, f"The body is not valid {coding} data; send it again."
            ) from error
        self._require_room(len(inflated))
        return inflated


def key_scope(request: Request) -> scopes.Scope:
    """The scope of the caller's key; `admin` while keys are off."""
    scope: scopes.Scope = request.scope["key_scope"]
    return scope


class _GuardedRoute(APIRoute):
    @cached_property
    def needs(self) -> scopes.Scope | None:
        assert self.methods is not None
        (method,) = self.methods
        return scopes.scope_for(method, self.path)

    async def admit(self, request: BoundedRequest, resources: Resources) -> None:
        if self.needs is not None:
            held = await resources.guard.scope_of(bearer(request.header("authorization")))
            scopes.require(held, self.needs)
            request.scope["key_scope"] = held

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()
        shows_state = self.needs is not None and not self.path.startswith(("/v2", "/metrics"))

        async def handle_guarded(request: Request) -> Response:
            resources: Resources = request.app.state.resources
            settings = resources.settings
            bounded = BoundedRequest(request.scope, request.receive, settings.max_body_bytes)
            await self.admit(bounded, resources)
            # Read here, because FastAPI turns any error in its own reading into a bare 400.
            if self.body_field is not None:
                await bounded.read_json(settings.max_json_depth)
            response = await handle(bounded)
            if shows_state:
                # So that this process never predicts from an older state than it has shown.
                with suppress(DatabaseUnavailableError):
                    await resources.mirror.catch_up()
            return response

        return handle_guarded


class LeanRoute(_GuardedRoute):
    """A POST whose endpoint takes the request and makes the response, with nothing in between."""

    async def answer(self, request: BoundedRequest) -> Response:
        await self.admit(request, request.app.state.resources)
        response: Response = await self.endpoint(request)
        return response


def new_router(tag: str) -> APIRouter:
    return APIRouter(
        tags=[tag],
        route_class=_GuardedRoute,
        responses=PROBLEM_RESPONSES,
        generate_unique_id_function=lambda route: route.name,
    )


def lean_route(
    router: APIRouter, path: str, **description: Any
) -> Callable[[LeanHandler], LeanHandler]:
    """`router.post` for a hot path. `description` takes the same arguments, for OpenAPI only."""

    def register(endpoint: LeanHandler) -> LeanHandler:
        router.add_api_route(
            path, endpoint, methods=["POST"], route_class_override=LeanRoute, **description
        )
        return endpoint

    return register
