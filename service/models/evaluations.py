"""Stored evaluations. The scores outlive their dataset; whatever can quote its values does not."""

from typing import Any

import sqlalchemy as sa

from service.datasets.store import hold_dataset
from service.models.references import no_version
from service.models.schemas import Evaluation
from service.schemas import Page, PageQuery
from service.storage.idempotency import IdempotencyKey
from service.storage.paging import fetch_page
from service.storage.tables import evaluation_details, evaluations, versions

_DETAILS = {"classes", "confusion", "curves", "warnings"}
_EVALUATIONS = sa.select(evaluations, evaluation_details.c.details).outerjoin(evaluation_details)


def add_evaluation(
    connection: sa.Connection, new: Evaluation, key: IdempotencyKey | None
) -> Evaluation:
    """Returns it, or the one that a call with the same key has stored in the meantime."""
    if key and key.claim(connection, new.id) and (earlier := made_earlier(connection, key)):
        return earlier
    held = sa.select(versions.c.version).filter_by(model=new.model, version=new.version)
    if connection.scalar(held.with_for_update(read=True)) is None:
        raise no_version(new.model, new.version)
    hold_dataset(connection, new.dataset)
    summary = new.model_dump(mode="json", exclude=_DETAILS)
    details = new.model_dump(mode="json", include=_DETAILS)
    connection.execute(
        evaluations.insert().values(
            id=new.id, model=new.model, version=new.version, summary=summary
        )
    )
    connection.execute(
        evaluation_details.insert().values(id=new.id, dataset_id=new.dataset, details=details)
    )
    return new


def made_earlier(connection: sa.Connection, key: IdempotencyKey) -> Evaluation | None:
    if (made := key.find(connection)) is None:
        return None
    row = connection.execute(_EVALUATIONS.where(evaluations.c.id == made)).first()
    return None if row is None else _evaluation(row)


def list_evaluations(
    connection: sa.Connection, name: str, number: int, page: PageQuery
) -> Page[Evaluation]:
    """Newest first."""
    query = _EVALUATIONS.where(evaluations.c.model == name, evaluations.c.version == number)
    rows, cursor = fetch_page(connection, query, evaluations.c.id, page.cursor, page.limit)
    return Page(items=list(map(_evaluation, rows)), next=cursor)


def _evaluation(row: sa.Row[*tuple[Any, ...]]) -> Evaluation:
    return Evaluation.model_validate(row.summary | (row.details or {"warnings": []}))
