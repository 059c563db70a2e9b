"""How this package's loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

from solver.code_cache import CodeCache

Function = TypeVar("Function", bound=Callable[..., Any])

_UNWRAPPED: dict[str, Any] = {
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
}


def _cached(function: Function, **options: Any) -> Function:
    dispatcher = njit(error_model="numpy", **options)(function)
    dispatcher._cache = CodeCache(function)  # What `cache=True` does, with Numba's own class.
    return cast(Function, dispatcher)


def compiled(function: Function) -> Function:
    """Compile on first use, keep the machine code on disk, and run without the GIL."""
    return _cached(function, nogil=True)


def internal(function: Function) -> Function:
    """For a function that only compiled code calls. Without Python's wrapper it compiles sooner."""
    return cast(Function, njit(**_UNWRAPPED)(function))


def leaf(function: Function) -> Function:
    """As `internal`, for a loop that allocates nothing. It counts no references to arrays."""
    return cast(Function, njit(_nrt=False, **_UNWRAPPED)(function))


def brief(function: Function) -> Function:
    """As `compiled`, but keep the GIL: releasing it would take longer than the call."""
    return _cached(function)


def inlined(function: Function) -> Function:
    """Compile into each caller, so that vectors stay in registers across the call."""
    return cast(Function, njit(forceinline=True, **_UNWRAPPED)(function))


def reordering(function: Function) -> Function:
    """As `compiled`, but sums may be taken in any order, which lets them vectorise."""
    return _cached(function, nogil=True, fastmath={"reassoc", "contract"})
