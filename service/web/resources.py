"""What an API process holds, and how routes reach it."""

from dataclasses import dataclass
from threading import Event
from typing import Annotated, TypeAlias, cast

from fastapi import Depends, Request

from service.jobs.queue import JobQueue
from service.prediction.cache import ModelCache
from service.settings import Settings
from service.storage.database import Database
from service.web.offloading import Offloader


@dataclass(frozen=True)
class Resources:
    settings: Settings
    database: Database
    queue: JobQueue
    cache: ModelCache
    offloader: Offloader
    stopping: Event
    """Set when the server begins to shut down."""


async def resources_of(request: Request) -> Resources:
    return cast(Resources, request.app.state.resources)


AppResources: TypeAlias = Annotated[Resources, Depends(resources_of)]
