"""Work that pauses between its steps, so that a server can take many calls through each step."""

from collections.abc import Generator
from typing import TypeAlias, TypeVar

T = TypeVar("T")

Steps: TypeAlias = Generator[None, None, T]
"""Each bare `yield` ends a step. Other work runs there, so none may be inside `np.errstate`."""


def finish(steps: Steps[T]) -> T:
    """Take all the steps without a pause."""
    try:
        while True:
            next(steps)
    except StopIteration as end:
        result: T = end.value
        return result
