"""Small tables, and models trained on them with no server."""

import io
import json
from datetime import UTC, datetime

import numpy as np

from svmd_core.budget import Budget
from svmd_core.limits import Limits
from svmd_core.readers.options import FileOptions
from svmd_core.readers.reading import read_file
from svmd_core.selection.request import TrainingRequest
from svmd_core.tables.storage_format import dump_table
from svmd_core.tables.stored_table import StoredTable
from svmd_core.versions.description import Version
from svmd_core.versions.training import check_request, train

LIMITS = Limits()


def table_of(text):
    return read_file(io.BytesIO(text.encode()), FileOptions(), LIMITS).table


def table_at(path):
    with path.open("rb") as file:
        return read_file(file, FileOptions(), LIMITS).table


def split(table, seed):
    """Three quarters of the rows at random, and the rest."""
    order = np.random.default_rng(seed).permutation(table.n_rows)
    return [table.take(np.sort(rows)) for rows in np.split(order, [3 * table.n_rows // 4])]


def mixed_table(n_rows=60, seed=0):
    """A column of each type, with gaps, and the targets `y` (three classes) and `amount`."""
    rng = np.random.default_rng(seed)
    lines = ["size,tree,ripe,picked,weight,y,amount"]
    for size, noise in rng.normal(size=(n_rows, 2)):
        cells = [
            f"{size:.4f}",
            rng.choice(["ash", "elm", "oak"]),
            rng.choice(["true", "false"]),
            f"2025-03-{rng.integers(1, 29):02}",
            f"{100 + 10 * noise:.3f}",
        ]
        cells = ["" if rng.random() < 0.1 else cell for cell in cells]
        label = "abc"[np.digitize(size, [-0.4, 0.4])]
        lines.append(",".join([*cells, label, f"{3 * size + noise:.4f}"]))
    return table_of("\n".join(lines))


def sparse_table(n_rows=60, seed=0):
    rng = np.random.default_rng(seed)
    rows = (np.sort(rng.choice([1, 2, 5, 9, 700], 3, replace=False)) for _ in range(n_rows))
    pairs = (" ".join(f"{index}:{rng.normal():.3f}" for index in row) for row in rows)
    return table_of("\n".join(f"{number % 2} {row}" for number, row in enumerate(pairs)))


def table_of_columns(**columns):
    lists = (np.asarray(c).tolist() if isinstance(c, np.ndarray) else c for c in columns.values())
    return table_of(json.dumps({"columns": list(columns), "rows": list(zip(*lists, strict=True))}))


def vector_table(n_rows=60, seed=0):
    """`point` has gaps, and `kernel` holds a Gaussian kernel's matrix."""
    x = np.random.default_rng(seed).normal(size=(n_rows, 3))
    points = [None if row % 9 == 4 else point for row, point in enumerate(x.tolist())]
    return table_of_columns(point=points, kernel=np.exp(-np.square(x[:, None] - x).sum(axis=2)))


def trained(table, **request):
    return train(check_request(TrainingRequest.model_validate(request), table, LIMITS), Budget())


def numbered(new):
    return Version(model="m", version=1, created_at=datetime.now(UTC), **dict(new.content))


def stored(table):
    return StoredTable.of_chunks(dump_table(table))
