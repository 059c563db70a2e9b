"""A job as the API shows it."""

from datetime import datetime
from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from service.errors import AnyCode
from service.jobs.kinds.registry import KINDS
from service.schemas import PRINTABLE_PATTERN, NumberedPageQuery, PageQuery, Search
from svmd_core.notices import Notice
from svmd_core.schemas import Omitted, QueryOptions, Reply, one_of, union_of

Status: TypeAlias = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Kind: TypeAlias = Annotated[str, one_of(KINDS)]
_Result: TypeAlias = Annotated[Reply, union_of({kind.result: None for kind in KINDS.values()})]


class Progress(Reply):
    fraction: float
    message: str
    seconds_left: Omitted[float] = Field(
        default=None, description="A rough estimate, while there is a basis for one."
    )


class JobError(Reply):
    code: AnyCode
    detail: str
    row: Omitted[int] = None
    line: Omitted[int] = None
    column: Omitted[str] = None


class Job(Reply):
    id: str
    kind: Kind
    status: Status
    dataset: str
    dataset_name: str | None = Field(description="Null if it has none, or has been deleted.")
    model: str | None
    target: str | None = Field(description="As the request names it.")
    description: str | None
    tags: dict[str, str]
    progress: Progress
    result: _Result | None
    error: JobError | None
    warnings: list[Notice]
    attempts: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    erased_at: Omitted[datetime] = Field(
        default=None,
        description="When `result`, `warnings` and the error's details were erased, because "
        "their dataset or version was deleted. A cross-validation keeps its scores.",
    )


class WaitQuery(QueryOptions):
    wait: float = Field(default=0, ge=0, le=600, description="Seconds to wait for the job to end.")


class JobsQuery(Search, PageQuery):
    status: Status | None = None
    model: str | None = Field(default=None, pattern=PRINTABLE_PATTERN)


class PredictionsQuery(NumberedPageQuery):
    format: Literal["json", "csv"] | None = Field(
        default=None, description="By default as `Accept` says. CSV has all the rows at once."
    )
