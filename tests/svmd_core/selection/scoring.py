"""Tables from columns, and cross-validations of them with no server."""

import numpy as np
import polars as pl

from svmd_core.budget import Budget
from svmd_core.selection.request import TrainingRequest
from svmd_core.versions.training import check_request, validate
from tests.svmd_core.tables import LIMITS, table_of


def table(x=None, **columns):
    features = {} if x is None else {f"x{at}": each for at, each in enumerate(np.transpose(x))}
    return table_of(pl.DataFrame(features | columns).write_csv())


def checked(rows, **request):
    return check_request(TrainingRequest.model_validate({"target": "y"} | request), rows, LIMITS)


def validated(rows, cv=None, **request):
    """The result, the warnings' messages by code, and the out-of-fold predictions."""
    result, warnings, held_out = validate(checked(rows, cv=cv or {}, **request), Budget())
    return result, by_code(warnings), list(held_out.items())


def by_code(warnings):
    return {warning.code: warning.message for warning in warnings}


def overlapping(n_rows=200, shares=(0.5, 0.5), apart=1.5, seed=0):
    """Gaussian classes in two columns, and their codes."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(
        np.repeat(range(len(shares)), np.round(np.multiply(shares, n_rows)).astype(int))
    )
    return rng.normal(size=(len(y), 2)) + apart * y[:, np.newaxis], y
