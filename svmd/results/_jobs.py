"""Jobs."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import Field

from svmd.results._base import Failure, Notice, Result
from svmd.results._datasets import Dataset
from svmd.results._explanations import Importance
from svmd.results._models import Version
from svmd.results._scores import CrossValidation


class Progress(Result):
    fraction: float
    message: str
    seconds_left: float | None = None
    """A rough estimate, while the server has a basis for one."""


class Job(Result):
    id: str
    kind: str
    status: str
    dataset: str
    dataset_name: str | None = None
    model: str | None
    target: str | None = None
    description: str | None = None
    tags: dict[str, str] = Field(default_factory=dict)
    progress: Progress
    result: Annotated[
        Version | CrossValidation | Importance | Dataset | dict[str, Any] | None,
        Field(union_mode="left_to_right"),
    ]
    """The result is a dict only for a kind of job that this client does not know."""
    error: Failure | None
    warnings: list[Notice]
    attempts: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    erased_at: datetime | None = None
    """When its dataset or version was deleted. Only a cross-validation's scores outlast that."""

    @property
    def ended(self) -> bool:
        return self.status in ("succeeded", "failed", "cancelled")
