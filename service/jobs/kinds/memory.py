"""Refusing a fit that would pass a solver process's memory limit."""

from service.errors import ServiceCode
from service.settings import Settings
from svmd_core.errors import ProblemError
from svmd_core.limits import MIB
from svmd_core.versions.memory import find_shortfall
from svmd_core.versions.training import CheckedRequest

PROCESS_BYTES = 192 * MIB
"""Less than a solver process takes when it is idle."""


def require_memory(checked: CheckedRequest, settings: Settings, *, fits_all_rows: bool) -> None:
    limit = settings.job_max_memory_bytes
    shortfall = find_shortfall(checked, limit - PROCESS_BYTES, fits_all_rows=fits_all_rows)
    if shortfall is None:
        return
    remedy = "train on fewer rows or columns"
    if shortfall.needed_with_cells is not None:
        with_cells = PROCESS_BYTES + shortfall.needed_with_cells
        if with_cells <= limit:
            remedy = f'set `learner.cells` to "auto", which needs {with_cells // MIB} MiB or more'
        else:
            remedy = f"even with `learner.cells` it needs {with_cells // MIB} MiB, so {remedy}"
    raise ProblemError(
        ServiceCode.OUT_OF_MEMORY,
        f"The job needs at least {(PROCESS_BYTES + shortfall.needed) // MIB} MiB of memory and the "
        f"limit is {limit} bytes ({limit // MIB} MiB); {remedy}, or raise "
        "SVMD_JOB_MAX_MEMORY_BYTES.",
    )
