"""Which of the two distributions is installed: svmd, or only svmd-client.

Both hold this package. The answer comes from their metadata and not from a trial import, which
could find a module of the user's, or mistake a broken installation for a missing one.
"""

from importlib import metadata

from svmd._errors import SvmdError


class ClientOnlyError(SvmdError, ImportError):
    """Also an ImportError, since that is what programs catch around an optional import."""


def require_full(what: str) -> None:
    """Raise if only the client is installed. `what` starts the message, as in "`svmd.load`"."""
    if _is_client_only():
        raise ClientOnlyError(
            f"{what} needs the full svmd, and only svmd-client is installed; run "
            "`pip uninstall svmd-client`, then `pip install .` in a checkout of svmd "
            "or `pip install git+URL` with its repository's URL."
        )


def describe() -> str:
    """The name and version, as `svmd --version` prints them."""
    if _is_client_only():
        return f"svmd {metadata.version('svmd-client')} (client only)"
    return f"svmd {metadata.version('svmd')}"


def _is_client_only() -> bool:
    return _is_installed("svmd-client") and not _is_installed("svmd")


def _is_installed(distribution: str) -> bool:
    return any(True for _ in metadata.distributions(name=distribution))
