"""Generated messages, whose words tell their topic."""

import numpy as np

from svmd_core.tables.cells import text_column_of_list
from svmd_core.tables.table import Column, Table

TOPICS = {
    "billing": ["invoice", "refund", "charged", "receipt"],
    "delivery": ["parcel", "courier", "arrived", "tracking"],
    "login": ["password", "locked", "account", "reset"],
}
FILLERS = ["I", "my", "the", "Please", "help!", "it's", "again,", "café", "No.", "a", "2", "x_y"]


def messages(n_rows=90, seed=0):
    rng = np.random.default_rng(seed)
    topics = [list(TOPICS)[row % 3] for row in range(n_rows)]
    words = (
        [*rng.choice(TOPICS[topic], 2), *rng.choice(FILLERS, 5), f"ref{rng.integers(300)}"]
        for topic in topics
    )
    return [" ".join(rng.permutation(each)) for each in words], topics


def table_with(**cells):
    columns = tuple(
        Column(name, "number", values)
        if isinstance(values, np.ndarray)
        else text_column_of_list(name, values)
        for name, values in cells.items()
    )
    return Table(len(columns[0].values), columns)
