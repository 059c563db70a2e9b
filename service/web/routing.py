"""What stands before every route: the key's scope, and the bounded request."""

from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import cached_property
from typing import Annotated, Any, TypeAlias

from fastapi import APIRouter, Header, Request, Response
from fastapi.routing import APIRoute

from service.access import scopes
from service.access.guard import bearer
from service.storage.database import DatabaseUnavailableError
from service.web.problems import PROBLEM_RESPONSES
from service.web.requests import BoundedRequest
from service.web.resources import Resources

Handler: TypeAlias = Callable[[Request], Coroutine[Any, Any, Response]]
LeanHandler: TypeAlias = Callable[[BoundedRequest], Coroutine[Any, Any, Response]]

IdempotencyHeader: TypeAlias = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="A retry with the same key and body answers with what the first call made.",
    ),
]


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
