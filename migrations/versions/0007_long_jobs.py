"""The mark on a waiting job that has had its short turn."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column(
        "jobs", sa.Column("is_long", sa.Boolean, nullable=False, server_default=sa.false())
    )
