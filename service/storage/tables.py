"""The SQL schema. A change here needs a migration; DBOS keeps its own tables beside these."""

import secrets
import time
from datetime import UTC, datetime

import sqlalchemy as sa


class UtcDateTime(sa.TypeDecorator[datetime]):
    """SQLite drops the zone, so put it back on the way out."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


def now() -> datetime:
    return datetime.now(UTC)


def new_id(prefix: str) -> str:
    """A unique id that sorts by time of creation, so it also serves as a paging cursor."""
    return f"{prefix}_{time.time_ns() // 1000:014x}{secrets.token_hex(5)}"


metadata = sa.MetaData()

blob_chunks = sa.Table(
    "blob_chunks",
    metadata,
    sa.Column("blob_id", sa.String(64), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

# Deleted blobs and jobs whose bytes are still on the disk.
removals = sa.Table("removals", metadata, sa.Column("id", sa.String(64), primary_key=True))

datasets = sa.Table(
    "datasets",
    metadata,
    sa.Column("id", sa.String(64), primary_key=True),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("format", sa.Integer, nullable=False),
    sa.Column("blob_id", sa.String(64), nullable=False),
    sa.Column("description", sa.JSON, nullable=False),
)

# A row outlives the model's deletion, so that version numbers are never reused.
models = sa.Table(
    "models",
    metadata,
    sa.Column("name", sa.String(64), primary_key=True),
    sa.Column("last_version", sa.Integer, nullable=False),
    # Grows with every change to the model's versions or aliases; servers poll it.
    sa.Column("revision", sa.BigInteger, nullable=False, server_default="0"),
)

versions = sa.Table(
    "versions",
    metadata,
    sa.Column("model", sa.String(64), primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("format", sa.Integer, nullable=False),
    sa.Column("blob_id", sa.String(64), nullable=False),
    sa.Column("description", sa.JSON, nullable=False),
    sa.ForeignKeyConstraint(["model"], ["models.name"], name="fk_versions_model"),
)

aliases = sa.Table(
    "aliases",
    metadata,
    sa.Column("model", sa.String(64), primary_key=True),
    sa.Column("alias", sa.String(64), primary_key=True),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("updated_at", UtcDateTime, nullable=False),
    sa.ForeignKeyConstraint(
        ["model", "version"], ["versions.model", "versions.version"], name="fk_aliases_version"
    ),
)

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.String(64), primary_key=True),
    sa.Column("kind", sa.String(32), nullable=False),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("dataset_id", sa.String(64), nullable=False),
    sa.Column("model", sa.String(64)),
    # Set on an assistant, which works on the parts of that job's search and is not shown.
    sa.Column("parent_id", sa.String(64)),
    sa.Column("attempts", sa.Integer, nullable=False),
    # Grows each time the job is queued; only the holder of the current lease may write.
    sa.Column("lease", sa.Integer, nullable=False),
    # Set while a job waits for a free worker, after it has outlasted a turn beside another job.
    sa.Column("is_long", sa.Boolean, nullable=False, server_default=sa.false()),
    # Names the CPUs that its worker shares with others (`cpu_pool`).
    sa.Column("host", sa.String(255)),
    sa.Column("heartbeat_at", UtcDateTime, nullable=False),
    sa.Column("progress_fraction", sa.Double, nullable=False),
    sa.Column("progress_message", sa.Text, nullable=False),
    sa.Column("progress_seconds_left", sa.Double),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("started_at", UtcDateTime),
    sa.Column("finished_at", UtcDateTime),
    sa.Column("spec", sa.JSON, nullable=False),
    sa.Column("warnings", sa.JSON, nullable=False),
    sa.Column("error", sa.JSON(none_as_null=True)),
    sa.Column("result", sa.JSON(none_as_null=True)),
    # When its request and results were emptied, because their dataset or version was deleted.
    sa.Column("erased_at", UtcDateTime),
    # The tracing headers of the request that submitted it, if tracing was on.
    sa.Column("trace_context", sa.JSON(none_as_null=True)),
    sa.Index("ix_jobs_status", "status"),
    sa.Index("ix_jobs_parent_id", "parent_id"),
    sa.Index("ix_jobs_dataset_id", "dataset_id"),
    sa.Index("ix_jobs_model", "model"),
    sa.Index("ix_jobs_finished_at", "finished_at"),
)

# Removed jobs are still counted, since a Prometheus counter must never fall.
removed_jobs = sa.Table(
    "removed_jobs",
    metadata,
    sa.Column("status", sa.String(16), primary_key=True),
    sa.Column("n_jobs", sa.BigInteger, nullable=False),
)

# Rows last only as long as their job is unfinished.
search_parts = sa.Table(
    "search_parts",
    metadata,
    sa.Column("job_id", sa.String(64), primary_key=True),
    sa.Column("key", sa.String(64), primary_key=True),
    sa.Column("position", sa.Integer, nullable=False),
    sa.Column("holder", sa.String(64)),
    sa.Column("holder_lease", sa.Integer),
    sa.Column("deadline", UtcDateTime),
    sa.Column("task", sa.JSON, nullable=False),
    sa.Column("result", sa.LargeBinary),
)

held_out_predictions = sa.Table(
    "held_out_predictions",
    metadata,
    sa.Column("job_id", sa.String(64), primary_key=True),
    # The position of this chunk's first prediction among the job's.
    sa.Column("start", sa.Integer, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
    sa.ForeignKeyConstraint(
        ["job_id"], ["jobs.id"], name="fk_held_out_predictions_job", ondelete="CASCADE"
    ),
)


def _annotations(table: str, owner: sa.Table) -> sa.Table:
    """A table of its own, so that a search does not read past the owner's large JSON."""
    key = list(owner.primary_key)
    return sa.Table(
        table,
        metadata,
        *(sa.Column(column.name, column.type, primary_key=True) for column in key),
        sa.Column("description", sa.Text),
        sa.Column("tags", sa.JSON, nullable=False),
        # Case-folded in Python, since the two databases fold letters outside ASCII differently.
        sa.Column("search_text", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(
            [column.name for column in key], key, name=f"fk_{table}", ondelete="CASCADE"
        ),
    )


model_annotations = _annotations("model_annotations", models)
version_annotations = _annotations("version_annotations", versions)
job_annotations = _annotations("job_annotations", jobs)

dataset_names = sa.Table(
    "dataset_names",
    metadata,
    sa.Column("id", sa.String(64), primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("search_text", sa.Text, nullable=False),
    sa.ForeignKeyConstraint(["id"], ["datasets.id"], name="fk_dataset_names", ondelete="CASCADE"),
)

evaluations = sa.Table(
    "evaluations",
    metadata,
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
    sa.Index("ix_evaluations_version", "model", "version"),
)

# The part of an evaluation that can quote its dataset, and so is deleted with it.
evaluation_details = sa.Table(
    "evaluation_details",
    metadata,
    sa.Column("id", sa.String(64), primary_key=True),
    sa.Column("dataset_id", sa.String(64), nullable=False),
    sa.Column("details", sa.JSON, nullable=False),
    sa.ForeignKeyConstraint(
        ["id"], ["evaluations.id"], name="fk_evaluation_details", ondelete="CASCADE"
    ),
    sa.ForeignKeyConstraint(
        ["dataset_id"], ["datasets.id"], name="fk_evaluation_details_dataset", ondelete="CASCADE"
    ),
    sa.Index("ix_evaluation_details_dataset_id", "dataset_id"),
)

# A row outlives its alias and its versions, and is deleted with the model.
alias_moves = sa.Table(
    "alias_moves",
    metadata,
    sa.Column("model", sa.String(64), primary_key=True),
    sa.Column("alias", sa.String(64), primary_key=True),
    # Counted under the model's lock, since the servers' clocks may disagree about the order.
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("action", sa.String(16), nullable=False),
    sa.Column("version", sa.Integer),
    sa.Column("previous_version", sa.Integer),
    sa.Column("key_id", sa.String(64)),
    sa.Column("created_at", UtcDateTime, nullable=False),
)

traffic_counts = sa.Table(
    "traffic_counts",
    metadata,
    sa.Column("model", sa.String(64), primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("hour", UtcDateTime, primary_key=True),
    sa.Column("n_rows", sa.BigInteger, nullable=False),
    # Laid out as the version's summary lays out its own.
    sa.Column("counts", sa.LargeBinary, nullable=False),
    sa.ForeignKeyConstraint(
        ["model", "version"],
        ["versions.model", "versions.version"],
        name="fk_traffic_counts_version",
        ondelete="CASCADE",
    ),
)

drift_checks = sa.Table(
    "drift_checks",
    metadata,
    sa.Column("model", sa.String(64), primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("checked_at", UtcDateTime, nullable=False),
    sa.Column("findings", sa.JSON, nullable=False),
    # What the webhook has been told of, and when each was last found to drift.
    sa.Column("announced", sa.JSON, nullable=False),
    sa.ForeignKeyConstraint(
        ["model", "version"],
        ["versions.model", "versions.version"],
        name="fk_drift_checks_version",
        ondelete="CASCADE",
    ),
)

idempotency_keys = sa.Table(
    "idempotency_keys",
    metadata,
    sa.Column("route", sa.String(255), primary_key=True),
    sa.Column("key", sa.String(255), primary_key=True),
    sa.Column("fingerprint", sa.String(64), nullable=False),
    sa.Column("resource_id", sa.String(255), nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Index("ix_idempotency_keys_resource_id", "resource_id"),
)

# A revoked key stays, so that revoking the last one does not turn keys off.
api_keys = sa.Table(
    "api_keys",
    metadata,
    sa.Column("id", sa.String(64), primary_key=True),
    sa.Column("name", sa.String(255)),
    sa.Column("scope", sa.String(16), nullable=False),
    sa.Column("digest", sa.String(64), nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("revoked_at", UtcDateTime),
)

processes = sa.Table(
    "processes",
    metadata,
    sa.Column("id", sa.String(64), primary_key=True),
    sa.Column("role", sa.String(16), nullable=False),
    sa.Column("seen_at", UtcDateTime, nullable=False),
)

# A row lasts until the webhook's receiver has taken it.
events = sa.Table(
    "events",
    metadata,
    sa.Column("id", sa.String(64), primary_key=True),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("due_at", UtcDateTime, nullable=False),
    sa.Index("ix_events_due_at", "due_at"),
)

# Events are recorded while this has a row, also by processes that know of no webhook.
subscriptions = sa.Table(
    "subscriptions",
    metadata,
    sa.Column("name", sa.String(16), primary_key=True),
    sa.Column("renewed_at", UtcDateTime, nullable=False),
)


def _goes_with_dataset(name: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(["dataset_id"], ["datasets.id"], name=name, ondelete="CASCADE")


# Where each row stood in its file, if the file had lines.
dataset_lines = sa.Table(
    "dataset_lines",
    metadata,
    sa.Column("dataset_id", sa.String(64), primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
    _goes_with_dataset("fk_dataset_lines"),
)

console_sessions = sa.Table(
    "console_sessions",
    metadata,
    sa.Column("digest", sa.String(64), primary_key=True),
    # A session has one of these two, since SVMD_ADMIN_KEY is no stored key.
    sa.Column("key_id", sa.String(64)),
    sa.Column("admin_seal", sa.String(64)),
    sa.Column("created_at", UtcDateTime, nullable=False),
)

# What each browser last chose in a dataset's Train form.
console_drafts = sa.Table(
    "console_drafts",
    metadata,
    sa.Column("dataset_id", sa.String(64), primary_key=True),
    sa.Column("browser", sa.String(64), primary_key=True),
    sa.Column("choices", sa.JSON, nullable=False),
    _goes_with_dataset("fk_console_drafts"),
)

# Files that went to or from the console. Each is kept for a day.
console_files = sa.Table(
    "console_files",
    metadata,
    sa.Column("id", sa.String(64), primary_key=True),
    sa.Column("dataset_id", sa.String(64)),
    sa.Column("details", sa.JSON, nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
    _goes_with_dataset("fk_console_files"),
)

console_file_chunks = sa.Table(
    "console_file_chunks",
    metadata,
    sa.Column("file_id", sa.String(64), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
    sa.ForeignKeyConstraint(
        ["file_id"], ["console_files.id"], name="fk_console_file_chunks", ondelete="CASCADE"
    ),
)
