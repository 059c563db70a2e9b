"""Encoded folds, kept while a search comes back to the same sample batch after batch."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from solver.arrays import Matrix
from svmd_core.pipeline.fitting import EncodedExamples

_MOST_CELLS = 2**24


class EncodedFold(NamedTuple):
    train: EncodedExamples
    held_out: Matrix | None

    @property
    def n_cells(self) -> int:
        matrices = (each for each in (self.train.data.x, self.held_out) if each is not None)
        return sum(each.size if isinstance(each, np.ndarray) else 2 * each.nnz for each in matrices)


class FoldCache:
    """The least recently used go first."""

    def __init__(self) -> None:
        self._folds: OrderedDict[Hashable, EncodedFold] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, encode: Callable[[], EncodedFold]) -> EncodedFold:
        with self._lock:
            found = self._folds[key] = self._folds.pop(key) if key in self._folds else encode()
            while sum(each.n_cells for each in self._folds.values()) > _MOST_CELLS:
                self._folds.popitem(last=False)
        return found

    def clear(self) -> None:
        self._folds.clear()
