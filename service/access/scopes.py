"""The scopes that a key can have."""

from typing import Literal, TypeAlias, get_args

from service.errors import ServiceCode
from svmd_core.errors import ProblemError

Scope: TypeAlias = Literal["predict", "train", "admin"]
"""Each includes those before it."""

_RANKS = {scope: rank for rank, scope in enumerate(get_args(Scope))}


def includes(held: Scope, needed: Scope) -> bool:
    return _RANKS[held] >= _RANKS[needed]


def require(held: Scope, needed: Scope, action: str = "This route") -> None:
    if not includes(held, needed):
        raise ProblemError(
            ServiceCode.INSUFFICIENT_SCOPE,
            f"{action} needs the scope {needed} and the key has {held}; use another key.",
        )
