"""From a number, an alias or `latest` to a version's number."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import sqlalchemy as sa

from service.errors import ServiceCode
from service.storage.tables import aliases, versions
from svmd_core.errors import ProblemError, quoted

LATEST = "latest"
DEFAULT_ALIAS = "production"

_NUMBER = re.compile(r"[0-9]{1,18}")


class StoredAs(NamedTuple):
    """A version's answers never change, but a new reference for drift gives it a new blob."""

    model: str
    version: int
    blob_id: str

    @property
    def key(self) -> dict[str, str | int]:
        return {"model": self.model, "version": self.version}


@dataclass(frozen=True)
class References:
    """A model's versions and aliases at one moment."""

    model: str
    versions: Mapping[int, str]
    """The blob of each."""
    aliases: Mapping[str, int]

    @cached_property
    def _latest(self) -> int | None:
        return max(self.versions, default=None)

    def find(self, reference: str | int | None) -> int | None:
        """Without a reference, `production` answers if it exists, else the latest version."""
        if reference is None:
            return self.aliases.get(DEFAULT_ALIAS, self._latest)
        if reference == LATEST:
            return self._latest
        if isinstance(reference, str) and not _NUMBER.fullmatch(reference):
            return self.aliases.get(reference)
        return int(reference) if int(reference) in self.versions else None

    def resolve(self, reference: str | int | None) -> int:
        if (number := self.find(reference)) is not None:
            return number
        raise no_version(self.model, reference) if self.versions else no_model(self.model)

    def find_served(self, reference: str | int | None, require_promotion: bool) -> int | None:
        """`find`, for a prediction. With `require_promotion`, the latest is never the default."""
        return self.find(DEFAULT_ALIAS if reference is None and require_promotion else reference)

    def served(self, reference: str | int | None, require_promotion: bool) -> int:
        number = self.resolve(reference)
        if self.find_served(reference, require_promotion) is None:
            raise ProblemError(
                ServiceCode.NOT_PROMOTED,
                f"No version of {quoted(self.model)} has been promoted, which this server "
                f"requires; set its alias {DEFAULT_ALIAS}, or name a version.",
            )
        return number


def read_references(connection: sa.Connection, name: str) -> References:
    stored = sa.select(versions.c.version, versions.c.blob_id).filter_by(model=name)
    blobs = {row.version: row.blob_id for row in connection.execute(stored)}
    named = connection.execute(aliases.select().filter_by(model=name))
    return References(name, blobs, {row.alias: row.version for row in named})


def no_model(name: str) -> ProblemError:
    return ProblemError(
        ServiceCode.MODEL_NOT_FOUND,
        f"There is no model {quoted(name)}; GET /models lists the names.",
    )


def no_version(name: str, reference: str | int | None) -> ProblemError:
    return ProblemError(
        ServiceCode.VERSION_NOT_FOUND,
        f"Model {quoted(name)} has no version {quoted(reference)}; "
        f"GET /models/{name} shows its latest version and its aliases.",
    )


def no_alias(name: str, alias: str) -> ProblemError:
    return ProblemError(
        ServiceCode.ALIAS_NOT_FOUND,
        f"Model {quoted(name)} has no alias {quoted(alias)}; GET /models/{name} lists them.",
    )
