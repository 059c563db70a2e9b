"""What Typer lacks: options shared among commands, and groups that list by default."""

import inspect
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Any, TypeAlias

import typer
from typer.core import TyperGroup

Command: TypeAlias = Callable[..., None]


def add_commands(app: typer.Typer, *commands: Command) -> None:
    """Add commands, expanding each parameter that is a dataclass into an option per field.

    If the dataclass has a `close` method, it is called after the command.
    """
    for command in commands:
        name = command.__name__.removesuffix("_").replace("_", "-")
        app.command(name)(_with_shared_options(command))


def add_group(app: typer.Typer, name: str, summary: str, *commands: Command) -> None:
    """Add a group of commands, in which `svmd NAME` alone runs `svmd NAME list`."""
    group = typer.Typer(cls=_ListByDefault, help=summary)
    add_commands(group, *commands)
    app.add_typer(group, name=name)


class _ListByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not args or (args[0].startswith("-") and args[0] != "--help"):
            args = ["list", *args]
        return super().parse_args(ctx, args)


def _with_shared_options(command: Command) -> Command:
    flat: list[inspect.Parameter] = []
    shared: dict[str, Any] = {}
    for parameter in inspect.signature(command).parameters.values():
        if is_dataclass(parameter.annotation):
            shared[parameter.name] = parameter.annotation
            flat += inspect.signature(shared[parameter.name]).parameters.values()
        else:
            flat.append(parameter)

    @wraps(command)
    def run(**values: Any) -> None:
        groups = {
            name: group(**{field.name: values.pop(field.name) for field in fields(group)})
            for name, group in shared.items()
        }
        with ExitStack() as stack:
            for group in groups.values():
                if hasattr(group, "close"):
                    stack.callback(group.close)
            command(**values, **groups)

    signature = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])
    run.__signature__ = signature  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run
