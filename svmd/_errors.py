"""What the client raises.

SvmdError
├── TransportError
├── APIError
├── JobError
└── WaitTimeoutError
"""

from svmd.results import Job


class SvmdError(Exception):
    """The base of the client's errors. Its text is one sentence, fit to show to a user."""


class TransportError(SvmdError):
    """No usable answer came: the server is down or too slow, or it is not svmd."""


class APIError(SvmdError):
    """The server refused the request, or failed at it.

    `code` is stable, such as "model_not_found". It is None if a proxy answered instead.
    `request_id` finds the request in the server's log. `retry_after` is in seconds.
    """

    def __init__(
        self,
        status: int,
        code: str | None,
        detail: str,
        request_id: str | None = None,
        retry_after: float | None = None,
    ) -> None:
        # Passing the required arguments on keeps the error picklable, as process pools need.
        super().__init__(status, code, detail)
        self.status = status
        self.code = code
        self.detail = detail
        self.request_id = request_id
        self.retry_after = retry_after

    def __str__(self) -> str:
        return self.detail

    def reworded(self, detail: str) -> "APIError":
        return APIError(self.status, self.code, detail, self.request_id, self.retry_after)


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
