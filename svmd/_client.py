"""The client's front door: training and prediction in one call each."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, cast

from svmd._connection import Connection
from svmd._datasets import Datasets, Rows, dataset_id
from svmd._errors import APIError, TransportError
from svmd._jobs import Jobs
from svmd._keys import Keys
from svmd._models import Models
from svmd.results import CrossValidation, Dataset, Job, Prediction, Version

DEFAULT_URL = "http://127.0.0.1:8000"
DEFAULT_PAGE_SIZE = 50_000


class Client:
    """A connection to a server. Threads may share it.

    `url` and `key` default to SVMD_URL and SVMD_KEY. `timeout` is how many seconds the server may
    stay silent in one request; it does not bound a job.
    """

    def __init__(
        self, url: str | None = None, *, key: str | None = None, timeout: float | None = 300.0
    ) -> None:
        url = url or os.environ.get("SVMD_URL") or DEFAULT_URL
        key = os.environ.get("SVMD_KEY") if key is None else key
        self._connection = Connection(url, key, timeout)
        self.url = self._connection.url
        self.datasets = Datasets(self._connection)
        self.jobs = Jobs(self._connection)
        self.keys = Keys(self._connection)
        self.models = Models(self._connection)

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def train(
        self,
        dataset: Dataset | str,
        *,
        model: str,
        on_progress: Callable[[Job], object] | None = None,
        **spec: Any,
    ) -> Version:
        """Train a new version, and wait for it. `spec` is the other fields of `POST /jobs`."""
        job = self.jobs.train(dataset, model=model, **spec)
        return cast(Version, self.jobs.wait(job, on_progress=on_progress).result)

    def crossval(
        self,
        dataset: Dataset | str,
        *,
        on_progress: Callable[[Job], object] | None = None,
        **spec: Any,
    ) -> CrossValidation:
        """Cross-validate, and wait for the scores. The warnings are on the job."""
        job = self.jobs.crossval(dataset, **spec)
        return cast(CrossValidation, self.jobs.wait(job, on_progress=on_progress).result)

    def predict(
        self,
        model: str,
        rows: Rows,
        *,
        version: int | str | None = None,
        columns: Sequence[str] | None = None,
        keep: Sequence[str] | None = None,
        outputs: Sequence[str] | None = None,
        threshold: float | None = None,
    ) -> Prediction:
        """Predict for dicts, or for lists in the order of `columns` or of the version's features.

        Without `version`, the alias `production` answers if it exists, else the latest version.
        """
        return self._predict(
            model=model,
            version=version,
            rows=rows,
            columns=columns,
            keep=keep,
            outputs=outputs,
            threshold=threshold,
        )

    def predict_dataset(
        self,
        model: str,
        dataset: Dataset | str,
        *,
        version: int | str | None = None,
        keep: Sequence[str] | None = None,
        outputs: Sequence[str] | None = None,
        threshold: float | None = None,
        page_size: int = DEFAULT_PAGE_SIZE,
    ) -> Iterator[Prediction]:
        """Predict for a stored dataset, a page at a time.

        The version that answers the first page answers them all, even if an alias moves meanwhile.
        """
        offset: int | None = 0
        while offset is not None:
            page = self._predict(
                model=model,
                version=version,
                dataset=dataset_id(dataset),
                offset=offset,
                limit=page_size,
                keep=keep,
                outputs=outputs,
                threshold=threshold,
            )
            yield page
            version, offset = page.version, page.next_offset

    def is_live(self) -> bool:
        """Whether the server answers."""
        return self._answers("/health/live")

    def is_ready(self) -> bool:
        """Whether the server answers and can reach its database."""
        return self._answers("/health/ready")

    def _predict(self, **body: Any) -> Prediction:
        return self._connection.fetch(Prediction, "POST", "/predict", body=body)

    def _answers(self, path: str) -> bool:
        try:
            self._connection.send("GET", path)
        except (APIError, TransportError):
            return False
        return True
