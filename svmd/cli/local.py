"""What the commands share that run the service's own code, rather than call a server.

They import `service` only once they run, so that the other commands start quickly.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer
from pydantic import ValidationError

if TYPE_CHECKING:
    from service.settings import Settings


@contextmanager
def settings_from(**flags: Any) -> Iterator["Settings"]:
    """The flags over the SVMD_ variables. A failure of the service becomes one line."""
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
