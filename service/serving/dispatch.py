"""Small work runs on the event loop, where a hop to a thread would cost more than it does."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

from service.serving.cache import LoadedVersion
from solver import available_cpus

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

MOST_JSON_BYTES_IN_PROCESS = 8 * 2**20
"""Parsing holds the interpreter's lock, and this much takes some 50 ms."""

# Each of these limits is about half a millisecond of work.
_INLINE_BODY_BYTES = 2**16
_INLINE_MODEL_BYTES = 2**24
_BYTES_A_ROW_COSTS_ANYWAY = 2**16

# Predictions have their own threads, one per CPU, so they never queue behind database calls.
_THREADS = ThreadPoolExecutor(max(2, available_cpus()), thread_name_prefix="predict")


async def parsed(n_bytes: int, work: Callable[[*Arguments], T], *args: *Arguments) -> T:
    """Run `work`, whose cost grows with a body of `n_bytes`."""
    if n_bytes <= _INLINE_BODY_BYTES:
        return work(*args)
    return await asyncio.get_running_loop().run_in_executor(_THREADS, work, *args)


async def predicted(
    loaded: LoadedVersion,
    n_rows: int,
    n_bytes: int,
    work: Callable[[*Arguments], T],
    *args: *Arguments,
) -> T:
    """Run `work`, which predicts the `n_rows` in a body of `n_bytes`."""
    model_bytes = n_rows * (loaded.bytes_per_row + _BYTES_A_ROW_COSTS_ANYWAY)
    model_bytes += n_bytes * loaded.bytes_per_character
    if model_bytes <= _INLINE_MODEL_BYTES and n_bytes <= _INLINE_BODY_BYTES:
        return work(*args)
    return await asyncio.get_running_loop().run_in_executor(_THREADS, work, *args)
