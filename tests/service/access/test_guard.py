"""What the guard decides in states that a test's server on loopback cannot be put in."""

import asyncio

import pytest

from service.access.guard import Guard
from service.access.store import StoredKeys, digest_of
from service.settings import Settings
from service.storage.database import DatabaseUnavailableError
from svmd_core.errors import ProblemError

NO_KEYS = StoredKeys({}, exist=False)


async def current():
    pass


def test_a_server_that_others_can_reach_stays_shut_when_its_keys_vanish():
    guard = Guard(Settings(host="0.0.0.0"), lambda: NO_KEYS, current, 0)
    with pytest.raises(ProblemError, match="needs a key"):
        asyncio.run(guard.scope_of(None))


def test_no_auth_opens_a_server_only_while_it_has_no_keys():
    settings = Settings(host="0.0.0.0", no_auth=True)
    guard = Guard(settings, lambda: NO_KEYS, current, 0)
    guard.require_local("svmd.example.org", "https://example.org")
    assert asyncio.run(guard.scope_of(None)) == "admin"
    with pytest.raises(ProblemError, match="needs a key"):
        asyncio.run(Guard(settings, lambda: StoredKeys({}, exist=True), current, 0).scope_of(None))


def test_a_stored_key_is_not_trusted_once_the_copy_is_too_old():
    async def expired():
        raise DatabaseUnavailableError("it does not answer")

    keys = StoredKeys({digest_of("stored"): "train"}, exist=True)
    guard = Guard(Settings(admin_key="given"), lambda: keys, expired, 0)
    assert asyncio.run(guard.scope_of("given")) == "admin"
    with pytest.raises(DatabaseUnavailableError):
        asyncio.run(guard.scope_of("stored"))
