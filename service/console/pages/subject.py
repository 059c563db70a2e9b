"""The version that a tab of a model's page is about."""

from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

from fastapi import Depends, Request, Response

from service.console.listings import dataset_choices
from service.console.rendering import render
from service.datasets.contents import open_table
from service.errors import ServiceCode
from service.models import store
from service.models.schemas import Model
from service.serving.cache import LoadedVersion
from service.serving.dependencies import AppCache
from service.storage.database import Database
from service.web.dependencies import AppDatabase
from service.web.parameters import ModelName, Reference
from svmd_core.errors import ProblemError
from svmd_core.pipeline.intervals import FEWEST_RESIDUALS
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.tables.table import Table
from svmd_core.versions.description import Version

VERSION = "/console/models/{name}/versions/{version}"


@dataclass(frozen=True, eq=False)
class ShownVersion:
    request: Request
    database: Database
    model: Model
    version: Version
    loaded: LoadedVersion

    @property
    def pipeline(self) -> Pipeline:
        return self.loaded.pipeline

    @property
    def url(self) -> str:
        return VERSION.format(name=self.model.name, version=self.version.version)

    @property
    def path(self) -> tuple[str, str]:
        """The model and the version, as the API's routes take them."""
        return self.model.name, str(self.version.version)

    @property
    def outputs(self) -> list[str]:
        """What the console gives beside a prediction."""
        if (self.version.n_residuals or 0) >= FEWEST_RESIDUALS:
            return ["interval"]
        return ["probability"] if self.pipeline.model.calibrated and self.version.classes else []

    def table(self) -> Table | None:
        """None if the version was imported, or its dataset has been deleted."""
        try:
            dataset = self.version.dataset
            return None if dataset is None else open_table(self.database, dataset)
        except ProblemError as error:
            if error.code is not ServiceCode.UNKNOWN_DATASET:
                raise
            return None

    def datasets(self, chosen: str | None = None) -> dict[str, str]:
        """For a menu of datasets."""
        with self.database.read() as connection:
            return dataset_choices(connection, self.version.dataset, chosen)

    def render(self, template: str, error: ProblemError | None = None, **context: Any) -> Response:
        return render(
            self.request, template, error, model=self.model, version=self.version, **context
        )


def _subject(
    request: Request, database: AppDatabase, cache: AppCache, name: ModelName, version: Reference
) -> ShownVersion:
    with database.read() as connection:
        model = store.get_model(connection, name)
        described = store.get_version(connection, name, store.resolve(connection, name, version))
    return ShownVersion(request, database, model, described, cache.get(name, described.version))


Subject: TypeAlias = Annotated[ShownVersion, Depends(_subject)]
