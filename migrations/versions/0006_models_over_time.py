"""Descriptions and tags, what lists are searched by, stored evaluations and alias history."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_BATCH = 50


def upgrade() -> None:
    _create_annotations("model_annotations", "models", name=sa.String(64))
    _create_annotations("version_annotations", "versions", model=sa.String(64), version=sa.Integer)
    of_jobs = _create_annotations("job_annotations", "jobs", id=sa.String(64))
    names = op.create_table(
        "dataset_names",
        sa.Column("id", sa.String(64), primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("search_text", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(
            ["id"], ["datasets.id"], name="fk_dataset_names", ondelete="CASCADE"
        ),
    )
    _create_evaluations()
    _create_alias_moves()

    for key, name in _texts("datasets", "description", "name"):
        op.execute(names.insert().values(id=key, name=name, search_text=name.casefold()))
    for key, target in _texts("jobs", "spec", "target"):
        op.execute(of_jobs.insert().values(id=key, tags={}, search_text=target.casefold()))


def _create_annotations(table: str, owner: str, **key: Any) -> sa.Table:
    return op.create_table(
        table,
        *(sa.Column(name, type_, primary_key=True) for name, type_ in key.items()),
        sa.Column("description", sa.Text),
        sa.Column("tags", sa.JSON, nullable=False),
        sa.Column("search_text", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(
            list(key), [f"{owner}.{name}" for name in key], name=f"fk_{table}", ondelete="CASCADE"
        ),
    )


def _create_evaluations() -> None:
    op.create_table(
        "evaluations",
        sa.Column("id", sa.String(64), primary_key=True),
        sa.Column("model", sa.String(64), nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("summary", sa.JSON, nullable=False),
        sa.ForeignKeyConstraint(
            ["model", "version"],
            ["versions.model", "versions.version"],
            name="fk_evaluations_version",
            ondelete="CASCADE",
        ),
    )
    op.create_index("ix_evaluations_version", "evaluations", ["model", "version"])
    op.create_table(
        "evaluation_details",
        sa.Column("id", sa.String(64), primary_key=True),
        sa.Column("dataset_id", sa.String(64), nullable=False),
        sa.Column("details", sa.JSON, nullable=False),
        sa.ForeignKeyConstraint(
            ["id"], ["evaluations.id"], name="fk_evaluation_details", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["dataset_id"],
            ["datasets.id"],
            name="fk_evaluation_details_dataset",
            ondelete="CASCADE",
        ),
    )
    op.create_index("ix_evaluation_details_dataset_id", "evaluation_details", ["dataset_id"])


def _create_alias_moves() -> None:
    op.create_table(
        "alias_moves",
        sa.Column("model", sa.String(64), primary_key=True),
        sa.Column("alias", sa.String(64), primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("action", sa.String(16), nullable=False),
        sa.Column("version", sa.Integer),
        sa.Column("previous_version", sa.Integer),
        sa.Column("key_id", sa.String(64)),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
    # Of an existing alias, only the time of its last move is known.
    op.execute(
        "INSERT INTO alias_moves (model, alias, number, action, version, created_at) "
        "SELECT model, alias, 1, 'set', version, updated_at FROM aliases"
    )


def _texts(table: str, column: str, field: str) -> list[tuple[str, str]]:
    """A field of each row's JSON. PostgreSQL's own operators refuse JSON that holds a NUL."""
    rows = sa.table(table, sa.column("id"), sa.column(column, sa.JSON))
    found, after = [], ""
    query = rows.select().order_by(rows.c.id).limit(_BATCH)
    while batch := op.get_bind().execute(query.where(rows.c.id > after)).all():
        found += [(key, document.get(field)) for key, document in batch]
        after = batch[-1].id
    return [(key, text.replace("\0", "\ufffd")) for key, text in found if text]
