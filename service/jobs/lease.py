"""The token that fences a worker's writes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Lease:
    """The right to run a job, until the job is cancelled or queued again under a later number."""

    job_id: str
    number: int
