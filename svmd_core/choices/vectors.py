"""Vectors: embeddings are compared by their direction, and measurements number by number."""

from collections.abc import Sequence

import numpy as np

from solver.arrays import Floats
from svmd_core.choices.draft import ENCODE, Draft, choice
from svmd_core.learners.options import Params
from svmd_core.tables.table import Column

_SAMPLE_ROWS = 1000
_EMBEDDING_WIDTH = 32
_ROUNDING = 0.02


def choose_vectors(draft: Draft, columns: Sequence[Column]) -> Draft:
    unit: Params = {"type": "vector", "normalize": True}
    for column in (each for each in columns if each.type == "vector"):
        field, rows = ENCODE + column.name, np.flatnonzero(~column.missing)
        x = column.take(rows[:: len(rows) // _SAMPLE_ROWS + 1]).matrix()
        with np.errstate(over="ignore"):
            is_unit = have_unit_length(np.sqrt(np.square(x).sum(axis=1)))
        if is_unit and x.shape[1] > 1:
            reason = "The vectors have length 1 already, so their numbers are not scaled again."
            draft = draft.choosing(choice(field, unit, reason))
            continue
        reason = "The vectors' lengths differ, so each number is scaled like a column."
        draft = draft.choosing(choice(field, "vector", reason))
        if x.shape[1] >= _EMBEDDING_WIDTH:
            reason = "The vectors' directions do better than their scaled numbers"
            draft = draft.or_else({"encode": {column.name: unit}}, choice(field, unit, reason))
    return draft


def have_unit_length(lengths: Floats) -> bool:
    """Empty rows do not count."""
    lengths = lengths[lengths > 0]
    return len(lengths) > 0 and bool(np.mean(np.abs(lengths - 1) < _ROUNDING) > 0.95)
