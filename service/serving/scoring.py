"""Scoring stored versions on stored datasets: one version, or two against each other."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress

import sqlalchemy as sa

from service.datasets.contents import open_table, sha256_of
from service.datasets.store import get_dataset
from service.models.evaluations import add_evaluation, made_earlier
from service.models.schemas import CompareRequest, Comparison, EvaluateRequest, Evaluation
from service.models.store import get_version
from service.serving.cache import ModelCache
from service.settings import Settings
from service.storage.database import Database
from service.storage.idempotency import IdempotencyKey
from service.storage.tables import new_id, now
from svmd_core.errors import ProblemError
from svmd_core.inspection.comparison import Contender, compare
from svmd_core.inspection.evaluation import evaluate
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.versions.description import Version


def evaluate_and_store(
    database: Database,
    settings: Settings,
    cache: ModelCache,
    name: str,
    reference: str,
    request: EvaluateRequest,
    idempotency_key: str | None = None,
) -> Evaluation:
    key = None
    if idempotency_key is not None:
        asked = f"{name}/{reference}/{request.model_dump_json(exclude_defaults=True)}"
        digest = hashlib.sha256(asked.encode()).hexdigest()
        key = IdempotencyKey("/evaluate", idempotency_key, digest)
        with database.read() as connection:
            if earlier := made_earlier(connection, key):
                return earlier
    loaded = cache.get(name, reference)
    table = open_table(database, request.dataset)
    scores = evaluate(loaded.pipeline, table, request.threshold, settings)
    evaluation = Evaluation(
        id=new_id("eval"),
        model=name,
        version=loaded.version,
        dataset=request.dataset,
        sha256=sha256_of(database, request.dataset),
        threshold=request.threshold,
        created_at=now(),
        **dict(scores),
    )
    with database.write() as connection:
        return add_evaluation(connection, evaluation, key)


def compare_versions(
    database: Database, settings: Settings, cache: ModelCache, name: str, request: CompareRequest
) -> Comparison:
    loaded = [cache.get(name, reference) for reference in request.versions]
    first, second = (Contender(each.version, each.pipeline) for each in loaded)
    found = compare(first, second, open_table(database, request.dataset), request.metric, settings)
    sha256 = sha256_of(database, request.dataset)
    with database.read() as connection:
        warnings = [
            _trained_on_these_rows(number)
            for number in dict.fromkeys(found.versions)
            if shares_rows(
                connection, get_version(connection, name, number), request.dataset, sha256
            )
        ]
    found = found.model_copy(update={"warnings": warnings + found.warnings})
    return Comparison(model=name, dataset=request.dataset, **dict(found))


def shares_rows(
    connection: sa.Connection, version: Version, dataset_id: str, sha256: str = ""
) -> bool:
    """Whether the version's dataset and this one are the same, or one extends the other."""
    scored = {sha256, *_hashes_within(connection, dataset_id)}
    return not scored.isdisjoint({version.sha256, *_hashes_within(connection, version.dataset)})


def _hashes_within(connection: sa.Connection, dataset_id: str | None) -> Iterator[str]:
    """Of the dataset and those that it extends, as far back as they still exist."""
    with suppress(ProblemError):
        while dataset_id is not None:
            dataset = get_dataset(connection, dataset_id)
            yield dataset.sha256 or dataset.id
            dataset_id = dataset.extends


def _trained_on_these_rows(number: int) -> Notice:
    return notice(
        WarningCode.SCORED_ON_TRAINING_ROWS,
        f"Version {number} was trained on rows of this dataset, which flatters its score; "
        "compare on rows that neither version has seen.",
    )
