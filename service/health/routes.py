from typing import Literal

import sqlalchemy as sa

from service.schemas import Reply
from service.storage.tables import models
from service.web.requests import new_router
from service.web.resources import AppResources

router = new_router("health")


class Health(Reply):
    status: Literal["ok"] = "ok"


@router.get("/health/live")
async def live() -> Health:
    """The process answers."""
    return Health()


@router.get("/health/ready")
def ready(resources: AppResources) -> Health:
    """The process can reach its database; 503 if not."""
    with resources.database.read() as connection:
        connection.execute(sa.select(models.c.name).limit(1))
    return Health()
