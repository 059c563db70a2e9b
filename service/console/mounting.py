"""Adds the console and the offline `/docs` to the application."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from service.console.pages import datasets, entrance, home, jobs, models, versions


def mount_console(app: FastAPI) -> None:
    app.mount("/console/static", StaticFiles(packages=[("service.console", "static")]))
    app.mount("/console/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    # `home` comes last, since it answers for every address that the others lack.
    for page in (entrance, datasets, jobs, models, versions, home):
        app.include_router(page.router)
