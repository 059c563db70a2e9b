"""Waiting out a database outage in a solver process. The job does not lose an attempt by it."""

import time
from collections.abc import Callable
from typing import TypeVar

from service.storage.database import DatabaseUnavailableError
from svmd_core.budget import Budget

T = TypeVar("T")

_SECONDS_BETWEEN_TRIES = 0.5


def outlast_outages(work: Callable[[], T], budget: Budget) -> T:
    """Repeat `work` until it gets through. A commit whose reply was lost is repeated too."""
    while True:
        try:
            return work()
        except DatabaseUnavailableError:
            budget.report(0.0, "Waiting for the database")
            time.sleep(_SECONDS_BETWEEN_TRIES)
