"""Decides, without a query, what a request may do."""

import asyncio
import ipaddress
from collections.abc import Awaitable, Callable
from functools import lru_cache
from typing import Annotated, TypeAlias
from urllib.parse import urlsplit

from service.access.scopes import Scope
from service.access.store import StoredKeys, digest_of
from service.errors import ServiceCode
from service.settings import Settings
from service.web.dependencies import inject
from svmd_core.errors import ProblemError, quoted


class Guard:
    """`keys` gives a copy of the stored keys that is normally at most `lag_seconds` old.

    `require_current` raises if an outage has made that copy too old to trust.
    """

    def __init__(
        self,
        settings: Settings,
        keys: Callable[[], StoredKeys],
        require_current: Callable[[], Awaitable[None]],
        lag_seconds: float,
    ) -> None:
        self._keys, self._require_current, self._lag_seconds = keys, require_current, lag_seconds
        self._admin = digest_of(settings.admin_key) if settings.admin_key else None
        self._open_to_all = settings.no_auth
        self._local = is_loopback(settings.host)

    @property
    def keys_on(self) -> bool:
        # A server that others can reach stays shut even if its keys vanish, as in a restore.
        may_be_open = self._local or self._open_to_all
        return self._admin is not None or self._keys().exist or not may_be_open

    async def scope_of(self, secret: str | None) -> Scope:
        """Raises for a key that is absent, unknown or revoked."""
        if not self.keys_on:
            return "admin"
        if not secret:
            raise ProblemError(
                ServiceCode.UNAUTHENTICATED,
                "This server needs a key; send the header `Authorization: Bearer KEY`.",
            )
        # Digests are compared, so the time that this takes says nothing about a secret.
        digest = digest_of(secret)
        if digest == self._admin:
            return "admin"
        await self._require_current()
        if digest not in self._keys().scopes:
            # Another process may just have made it.
            await asyncio.sleep(1.5 * self._lag_seconds)
        if (scope := self._keys().scopes.get(digest)) is None:
            raise ProblemError(
                ServiceCode.UNAUTHENTICATED, "The key is unknown or revoked; ask for a new one."
            )
        return scope

    def require_local(self, host: str | None, origin: str | None) -> None:
        """Without keys, keep out web pages that reach loopback through the user's browser."""
        if self._open_to_all or self.keys_on:
            return
        port = _loopback_port(f"//{host or 'localhost'}")
        if port is None:
            raise _foreign("Host", host)
        if origin is not None and _loopback_port(origin) != port:
            raise _foreign("Origin", origin)


AppGuard: TypeAlias = Annotated[Guard, inject(Guard)]


def bearer(authorization: str | None) -> str | None:
    scheme, _, secret = (authorization or "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@lru_cache(maxsize=64)
def _loopback_port(url: str) -> int | None:
    """None unless the URL names loopback; 0 if it gives no port."""
    try:
        parts = urlsplit(url)
        return (parts.port or 0) if is_loopback(parts.hostname or "") else None
    except ValueError:
        return None


def _foreign(header: str, value: str | None) -> ProblemError:
    return ProblemError(
        ServiceCode.FOREIGN_REQUEST,
        f"Without keys this server answers only its own machine, not the {header} {quoted(value)}; "
        "set SVMD_ADMIN_KEY, or start it with --no-auth behind a proxy that checks callers.",
    )
