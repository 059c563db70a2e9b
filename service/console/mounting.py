"""Adds the console and the offline `/docs` to the application."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from service.console.pages import (
    datasets,
    drift,
    entrance,
    home,
    importance,
    jobs,
    models,
    notes,
    predicting,
    releasing,
    threshold,
    trying,
    uploading,
    versions,
)


def mount_console(app: FastAPI) -> None:
    app.mount("/console/static", StaticFiles(packages=[("service.console", "static")]))
    app.mount("/console/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    # `home` comes last, since it answers for every address that the others lack.
    tabs = versions, trying, predicting, threshold, importance, drift, notes, releasing
    for page in (entrance, uploading, datasets, jobs, models, *tabs, home):
        app.include_router(page.router)
