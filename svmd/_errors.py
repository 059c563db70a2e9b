"""What the client raises.

SvmdError
├── TransportError
├── ProblemError
│   └── APIError
├── JobError
└── WaitTimeoutError
"""

from typing import Any

from svmd.results import Job


class SvmdError(Exception):
    """The base of the client's errors. Its text is one sentence, fit to show to a user."""


class TransportError(SvmdError):
    """No usable answer came: the server is down or too slow, or it is not svmd."""


class ProblemError(SvmdError):
    """The input was refused, by a server or by a model from `load`.

    `code` is stable, such as "invalid_value". Where the fault has a place, `row` counts the data's
    rows from 0, `line` counts a file's lines from 1, and `column` is a name.
    """

    def __init__(
        self,
        code: str | None,
        detail: str,
        *,
        row: int | None = None,
        line: int | None = None,
        column: str | None = None,
    ) -> None:
        super().__init__(code, detail)
        self.code, self.detail = code, detail
        self.row, self.line, self.column = row, line, column

    def __str__(self) -> str:
        return self.detail


class APIError(ProblemError):
    """The server refused the request, or failed at it.

    `code` is None if a proxy answered instead. `request_id` finds the request in the server's log.
    `retry_after` is in seconds.
    """

    def __init__(
        self,
        status: int,
        code: str | None,
        detail: str,
        request_id: str | None = None,
        retry_after: float | None = None,
        **place: Any,
    ) -> None:
        super().__init__(code, detail, **place)
        # Holding the required arguments keeps the error picklable, as process pools need.
        self.args = (status, code, detail)
        self.status = status
        self.request_id = request_id
        self.retry_after = retry_after

    def reworded(self, detail: str) -> "APIError":
        place = {"row": self.row, "line": self.line, "column": self.column}
        return APIError(self.status, self.code, detail, self.request_id, self.retry_after, **place)


class JobError(SvmdError):
    """The job failed or was cancelled. `job.error` has a failure's code."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.job = job

    def __str__(self) -> str:
        if self.job.error is None:
            return f"Job {self.job.id} was {self.job.status}."
        return f"Job {self.job.id} {self.job.status}: {self.job.error.detail}"


class WaitTimeoutError(SvmdError):
    """The job did not end in time. It goes on, and can be waited for again."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.job = job

    def __str__(self) -> str:
        return f"Job {self.job.id} is still {self.job.status}; wait again or cancel it."
