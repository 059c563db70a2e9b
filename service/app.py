"""The FastAPI application."""

from typing import Any

from fastapi import FastAPI

from service.access.routes import router as keys
from service.access.scopes import scope_for
from service.console.mounting import mount_console
from service.datasets.routes import router as datasets
from service.exchange.routes import router as exchange
from service.health.routes import router as health
from service.inference.routes import router as inference
from service.jobs.routes import router as jobs
from service.models.routes import router as models
from service.monitoring.routes import router as monitoring
from service.prediction.routes import router as prediction
from service.theory.routes import router as theory
from service.web.problems import install_problem_replies
from service.web.resources import Resources

_ROUTERS = (
    datasets,
    jobs,
    prediction,
    models,
    exchange,
    theory,
    inference,
    keys,
    health,
    monitoring,
)
_DESCRIPTION = """\
Train, version and serve support vector machines.

The examples build on each other: run `POST /datasets`, put the `id` it answers into the example of
`POST /jobs`, then run `POST /predict`.
"""


def create_app(resources: Resources) -> FastAPI:
    app = FastAPI(
        title="svmd", version="1", description=_DESCRIPTION, docs_url=None, redoc_url=None
    )
    app.state.resources = resources
    for router in _ROUTERS:
        app.include_router(router)
    mount_console(app)
    install_problem_replies(app)
    _describe_keys(app.openapi())
    return app


def _describe_keys(document: dict[str, Any]) -> None:
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            if scope := scope_for(method.upper(), path):
                # The empty alternative says that a server may have keys off.
                operation["security"] = [{"key": [scope]}, {}]
