"""Named pointers to versions, and the guards on moving them."""

import sqlalchemy as sa

from service.errors import ServiceCode
from service.models.history import list_moves, record_move
from service.models.references import DEFAULT_ALIAS, LATEST, no_alias, read_references
from service.models.schemas import Alias, AliasMove, MoveAction
from service.models.store import find_readable_version, get_version, lock_model, resolve
from service.schemas import NumberedPageQuery
from service.settings import Settings
from service.storage.tables import aliases, now
from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.versions.compatibility import breaking_change
from svmd_core.versions.description import Version

_FORCE = "or pass `force`: true"


def move_alias(
    connection: sa.Connection,
    settings: Settings,
    name: str,
    alias: str,
    move: AliasMove,
    key: str | None,
) -> Alias:
    """`key` is the id of the caller's key, for the history."""
    if alias.isdigit() or alias == LATEST:
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"The alias {quoted(alias)} would read as a version; choose a name that is neither "
            f"a number nor {LATEST}.",
        )
    model = lock_model(connection, name)
    current = model.aliases.get(alias)
    new = get_version(connection, name, resolve(connection, name, move.version))
    _require_at(alias, current, move.if_version)
    if current != new.version:
        if not move.force:
            _require_converged(new)
            if current is not None:
                _require_compatible(get_version(connection, name, current), new, "")
            elif alias == DEFAULT_ALIAS and not settings.require_promotion:
                answering = find_readable_version(connection, name, model.latest_version)
                _require_compatible(answering or new, new, ", which answers now,")
        _point(connection, name, alias, "force" if move.force else "set", new.version, key)
    return Alias(model=name, alias=alias, version=new.version, previous_version=current)


def delete_alias(
    connection: sa.Connection, name: str, alias: str, if_version: int | None, key: str | None
) -> None:
    current = lock_model(connection, name).aliases.get(alias)
    if current is None:
        raise no_alias(name, alias)
    _require_at(alias, current, if_version)
    _point(connection, name, alias, "delete", None, key)


def roll_back(
    connection: sa.Connection, name: str, alias: str, if_version: int | None, key: str | None
) -> Alias:
    """Undo the last move. No guard applies, since callers have had that version before."""
    current = lock_model(connection, name).aliases.get(alias)
    [last] = list_moves(connection, name, alias, NumberedPageQuery(limit=1)).items
    _require_at(alias, current, if_version)
    earlier = last.previous_version
    if earlier is None or earlier not in read_references(connection, name).versions:
        reason = (
            f"has no record of a version before {current}"
            if earlier is None
            else f"was at version {earlier}, which has been deleted"
        )
        raise ProblemError(
            ServiceCode.NO_EARLIER_VERSION,
            f"The alias {quoted(alias)} {reason}; point it at the version that you want.",
        )
    number = get_version(connection, name, earlier).version
    _point(connection, name, alias, "rollback", number, key)
    return Alias(model=name, alias=alias, version=number, previous_version=current)


def _point(
    connection: sa.Connection,
    name: str,
    alias: str,
    action: MoveAction,
    version: int | None,
    key: str | None,
) -> None:
    removal = aliases.delete().filter_by(model=name, alias=alias)
    previous = connection.scalar(removal.returning(aliases.c.version))
    if version is not None:
        connection.execute(
            aliases.insert().values(model=name, alias=alias, version=version, updated_at=now())
        )
    record_move(connection, name, alias, action, version=version, previous=previous, key=key)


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


def _require_compatible(old: Version, new: Version, remark: str) -> None:
    if change := breaking_change(old, new):
        raise ProblemError(
            ServiceCode.VERSION_INCOMPATIBLE,
            f"Version {new.version} differs from version {old.version}{remark} in {change}, which "
            f"would break callers; use another alias, {_FORCE}.",
        )
