"""Liveness and readiness."""

from typing import Literal

from service.access.routing import needs, new_router
from service.serving.dependencies import AppMirror
from service.serving.readiness import readiness
from service.web.dependencies import AppDatabase, AppSettings
from svmd_core.schemas import Reply

router = new_router("health", shows_state=False)


class Health(Reply):
    status: Literal["ok", "degraded"] = "ok"


@router.get("/health/live")
@needs(None)
async def live() -> Health:
    """The process answers."""
    return Health()


@router.get("/health/ready")
@needs(None)
async def ready(mirror: AppMirror, database: AppDatabase, settings: AppSettings) -> Health:
    """The process can predict; 503 if not. While `degraded`, it does so from its cache alone."""
    return Health(status=await readiness(mirror, database, settings))
