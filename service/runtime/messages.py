"""What a worker and its solver process say to each other, one JSON line at a time."""

from typing import Literal

from pydantic import BaseModel


class Assignment(BaseModel):
    job_id: str
    lease: int
    host: str
    trace: dict[str, str] | None = None


class Update(BaseModel):
    """`idle` follows warm-up and each job. `dead` is what the worker makes of a closed pipe."""

    state: Literal["idle", "busy", "dead"]
    fraction: float = 0.0
    message: str = ""
    stage: int | None = 0
    """Changes with the pace of progress. None while progress says nothing about the time left."""
