"""What every kind of job does. The API calls `check`, and a solver process calls `run`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar

import sqlalchemy as sa
from pydantic import Field

from service.datasets.contents import open_table
from service.jobs.lease import Lease
from service.jobs.outages import outlast_outages
from service.jobs.sharing import assist
from service.schemas import DatasetId
from service.settings import Settings
from service.storage.database import Database
from svmd_core.budget import Budget
from svmd_core.notices import Notice
from svmd_core.schemas import Body, Omitted, Reply
from svmd_core.selection.plan import CrossValidationPlan
from svmd_core.selection.predictions import HeldOutPredictions
from svmd_core.tables.table import Table
from svmd_core.versions.annotations import Description, Tags
from svmd_core.versions.description import NewVersion


class JobSpec(Body):
    dataset: DatasetId
    description: Omitted[Description] = Field(
        default=None, description="Of the job, and of the version that it makes."
    )
    tags: Omitted[Tags] = Field(default=None, description="Likewise.")

    def stored(self) -> dict[str, Any]:
        """It spells out the defaults, so that a later release's cannot change a waiting job."""
        return self.model_dump(mode="json")


S = TypeVar("S", bound=JobSpec)


@dataclass(frozen=True)
class Route:
    """The POST that submits a job. A `path` with {name} and {version} is about that version."""

    path: str
    operation_id: str
    description: str
    body: type[JobSpec]
    examples: Mapping[str, Mapping[str, Any]]
    example_model: str = "fruit"


@dataclass(frozen=True)
class Accepted(Generic[S]):
    spec: S
    """With the defaults that depend on the dataset."""
    warnings: list[Notice]


@dataclass(frozen=True)
class Work:
    """What a job runs with."""

    database: Database
    settings: Settings
    lease: Lease
    budget: Budget

    def open_table(self, dataset_id: str) -> Table:
        """It is read as the job goes on, so each read waits out an outage."""
        patiently = partial(outlast_outages, budget=self.budget)
        return open_table(self.database, dataset_id, reader=patiently)


@dataclass(frozen=True)
class Report:
    """The end of a job that stores no model."""

    result: Reply
    warnings: list[Notice]
    held_out: HeldOutPredictions | None = None
    publish: Callable[[sa.Connection], None] = lambda connection: None
    """Stores what else the job has made, in the transaction that ends it."""


class JobKind(ABC, Generic[S]):
    name: ClassVar[str]
    """Stored with each job, so it never changes."""
    route: ClassVar[Route]
    result: ClassVar[type[Reply]]
    spec: type[S]
    """The route's body, with `model` and `version` if the route is about a version."""

    def model_of(self, spec: S) -> str | None:
        """The model that the job is listed under, and that gets any version that it makes."""
        return None

    @abstractmethod
    def check(self, database: Database, settings: Settings, spec: S, table: Table) -> Accepted[S]:
        """Refuse all that can be refused without doing the work. `table` reads what is used."""

    @abstractmethod
    def run(self, work: Work, spec: S) -> NewVersion | Report:
        """May be killed at any point and run again, so it writes nothing but its parts."""

    def assist(self, work: Work, spec: S, job_id: str) -> None:
        """Work on the open parts of that job, which another worker runs. A fit's need no kind."""
        if search := self.search_of(work, spec):
            assist(work.database, work.lease, job_id, search, work.budget)

    def search_of(self, work: Work, spec: S) -> CrossValidationPlan | None:
        """The search that other workers can assist with, if the job has one."""
        return None
