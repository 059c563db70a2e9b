"""The console's sessions, kept files and drafts, and the lines that datasets' rows came from."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def _goes_with_dataset(name: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(["dataset_id"], ["datasets.id"], name=name, ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "dataset_lines",
        sa.Column("dataset_id", sa.String(64), primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
        _goes_with_dataset("fk_dataset_lines"),
    )
    op.create_table(
        "console_sessions",
        sa.Column("digest", sa.String(64), primary_key=True),
        sa.Column("key_id", sa.String(64)),
        sa.Column("admin_seal", sa.String(64)),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "console_drafts",
        sa.Column("dataset_id", sa.String(64), primary_key=True),
        sa.Column("browser", sa.String(64), primary_key=True),
        sa.Column("choices", sa.JSON, nullable=False),
        _goes_with_dataset("fk_console_drafts"),
    )
    op.create_table(
        "console_files",
        sa.Column("id", sa.String(64), primary_key=True),
        sa.Column("dataset_id", sa.String(64)),
        sa.Column("details", sa.JSON, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        _goes_with_dataset("fk_console_files"),
    )
    op.create_table(
        "console_file_chunks",
        sa.Column("file_id", sa.String(64), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(
            ["file_id"], ["console_files.id"], name="fk_console_file_chunks", ondelete="CASCADE"
        ),
    )
