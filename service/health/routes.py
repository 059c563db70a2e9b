from typing import Literal

from service.health.readiness import readiness
from service.web.resources import AppResources
from service.web.routing import new_router
from svmd_core.schemas import Reply

router = new_router("health")


class Health(Reply):
    status: Literal["ok", "degraded"] = "ok"


@router.get("/health/live")
async def live() -> Health:
    """The process answers."""
    return Health()


@router.get("/health/ready")
async def ready(resources: AppResources) -> Health:
    """The process can predict; 503 if not. While `degraded`, it does so from its cache alone."""
    return Health(status=await readiness(resources))
