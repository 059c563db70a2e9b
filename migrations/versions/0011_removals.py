"""What has been deleted, while its bytes are still on the disk."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table("removals", sa.Column("id", sa.String(64), primary_key=True))
