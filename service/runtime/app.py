"""The FastAPI application."""

from collections.abc import Iterable

from fastapi import FastAPI

from service.access.routes import router as keys
from service.console.mounting import mount_console
from service.datasets.routes import router as datasets
from service.jobs.routes import router as jobs
from service.models.routes import importing
from service.models.routes import router as models
from service.operations.health import router as health
from service.operations.metrics import router as metrics
from service.serving import drift_routes, version_routes
from service.serving.routes import router as prediction
from service.theory.routes import router as theory
from service.v2.routes import router as v2
from service.web.dependencies import provide
from service.web.problems import install_problem_replies

_ROUTERS = (
    datasets,
    jobs,
    prediction,
    models,
    version_routes.models,
    drift_routes.router,
    importing,
    version_routes.exchange,
    version_routes.theory,
    theory,
    v2,
    keys,
    health,
    metrics,
)

_DESCRIPTION = """\
Train, version and serve support vector machines.

The examples build on each other: run `POST /datasets`, put the `id` it answers into the example of
`POST /jobs`, then run `POST /predict`.
"""


def create_app(resources: Iterable[object]) -> FastAPI:
    app = FastAPI(
        title="svmd", version="1", description=_DESCRIPTION, docs_url=None, redoc_url=None
    )
    provide(app, resources)
    for router in _ROUTERS:
        app.include_router(router)
    mount_console(app)
    install_problem_replies(app)
    app.openapi()["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    return app
