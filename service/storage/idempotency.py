"""`Idempotency-Key`: a retried POST answers with what the first one created."""

from dataclasses import dataclass

import sqlalchemy as sa

from service.errors import ServiceCode
from service.storage.database import insert_if_absent
from service.storage.tables import idempotency_keys, now
from svmd_core.errors import ProblemError, quoted


@dataclass(frozen=True)
class IdempotencyKey:
    route: str
    key: str
    fingerprint: str
    """A hash of everything in the request that shapes the result."""

    def find(self, connection: sa.Connection) -> str | None:
        """The id of what an earlier request with this key created."""
        query = idempotency_keys.select().filter_by(route=self.route, key=self.key)
        earlier = connection.execute(query).first()
        if earlier is None:
            return None
        if earlier.fingerprint != self.fingerprint:
            raise ProblemError(
                ServiceCode.IDEMPOTENCY_KEY_REUSED,
                f"The Idempotency-Key {quoted(self.key)} was used for a different request; "
                "send a new key.",
            )
        return str(earlier.resource_id)

    def claim(self, connection: sa.Connection, resource_id: str) -> str | None:
        """Bind the key to `resource_id`, or return the id that it is already bound to."""
        claimed = insert_if_absent(
            connection,
            idempotency_keys,
            route=self.route,
            key=self.key,
            fingerprint=self.fingerprint,
            resource_id=resource_id,
            created_at=now(),
        )
        return None if claimed else self.find(connection)


def release_keys(connection: sa.Connection, resource_id: str) -> None:
    connection.execute(idempotency_keys.delete().filter_by(resource_id=resource_id))
