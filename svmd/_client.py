"""`Client`: training and prediction in one call each, and the other calls grouped by resource."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, cast

from svmd._connection import Connection
from svmd._datasets import Datasets, dataset_id
from svmd._errors import APIError, TransportError
from svmd._jobs import Jobs
from svmd._keys import Keys
from svmd._models import Models
from svmd._prediction import CSV, DEFAULT_PAGE_SIZE, JSON, Data, Predictor, Question
from svmd._retries import DEFAULT_RETRIES
from svmd._tables import OneRow
from svmd._theory import Theory
from svmd.results import (
    CrossValidation,
    CsvPrediction,
    Dataset,
    Health,
    Importance,
    Job,
    Prediction,
    Version,
)

DEFAULT_URL = "http://127.0.0.1:8000"


class Client:
    """A connection to a server. Threads may share it.

    `url` and `key` default to SVMD_URL and SVMD_KEY. `timeout` is how many seconds the server may
    stay silent in one request; it does not bound a job. After a temporary failure, a request that
    is safe to repeat is sent again up to `retries` times.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        key: str | None = None,
        timeout: float | None = 300.0,
        retries: int = DEFAULT_RETRIES,
    ) -> None:
        url = url or os.environ.get("SVMD_URL") or DEFAULT_URL
        key = os.environ.get("SVMD_KEY") if key is None else key
        self._connection = Connection(url, key, timeout, retries)
        self.url = self._connection.url
        self.datasets = Datasets(self._connection)
        self.jobs = Jobs(self._connection)
        self.keys = Keys(self._connection)
        self.models = Models(self._connection)
        self.theory = Theory(self._connection)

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
        return _version_of(self.jobs.wait(job, on_progress=on_progress))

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

    def update(
        self,
        dataset: Dataset | str,
        *,
        model: str,
        version: int | str = "latest",
        on_progress: Callable[[Job], object] | None = None,
        **spec: Any,
    ) -> Version:
        """Let an RBF network go on learning from new rows alone, and wait for the new version."""
        job = self.jobs.update(dataset, model=model, version=version, **spec)
        return _version_of(self.jobs.wait(job, on_progress=on_progress))

    def importance(
        self,
        dataset: Dataset | str,
        *,
        model: str,
        version: int | str = "latest",
        on_progress: Callable[[Job], object] | None = None,
        **spec: Any,
    ) -> Importance:
        """Shuffle each feature in turn, and wait to learn how much worse the version scores.

        `spec` may give `metric`, `repeats`, `max_rows` and `seed`.
        """
        job = self.jobs.importance(dataset, model=model, version=version, **spec)
        return cast(Importance, self.jobs.wait(job, on_progress=on_progress).result)

    def predict(
        self,
        model: str,
        rows: Data,
        *,
        version: int | str | None = None,
        columns: Sequence[str] | None = None,
        keep: Sequence[str] | None = None,
        outputs: Sequence[str] | None = None,
        threshold: float | None = None,
        coverage: float | None = None,
        reference: OneRow | None = None,
        permutations: int | None = None,
        page_size: int = DEFAULT_PAGE_SIZE,
        **read_options: Any,
    ) -> Prediction:
        """Predict for anything that `datasets.upload` takes, or for a `Dataset`.

        Lists and arrays are in the order of `columns`, else of the version's features. Without
        `version`, the alias `production` answers if it exists, else the latest version. Data of
        any size is answered by one version, in requests of at most `page_size` rows.
        """
        question = Question(model, version, keep, outputs, threshold, coverage)
        question = question.explained_by(reference, permutations)
        predictor = Predictor(self._connection, JSON)
        return predictor.whole(question, rows, columns, page_size, read_options)

    def predict_csv(
        self,
        model: str,
        rows: Data,
        *,
        version: int | str | None = None,
        columns: Sequence[str] | None = None,
        keep: Sequence[str] | None = None,
        outputs: Sequence[str] | None = None,
        threshold: float | None = None,
        coverage: float | None = None,
        reference: OneRow | None = None,
        permutations: int | None = None,
        page_size: int = DEFAULT_PAGE_SIZE,
        **read_options: Any,
    ) -> CsvPrediction:
        """As `predict`, but answered as CSV that is safe to open in a spreadsheet."""
        question = Question(model, version, keep, outputs, threshold, coverage)
        question = question.explained_by(reference, permutations)
        predictor = Predictor(self._connection, CSV)
        return predictor.whole(question, rows, columns, page_size, read_options)

    def predict_dataset(
        self,
        model: str,
        dataset: Dataset | str,
        *,
        version: int | str | None = None,
        keep: Sequence[str] | None = None,
        outputs: Sequence[str] | None = None,
        threshold: float | None = None,
        coverage: float | None = None,
        reference: OneRow | None = None,
        permutations: int | None = None,
        page_size: int = DEFAULT_PAGE_SIZE,
    ) -> Iterator[Prediction]:
        """Predict for a stored dataset, a page at a time.

        The version that answers the first page answers them all, even if an alias moves meanwhile.
        """
        question = Question(model, version, keep, outputs, threshold, coverage)
        question = question.explained_by(reference, permutations)
        return Predictor(self._connection, JSON).pages(question, dataset_id(dataset), page_size)

    def predict_batch(
        self,
        model: str,
        dataset: Dataset | str,
        *,
        on_progress: Callable[[Job], object] | None = None,
        **spec: Any,
    ) -> Dataset:
        """Have the workers predict for a stored dataset of any size, and wait for the new dataset.

        `spec` may give `predict`'s `version`, `keep`, `outputs` and their options, and `offset`,
        `limit` and `name`. `datasets.export` saves the result.
        """
        job = self.jobs.predict(model, dataset, **spec)
        return cast(Dataset, self.jobs.wait(job, on_progress=on_progress).result)

    def health(self) -> Health:
        """Return the server's health. If the server is not ready, raise without a retry."""
        return self._connection.fetch(Health, "GET", "/health/ready", retry_until=-math.inf)

    def metrics(self) -> str:
        """Return the server's metrics in Prometheus's text format."""
        return self._connection.send("GET", "/metrics").text

    def is_live(self) -> bool:
        """Whether the server answers."""
        return self._answers("/health/live")

    def is_ready(self) -> bool:
        """Whether the server can predict, even if only from its cache."""
        return self._answers("/health/ready")

    def _answers(self, path: str) -> bool:
        try:
            self._connection.send("GET", path, retry_until=-math.inf)
        except (APIError, TransportError):
            return False
        return True


def _version_of(job: Job) -> Version:
    """With the job's warnings, which also say if the new version has changed what is served."""
    return cast(Version, job.result).model_copy(update={"warnings": job.warnings})
