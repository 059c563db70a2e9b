"""The trace that a job belongs to."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("trace_context", sa.JSON(none_as_null=True)))
