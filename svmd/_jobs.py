"""`Client.jobs`."""

import math
import time
from collections.abc import Callable, Iterator
from typing import Any

from svmd._connection import Connection, route
from svmd._datasets import dataset_id
from svmd._errors import JobError, WaitTimeoutError
from svmd._tables import one_row
from svmd._tags import TagFilter, tag_query
from svmd.results import Dataset, HeldOutPrediction, Job

# The server answers as soon as the job ends, so these intervals only pace progress updates.
_PROGRESS_SECONDS = 0.25
_QUIET_SECONDS = 30.0


class Jobs:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def train(
        self, dataset: Dataset | str, *, model: str, idempotency_key: str | None = None, **spec: Any
    ) -> Job:
        """Queue the training of a new version. `spec` is the other fields of `POST /jobs`."""
        return self._submit("/jobs", dataset, spec | {"model": model}, idempotency_key)

    def crossval(
        self, dataset: Dataset | str, *, idempotency_key: str | None = None, **spec: Any
    ) -> Job:
        """Queue a cross-validation. `spec` is the other fields of `POST /crossval`."""
        return self._submit("/crossval", dataset, spec, idempotency_key)

    def update(
        self,
        dataset: Dataset | str,
        *,
        model: str,
        version: int | str = "latest",
        idempotency_key: str | None = None,
        **spec: Any,
    ) -> Job:
        """Queue a job that trains an RBF network's `version` further, into a new version."""
        path = route("models", model, "versions", version, "update")
        return self._submit(path, dataset, spec, idempotency_key)

    def importance(
        self,
        dataset: Dataset | str,
        *,
        model: str,
        version: int | str = "latest",
        idempotency_key: str | None = None,
        **spec: Any,
    ) -> Job:
        """Queue a job that measures how much the version's score depends on each feature."""
        path = route("models", model, "versions", version, "importance")
        return self._submit(path, dataset, spec, idempotency_key)

    def predict(
        self, model: str, dataset: Dataset | str, *, idempotency_key: str | None = None, **spec: Any
    ) -> Job:
        """Queue a batch prediction. `spec` is the other fields of `POST /predictions`."""
        spec |= {"model": model, "reference": one_row(spec.get("reference"))}
        return self._submit("/predictions", dataset, spec, idempotency_key)

    def list(
        self,
        *,
        status: str | None = None,
        model: str | None = None,
        q: str | None = None,
        tags: TagFilter | None = None,
    ) -> Iterator[Job]:
        """List the jobs, newest first; of those, the ones with the words of `q` and the `tags`."""
        return self._connection.items(
            Job, "/jobs", status=status, model=model, q=q, tag=tag_query(tags)
        )

    def get(self, job: Job | str) -> Job:
        return self._connection.fetch(Job, "GET", _path(job))

    def wait(
        self,
        job: Job | str,
        *,
        timeout: float | None = None,
        on_progress: Callable[[Job], object] | None = None,
    ) -> Job:
        """Return the job once it has succeeded, and pass it to `on_progress` meanwhile.

        Raises JobError if it fails or is cancelled, and WaitTimeoutError after `timeout` seconds.
        """
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        interval = _QUIET_SECONDS if on_progress is None else _PROGRESS_SECONDS
        while True:
            seconds = max(0.0, min(interval, deadline - time.monotonic()))
            job = self._connection.fetch(
                Job, "GET", _path(job), query={"wait": seconds}, retry_until=deadline
            )
            if on_progress is not None:
                on_progress(job)
            if job.status == "succeeded":
                return job
            if job.ended:
                raise JobError(job)
            if time.monotonic() >= deadline:
                raise WaitTimeoutError(job)

    def predictions(self, job: Job | str) -> Iterator[HeldOutPrediction]:
        """List the winner's out-of-fold predictions, of a job that has cross-validated."""
        return self._connection.items(HeldOutPrediction, _path(job, "predictions"))

    def predictions_csv(self, job: Job | str) -> str:
        """Return all of `predictions` as CSV."""
        return self._connection.send("GET", _path(job, "predictions"), accept="text/csv").text

    def cancel(self, job: Job | str) -> Job:
        """Stop a queued or running job. A cancelled job stores nothing."""
        return self._connection.fetch(Job, "POST", _path(job, "cancel"), safe=True)

    def delete(self, job: Job | str) -> None:
        """Delete a job that has ended. A version or dataset that it made stays."""
        self._connection.send("DELETE", _path(job))

    def _submit(
        self, path: str, dataset: Dataset | str, spec: dict[str, Any], idempotency_key: str | None
    ) -> Job:
        body = spec | {"dataset": dataset_id(dataset)}
        return self._connection.create(Job, path, idempotency_key, body=body)


def _path(job: Job | str, *rest: str) -> str:
    return route("jobs", job.id if isinstance(job, Job) else job, *rest)
