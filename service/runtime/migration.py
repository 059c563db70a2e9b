"""Bringing a database up to this release: our own tables, and the queue's."""

from service.jobs.queue import migrate_queue
from service.storage.migration import migrate_schema


def migrate(database_url: str) -> None:
    migrate_schema(database_url, then=migrate_queue)
