"""BLAS and LAPACK on one thread.

The thread pools of these libraries ignore the caller's thread budget, spin while other jobs need
the CPU, and make sums depend on the number of threads.
"""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


def serial_blas() -> AbstractContextManager[object]:
    limit: AbstractContextManager[object] = _controller().limit(limits=1, user_api="blas")
    return limit
