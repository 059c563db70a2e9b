"""The warning that a new version has changed what is served."""

import sqlalchemy as sa

from service.models.references import DEFAULT_ALIAS, read_references
from service.models.store import find_readable_version
from service.settings import Settings
from svmd_core.errors import quoted
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.versions.compatibility import breaking_change
from svmd_core.versions.description import Version


def serving_warnings(connection: sa.Connection, new: Version, settings: Settings) -> list[Notice]:
    """Call this in the transaction that added the version.

    The warning is about that moment, so it goes to the caller and is not stored in the version.
    """
    references = read_references(connection, new.model)
    earlier = max(references.versions.keys() - {new.version}, default=None)
    if settings.require_promotion or DEFAULT_ALIAS in references.aliases or earlier is None:
        return []
    doubts = []
    if new.training and not new.training.converged:
        doubts.append("did not converge")
    old = find_readable_version(connection, new.model, earlier)
    if change := old and breaking_change(old, new):
        doubts.append(f"differs in {change}")
    although = f", although it {' and '.join(doubts)}" if doubts else ""
    message = (
        f"Version {new.version} now answers the predictions for {quoted(new.model)} in place of "
        f"version {earlier}{although}; set the alias {DEFAULT_ALIAS} to choose which one does."
    )
    return [notice(WarningCode.SERVED_VERSION_CHANGED, message)]
