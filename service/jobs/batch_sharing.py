"""Sharing the parts of a batch prediction, which are stretches of its rows.

Whoever does a part writes its chunks straight into the new dataset's blob, in the transaction that
marks the part as finished. The blob is the job's until it succeeds, and goes with its parts.
"""

import time
from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from service.jobs import part_store
from service.jobs.lease import Lease
from service.jobs.sharing import LeaseLostError, fenced
from service.jobs.transitions import ROWS_PREFIX, is_any_job_waiting, unfinished_blob
from service.storage.blobs import put_chunks, read_chunks
from service.storage.database import Database
from svmd_core.budget import Budget
from svmd_core.pipeline.batch import BatchPrediction, Findings
from svmd_core.tables.assembly import Chunks

_POLL_SECONDS = 0.03
_CHUNKS_PER_QUERY = 32


class SharedBatch:
    """The prediction of job `job_id`, as its own worker or an assistant works on it."""

    def __init__(
        self, database: Database, lease: Lease, job_id: str, batch: BatchPrediction
    ) -> None:
        self._database, self._lease, self._job_id, self._batch = database, lease, job_id, batch
        self._blob_id = unfinished_blob(job_id)
        self._parts = {f"{ROWS_PREFIX}{part.start}": part for part in batch.grid.parts}

    def predict(self, budget: Budget) -> list[Findings]:
        """Return once every part is stored, by this attempt, an earlier one or an assistant."""
        with fenced(self._database, self._lease) as connection:
            part_store.publish(connection, self._job_id, {key: {} for key in self._parts}, None)
        done: dict[str, bytes] = {}
        while True:
            with self._database.read() as connection:
                done |= part_store.results(connection, self._job_id, self._parts.keys() - done)
            if len(done) == len(self._parts):
                return [Findings.model_validate_json(done[key]) for key in self._parts]
            step = budget.share(len(done), len(done) + 1, len(self._parts))
            step.progress(0.0)
            if not self._do_a_part(step):
                time.sleep(_POLL_SECONDS)

    def assist(self, budget: Budget) -> None:
        """Do parts until none is open, or a job is waiting for this worker."""
        while self._do_a_part(budget):
            with self._database.read() as connection:
                if is_any_job_waiting(connection):
                    return

    def put(self, chunks: Chunks) -> None:
        with fenced(self._database, self._lease) as connection:
            put_chunks(connection, self._blob_id, chunks)

    def fetch(self, numbers: Sequence[int]) -> Iterator[bytes]:
        for start in range(0, len(numbers), _CHUNKS_PER_QUERY):
            wanted = numbers[start : start + _CHUNKS_PER_QUERY]
            with self._database.read() as connection:
                chunks = read_chunks(connection, self._blob_id, wanted)
            if len(chunks) < len(wanted):
                raise LeaseLostError  # The job was cancelled.
            yield from chunks

    def release(self, connection: sa.Connection) -> str:
        """The blob's id, for a dataset to own from this transaction on."""
        part_store.forget(connection, self._job_id)
        return self._blob_id

    def _do_a_part(self, budget: Budget) -> bool:
        with fenced(self._database, self._lease) as connection:
            row = part_store.claim(connection, self._job_id, self._lease)
        if row is None:
            return False
        chunks, findings = self._batch.predict_part(self._parts[row.key], budget)
        with fenced(self._database, self._lease) as connection:
            put_chunks(connection, self._blob_id, chunks)
            part_store.finish(
                connection, self._job_id, row.key, findings.model_dump_json().encode()
            )
        return True
