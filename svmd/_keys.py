"""`Client.keys`. Every call needs the scope admin, once the server has keys."""

from collections.abc import Iterator

from svmd._connection import Connection, route
from svmd._errors import SvmdError
from svmd.results import Key


class Keys:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def create(self, name: str | None = None, *, scope: str = "predict") -> Key:
        """Make a key. Only this result has its `secret`. The first key turns keys on for good."""
        # No idempotency key is sent, since the reply to a repeat would lack the secret.
        return self._connection.fetch(Key, "POST", "/keys", body={"name": name, "scope": scope})

    def list(self) -> Iterator[Key]:
        """List the keys, revoked ones included, newest first."""
        return self._connection.items(Key, "/keys")

    def revoke(self, key: Key | str) -> None:
        """Revoke a key. Every server refuses it within a second."""
        key_id = key.id if isinstance(key, Key) else key
        if key_id.startswith("svmd_"):
            # A secret in a URL would end up in the logs of every proxy on the way.
            raise SvmdError("That is a key's secret; give its id, which `svmd keys list` shows.")
        self._connection.send("DELETE", route("keys", key_id), safe=True)
