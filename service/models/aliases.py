"""Named pointers to versions, and the guards on moving them."""

import sqlalchemy as sa

from service.errors import ServiceCode
from service.models.references import LATEST
from service.models.schemas import Alias, AliasMove
from service.models.store import get_version, lock_model, resolve
from service.storage.tables import aliases, now
from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.versions.description import Version

_FORCE = "or pass `force`: true"


def move_alias(connection: sa.Connection, name: str, alias: str, move: AliasMove) -> Alias:
    if alias.isdigit() or alias == LATEST:
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"The alias {quoted(alias)} would read as a version; choose a name that is neither "
            f"a number nor {LATEST}.",
        )
    current = lock_model(connection, name).aliases.get(alias)
    new = get_version(connection, name, resolve(connection, name, move.version))
    _require_at(alias, current, move.if_version)
    if not move.force and current != new.version:
        _require_converged(new)
        if current is not None:
            _require_compatible(get_version(connection, name, current), new)
    connection.execute(aliases.delete().filter_by(model=name, alias=alias))
    connection.execute(
        aliases.insert().values(model=name, alias=alias, version=new.version, updated_at=now())
    )
    return Alias(model=name, alias=alias, version=new.version, previous_version=current)


def delete_alias(connection: sa.Connection, name: str, alias: str, if_version: int | None) -> None:
    current = lock_model(connection, name).aliases.get(alias)
    if current is None:
        raise ProblemError(
            ServiceCode.ALIAS_NOT_FOUND,
            f"Model {quoted(name)} has no alias {quoted(alias)}; GET /models/{name} lists them.",
        )
    _require_at(alias, current, if_version)
    connection.execute(aliases.delete().filter_by(model=name, alias=alias))


def _require_at(alias: str, current: int | None, expected: int | None) -> None:
    if expected is not None and current != expected:
        actual = "does not exist" if current is None else f"is at version {current}"
        raise ProblemError(
            ServiceCode.ALIAS_MOVED,
            f"The alias {quoted(alias)} {actual}, and `if_version` is {expected}; "
            "review that change and try again.",
        )


def _require_converged(version: Version) -> None:
    if version.training and not version.training.converged:
        raise ProblemError(
            ServiceCode.VERSION_UNCONVERGED,
            f"Version {version.version} did not converge; train it again, {_FORCE}.",
        )


def _require_compatible(old: Version, new: Version) -> None:
    """Callers of the alias send rows for the old version, perhaps as arrays."""
    old_inputs, new_inputs = (
        [(f.name, f.type, f.width or 0) for f in v.features] for v in (old, new)
    )
    if old.task != new.task:
        difference = f"task ({new.task}, not {old.task})"
    elif set(old_inputs) != set(new_inputs):
        changed, *_ = min(set(old_inputs) ^ set(new_inputs))
        difference = f"features, such as {quoted(changed)}"
    elif old_inputs != new_inputs:
        difference = "the order of its features"
    else:
        return
    raise ProblemError(
        ServiceCode.VERSION_INCOMPATIBLE,
        f"Version {new.version} differs from version {old.version} in {difference}, which would "
        f"break callers; use another alias, {_FORCE}.",
    )
