"""Describes the public names of whichever `svmd`, `solver` and `service.settings` are importable.

As a script it prints them, which is how the recorder reads those of another checkout.
"""

import dataclasses
import enum
import inspect
import json
import types
import typing

import pydantic
import typer

import solver
import svmd
import svmd.cli
from service.settings import Settings

_FOREIGN = ("builtins", "abc", "enum", "pydantic", "typing")


def python_names():
    found = {}
    for module in (svmd, svmd.results, solver):
        for name in module.__all__:
            found |= _describe(f"{module.__name__}.{name}", getattr(module, name))
    with svmd.Client("http://127.0.0.1:8000", key="") as client:
        for name in filter(_is_public, dir(client)):
            part = getattr(client, name)
            if not callable(part):
                found[f"svmd.Client().{name}"] = {}
                found |= _members(f"svmd.Client().{name}", type(part))
    return found


def _describe(name, value):
    if typing.get_origin(value) in (typing.Literal, typing.Union, types.UnionType):
        members = typing.get_args(value)
        return {name: {"members": [getattr(one, "__name__", one) for one in members]}}
    if inspect.isclass(value):
        bases = [
            base.__name__
            for base in value.__mro__[1:]
            if base.__module__ == "builtins" or _is_exported(base)
        ]
        return {name: {"bases": bases} | _constructor(value)} | _members(name, value)
    return {name: {"parameters": _parameters(value)} if inspect.isfunction(value) else {}}


def _is_exported(kind):
    return any(kind.__name__ in module.__all__ for module in (svmd, svmd.results, solver))


def _constructor(kind):
    # The client builds its results from replies, so only their fields are public.
    if issubclass(kind, pydantic.BaseModel | enum.Enum):
        return {}
    if inspect.isfunction(kind.__init__) or inspect.isfunction(kind.__new__):
        return {"parameters": _parameters(kind)}
    return {}


def _members(name, kind):
    found = {}
    for owner in reversed(kind.__mro__):
        if owner.__module__.partition(".")[0] in _FOREIGN:
            continue
        for member in filter(_is_public, vars(owner)):
            value = getattr(kind, member, None)
            if inspect.isfunction(value) or inspect.ismethod(value):
                found[f"{name}.{member}"] = {"parameters": _parameters(value)}
            elif member != "model_config":
                is_constant = isinstance(value, str) and not dataclasses.is_dataclass(kind)
                found[f"{name}.{member}"] = {"value": str(value)} if is_constant else {}
    if dataclasses.is_dataclass(kind):
        fields = [field.name for field in dataclasses.fields(kind)]
    else:
        fields = getattr(kind, "model_fields", [])
    return found | {f"{name}.{field}": {} for field in filter(_is_public, fields)}


def _is_public(name):
    return not name.startswith("_")


def _parameters(function):
    found = []
    for position, one in enumerate(inspect.signature(function).parameters.values()):
        if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            stars = "*" if one.kind is one.VAR_POSITIONAL else "**"
            found.append({"name": stars, "required": False})
            continue
        entry = {"name": one.name, "required": one.default is one.empty}
        if one.kind is not one.KEYWORD_ONLY:
            entry["position"] = position
        if one.kind is not one.POSITIONAL_ONLY:
            entry["by_keyword"] = True
        if not entry["required"]:
            entry["default"] = _plain(one.default)
        found.append(entry)
    return found


def _plain(default):
    """A default as JSON, without the addresses that a repr may hold."""
    if isinstance(default, enum.Enum):
        return default.value
    if default is None or isinstance(default, bool | int | float | str):
        return default
    return "a function" if callable(default) else repr(default)


def commands(command=None, name="svmd"):
    command = command or typer.main.get_command(svmd.cli.app)
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    parameters = [
        {"name": f"argument {position}", **_flag(one)} for position, one in enumerate(arguments)
    ]
    parameters += [
        {"name": spelling, "takes_value": not one.is_flag, **_flag(one)}
        for one in command.params
        if one not in arguments
        for spelling in (*one.opts, *one.secondary_opts)
    ]
    found = {name: {"parameters": parameters}}
    if hasattr(command, "list_commands"):
        context = typer.Context(command)
        for word in command.list_commands(context):
            found |= commands(command.get_command(context, word), f"{name} {word}")
    return found


def _flag(parameter):
    entry = {"required": parameter.required, "default": _plain(parameter.default)}
    if parameter.multiple or parameter.nargs == -1:
        entry["repeats"] = True
    if parameter.envvar:
        entry["variable"] = parameter.envvar
    annotation = parameter.type_descriptor.annotation
    if typing.get_origin(annotation) is typing.Literal:
        entry["choices"] = list(typing.get_args(annotation))
    return entry


def variables():
    return {f"SVMD_{name.upper()}": one.default for name, one in Settings.model_fields.items()}


if __name__ == "__main__":
    print(json.dumps({"python": python_names(), "commands": commands(), "variables": variables()}))
