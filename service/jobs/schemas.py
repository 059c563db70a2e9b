"""A job as the API shows it."""

from datetime import datetime
from typing import Literal, TypeAlias

from pydantic import Field

from service.crossval.schemas import CvResult
from service.errors import AnyCode
from service.models.schemas import Version
from service.schemas import PRINTABLE_PATTERN, PageQuery
from svmd_core.notices import Notice
from svmd_core.schemas import QueryOptions, Reply

Status: TypeAlias = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Kind: TypeAlias = Literal["train", "crossval", "update"]


class Progress(Reply):
    fraction: float
    message: str


class JobError(Reply):
    code: AnyCode
    detail: str


class Job(Reply):
    id: str
    kind: Kind
    status: Status
    dataset: str
    model: str | None
    progress: Progress
    result: Version | CvResult | None
    error: JobError | None
    warnings: list[Notice]
    attempts: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class WaitQuery(QueryOptions):
    wait: float = Field(default=0, ge=0, le=600, description="Seconds to wait for the job to end.")


class JobsQuery(PageQuery):
    status: Status | None = None
    model: str | None = Field(default=None, pattern=PRINTABLE_PATTERN)
