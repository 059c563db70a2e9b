"""Telling which class an object is, and refusing what cannot be reproduced."""

from typing import Any

from svmd._errors import ProblemError

_LIBRARIES = ("sklearn.", "svmd.sklearn.")


def kind_of(step: Any) -> str:
    """The class's name. A subclass may answer otherwise, so it keeps its module's name too."""
    kind = type(step)
    is_known = kind.__module__.startswith(_LIBRARIES)
    return kind.__name__ if is_known else f"{kind.__module__}.{kind.__qualname__}"


def refusal(what: str, remedy: str) -> ProblemError:
    return ProblemError("not_importable", f"svmd cannot reproduce {what}; {remedy}.")


def option_refusal(step: Any, option: str, remedy: str = "fit it without that") -> ProblemError:
    value = getattr(step, option)
    shown = getattr(value, "__name__", None) or repr(value)
    return refusal(f"{kind_of(step)}({option}={shown})", remedy)


def require_fitted(step: Any, attribute: str) -> None:
    if not hasattr(step, attribute):
        raise ProblemError("not_importable", f"{kind_of(step)} is not fitted; call `fit` first.")
