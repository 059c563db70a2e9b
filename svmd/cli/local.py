"""Set-up for the local commands, which run the service's own code instead of calling a server.

A local command imports `service` only after `require_service`. The other commands therefore start
quickly, and work where only the client is installed.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import PathFinder
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer
from pydantic import ValidationError

from svmd._installation import require_full

if TYPE_CHECKING:
    from service.settings import Settings

_OUR_FOLDER = Path(__file__).parents[2]
_UNPREFIXED_PACKAGES = ("service", "solver")


def require_service(what: str) -> None:
    """Make sure that `import service` finds svmd's package, in this process and its children.

    The current folder and PYTHONPATH come before installed packages on the import path, so any of
    those folders that has its own `service` or `solver` is taken off the path.
    """
    require_full(what)
    python_path = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    hiding = {os.path.realpath(entry) for entry in (".", *python_path) if _hides_a_package(entry)}
    if hiding:
        sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) not in hiding]
        kept = [entry for entry in python_path if os.path.realpath(entry) not in hiding]
        os.environ["PYTHONPATH"] = os.pathsep.join(kept)


def _hides_a_package(entry: str) -> bool:
    folder = os.path.realpath(entry)
    if folder == os.path.realpath(_OUR_FOLDER):
        return False
    found = (PathFinder.find_spec(name, [folder]) for name in _UNPREFIXED_PACKAGES)
    # A folder without __init__.py has no origin, and Python prefers a real package to it.
    return any(spec is not None and spec.origin is not None for spec in found)


@contextmanager
def settings_from(**flags: Any) -> Iterator["Settings"]:
    """Yield the settings, with flags overriding variables. Report a service error in one line."""
    from service.errors import StartupError
    from service.settings import Settings
    from svmd_core.errors import ProblemError

    try:
        settings = Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        place = f"--{name.replace('_', '-')} or " * (name in flags) + f"SVMD_{name.upper()}"
        raise typer.BadParameter(f"{first['msg']}.", param_hint=place) from error
    try:
        yield settings
    except (StartupError, ProblemError) as error:
        raise typer.TyperException(str(error)) from error
