"""Suggesting a model's name, and saying what a new version under a name in use would do."""

import re
import unicodedata
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count

import sqlalchemy as sa

from service.console.once import made_by
from service.jobs.transitions import UNFINISHED
from service.models.references import DEFAULT_ALIAS, read_references
from service.schemas import NAME_PATTERN
from service.storage.database import Database
from service.storage.tables import jobs, versions
from svmd_core.errors import Code, ProblemError

_EXTENSIONS = re.compile(r"(?i)(?:\.[a-z][a-z0-9]{1,6})?(?:\.(?:gz|zip))?$")
_LONGEST_STEM = 50
_IN_TRAINING = sa.select(jobs.c.model).where(jobs.c.status.in_(UNFINISHED), jobs.c.kind == "train")


@dataclass(frozen=True)
class NameInUse:
    name: str
    n_versions: int
    """0 while a job is still training the first."""
    production: int | None

    @property
    def seen(self) -> str:
        """A form that showed this sends it back, so nobody goes on without having been told."""
        return f"{self.name}:{self.production or ''}"


def suggested_name(connection: sa.Connection, file_name: str | None) -> str:
    """Like the file's name, and not in use."""
    stem = _EXTENSIONS.sub("", file_name or "", count=1)
    letters = unicodedata.normalize("NFKD", stem.casefold())
    words = re.findall(r"[a-z0-9_]+(?:\.[a-z0-9_]+)*", letters.encode("ascii", "ignore").decode())
    whole = "-".join(words).lstrip("._-")
    name = whole[:_LONGEST_STEM] or "model"
    if len(whole) > _LONGEST_STEM or any(each.isalnum() and not each.isascii() for each in letters):
        # What was dropped may be all that tells two files apart.
        name += f"-{zlib.crc32(stem.encode()) % 2**24:06x}"
    taken = {
        *connection.scalars(sa.select(versions.c.model).where(versions.c.model.startswith(name))),
        *connection.scalars(_IN_TRAINING),
    }
    candidates = (f"{name}-{number}" if number > 1 else name for number in count(1))
    return next(each for each in candidates if each not in taken)


def given_name(fields: Mapping[str, str], field: str = "model") -> str:
    if not re.fullmatch(NAME_PATTERN, name := fields.get(field, "").strip()):
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"`{field}` takes up to 64 letters from A to Z, digits, dots, hyphens and "
            "underscores, and starts with a letter or a digit; change it.",
        )
    return name


def name_in_use(connection: sa.Connection, fields: Mapping[str, str]) -> NameInUse | None:
    if not re.fullmatch(NAME_PATTERN, name := fields.get("model", "").strip()):
        return None
    references = read_references(connection, name)
    if references.versions or connection.scalar(_IN_TRAINING.filter_by(model=name).limit(1)):
        return NameInUse(name, len(references.versions), references.aliases.get(DEFAULT_ALIAS))
    return None


def must_be_told(database: Database, fields: Mapping[str, str], key: str | None) -> bool:
    """Whether the name is in use, other than by this very form, and the form did not say so."""
    with database.read() as connection:
        in_use = name_in_use(connection, fields)
        return bool(in_use and in_use.seen != fields.get("seen") and not made_by(connection, key))
