"""How routes reach what their process holds. `runtime` provides one object of each type."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias, TypeVar

from fastapi import Depends, FastAPI, Request

from service.settings import Settings
from service.storage.database import Database

T = TypeVar("T")


def provide(app: FastAPI, objects: Iterable[object]) -> None:
    # Not `app.state`, whose attributes are found only after a failed look-up, at every request.
    vars(app)["provided"] = {type(each): each for each in objects}


def provided(holder: Request | FastAPI, kind: type[T]) -> T:
    app = holder if isinstance(holder, FastAPI) else holder.scope["app"]
    found: T = vars(app)["provided"][kind]
    return found


def inject(kind: type[object]) -> Any:
    """For `Annotated[kind, …]` in an endpoint's signature."""

    async def dependency(request: Request) -> object:
        return provided(request, kind)

    return Depends(dependency)


@dataclass(frozen=True)
class AfterShowingState:
    """Awaited before a reply that shows stored state, so that no later prediction is older."""

    catch_up: Callable[[], Awaitable[None]]


AppDatabase: TypeAlias = Annotated[Database, inject(Database)]
AppSettings: TypeAlias = Annotated[Settings, inject(Settings)]
