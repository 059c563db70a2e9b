"""Turns pydantic's complaints about a request into one sentence."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from svmd_core.errors import Code, ProblemError, quoted

Model = TypeVar("Model", bound=BaseModel)

_SOURCES = ("body", "query", "path", "header")
_LONGEST_NAME = 100
_TAGGED_UNIONS = ("learner", "kernel", "cells", "words", "chars")
"""A location has the member's name after these, and then the fields inside it."""
_UNTAGGED_UNIONS = ("positive", "gamma", "class_weight", "version", "folds", "grid", "reference")


def validated(shape: type[Model], given: object) -> Model:
    """For input that FastAPI does not validate itself."""
    try:
        return shape.model_validate(given)
    except ValidationError as error:
        raise invalid_request(error.errors()) from error


def invalid_request(
    errors: Sequence[Mapping[str, Any]],
    remedy_for_unknown: Callable[[str, Sequence[str | int]], str | None] = lambda *_: None,
) -> ProblemError:
    """`remedy_for_unknown` gets an unknown field's path and pydantic's location of it."""
    # A mistyped name also leaves a required field missing; the typo is the cause.
    first = next((error for error in errors if error["type"] == "extra_forbidden"), errors[0])
    path = _path(first["loc"])
    subject = f"`{path}`" if path else "The body"
    if first["type"] == "extra_forbidden":
        remedy = remedy_for_unknown(path, first["loc"]) or "remove it or check its spelling"
        detail = f"{subject} is not a known field here; {remedy}."
    elif first["type"] == "missing":
        detail = f"{subject} is required; add it."
    else:
        reasons = (_reason(error) for error in errors if _path(error["loc"]) == path)
        given = first.get("input")
        shown = f" ({quoted(given)})" if isinstance(given, str | int | float) else ""
        reason = ", or ".join(dict.fromkeys(reasons)).replace("or it should be", "or")
        detail = f"{subject} is not valid{shown}: {reason}."
    return ProblemError(Code.INVALID_REQUEST, detail)


def _reason(error: Mapping[str, Any]) -> str:
    if error["type"] in ("model_type", "model_attributes_type"):
        return "it should be an object"
    if error["type"] == "less_than_equal":
        return f"it should be at most {error['ctx']['le']}"
    if error["type"] == "greater_than_equal":
        return f"it should be at least {error['ctx']['ge']}"
    message = str(error["msg"]).removeprefix("Value error, ").replace("Input should", "it should")
    return message[:1].lower() + message[1:]


def _path(location: Sequence[str | int]) -> str:
    """The field as the user wrote it, without the union members that pydantic adds."""
    steps = iter(location[1:] if location and location[0] in _SOURCES else location)
    path = ""
    for step in steps:
        path += f"[{step}]" if isinstance(step, int) else f".{_shortened(step)}"
        if step in _TAGGED_UNIONS or path == f".preprocess.encode.{_shortened(str(step))}":
            next(steps, None)
        elif step in _UNTAGGED_UNIONS or path.startswith((".rows[", ".versions[", ".tags.")):
            break
    return path.removeprefix(".")


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
