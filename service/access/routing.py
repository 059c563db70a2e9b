"""The checks that run before every route: the key's scope and the body's limits."""

from collections.abc import Callable, Coroutine, Set
from typing import Any, ClassVar, TypeAlias, TypeVar

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import QueryParams
from starlette.routing import Match
from starlette.types import Scope

from service.access import scopes
from service.access.guard import Guard, bearer
from service.settings import Settings
from service.web.dependencies import AfterShowingState, provided
from service.web.problems import PROBLEM_RESPONSES
from service.web.requests import BoundedRequest
from service.web.sending import paced

Handler: TypeAlias = Callable[[Request], Coroutine[Any, Any, Response]]
LeanHandler: TypeAlias = Callable[[BoundedRequest], Coroutine[Any, Any, Response]]


Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

_DECLARED: dict[Callable[..., Any], scopes.Scope | None] = {}


def key_scope(request: Request) -> scopes.Scope:
    """The scope of the caller's key; `admin` while keys are off."""
    scope: scopes.Scope = request.scope["key_scope"]
    return scope


def needs(scope: scopes.Scope | None) -> Callable[[Endpoint], Endpoint]:
    """Declare the scope of key that an endpoint needs, or None for no key. Every route must."""

    def declare(endpoint: Endpoint) -> Endpoint:
        _DECLARED[endpoint] = scope
        return endpoint

    return declare


class _GuardedRoute(APIRoute):
    shows_state: ClassVar[bool] = True

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        if endpoint not in _DECLARED:
            raise TypeError(f"The route {path} declares no scope; decorate it with @needs.")
        self.needs = _DECLARED[endpoint]
        if self.needs is not None:
            # The empty alternative says that a server may have keys off.
            security = {"security": [{"key": [self.needs]}, {}]}
            options["openapi_extra"] = (options.get("openapi_extra") or {}) | security
        super().__init__(path, endpoint, **options)

    async def admit(self, request: BoundedRequest) -> None:
        if self.needs is not None:
            held = await provided(request, Guard).scope_of(bearer(request.header("authorization")))
            scopes.require(held, self.needs)
            request.scope["key_scope"] = held

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def handle_guarded(request: Request) -> Response:
            settings = provided(request, Settings)
            bounded = BoundedRequest(request.scope, request.receive, settings.max_body_bytes)
            await self.admit(bounded)
            # Read here, because FastAPI turns any error in its own reading into a bare 400.
            if self.body_field is not None:
                shape = self.body_field.field_info.annotation
                await bounded.read_json(settings.max_json_depth, shape)
            response = await handle(bounded)
            if self.shows_state:
                await provided(request, AfterShowingState).catch_up()
            return paced(bounded, response, may_refuse=request.method == "GET")

        return handle_guarded


class _MemoryRoute(_GuardedRoute):
    shows_state = False


def when_query_has(names: Set[str]) -> type[APIRoute]:
    """The class of a route that takes those requests from a later one with the same path."""

    class QueryRoute(_GuardedRoute):
        def matches(self, scope: Scope) -> tuple[Match, Scope]:
            found = super().matches(scope)
            if found[0] is Match.FULL and not names.isdisjoint(QueryParams(scope["query_string"])):
                return found
            return Match.NONE, {}

    return QueryRoute


class LeanRoute(_GuardedRoute):
    """A POST whose endpoint takes the request and makes the response, with nothing in between."""

    async def answer(self, request: BoundedRequest) -> Response:
        await self.admit(request)
        response: Response = await self.endpoint(request)
        return response


def new_router(tag: str, *, shows_state: bool = True) -> APIRouter:
    """Routes that must not wait for the database, such as health checks, show no state."""
    return APIRouter(
        tags=[tag],
        route_class=_GuardedRoute if shows_state else _MemoryRoute,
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
