"""Counts of each version's traffic, and the latest check of them for drift."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def _of_version(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        ["model", "version"],
        ["versions.model", "versions.version"],
        name=f"fk_{table}_version",
        ondelete="CASCADE",
    )


def upgrade() -> None:
    op.create_table(
        "traffic_counts",
        sa.Column("model", sa.String(64), primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("hour", sa.DateTime(timezone=True), primary_key=True),
        sa.Column("n_rows", sa.BigInteger, nullable=False),
        sa.Column("counts", sa.LargeBinary, nullable=False),
        _of_version("traffic_counts"),
    )
    op.create_table(
        "drift_checks",
        sa.Column("model", sa.String(64), primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("checked_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("findings", sa.JSON, nullable=False),
        sa.Column("announced", sa.JSON, nullable=False),
        _of_version("drift_checks"),
    )
