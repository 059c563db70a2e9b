"""Events that await their webhook, and what removing jobs needs."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "events",
        sa.Column("id", sa.String(64), primary_key=True),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_index("ix_events_due_at", "events", ["due_at"])
    op.create_table(
        "subscriptions",
        sa.Column("name", sa.String(16), primary_key=True),
        sa.Column("renewed_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "removed_jobs",
        sa.Column("status", sa.String(16), primary_key=True),
        sa.Column("n_jobs", sa.BigInteger, nullable=False),
    )
    op.add_column("jobs", sa.Column("erased_at", sa.DateTime(timezone=True)))
    op.create_index("ix_jobs_dataset_id", "jobs", ["dataset_id"])
    op.create_index("ix_jobs_model", "jobs", ["model"])
    op.create_index("ix_jobs_finished_at", "jobs", ["finished_at"])
