"""A model of cells, and its decision values. A row is answered by its own cell alone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np

from solver.arrays import Floats, Ints, Matrix
from solver.cells.tree import Tree
from solver.errors import KernelOverflowError
from solver.inputs import checked_matrix
from solver.model import Calibration, Machine, Model, Scheme
from solver.prediction import Predictor, Rule


@dataclass(frozen=True, eq=False)
class Cells:
    """How the machines of a `Model`, which come cell after cell, divide the rows among them."""

    tree: Tree
    n_rows: Ints
    """Each cell's own training rows."""
    absence: Floats
    """The log-odds against each class that a cell lacks; 0 for the others: (cells, classes)."""
    calibrated: bool

    def classes(self, cell: int) -> list[int]:
        return np.flatnonzero(self.absence[cell] == 0).tolist()

    def sides(self, cell: int, scheme: Scheme) -> list[tuple[int | None, int | None]]:
        """The negative and the positive class of each of the cell's machines."""
        if scheme in ("regression", "one_class"):
            return [(None, None)]
        classes = self.classes(cell)
        if scheme == "ovr" and len(classes) > 2:
            return [(None, code) for code in classes]
        return list(combinations(classes, 2))

    def machine_ranges(self, scheme: Scheme) -> list[range]:
        counts = [len(self.sides(cell, scheme)) for cell in range(self.tree.n_cells)]
        return [range(*ends) for ends in pairwise(np.cumsum([0, *counts]).tolist())]


def n_outputs(scheme: Scheme, n_classes: int) -> int:
    """The machines of a model without cells."""
    return n_classes if scheme == "ovr" else max(1, n_classes * (n_classes - 1) // 2)


def by_cell(cells: Ints) -> Iterator[tuple[int, Ints]]:
    """Each cell that occurs, and where."""
    order = np.argsort(cells, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(cells[order])) + 1) if len(cells) else ():
        yield int(cells[rows[0]]), rows


class CellPredictor(Rule):
    """Gives the decision values that a model without cells has: one per pair of classes, or class.

    Where a cell lacks a class, its `absence` stands in for the machine. With probabilities, each
    value is the log-odds slope·f + intercept, since the cells' sigmoids differ.
    """

    def __init__(self, model: Model, cells: Cells) -> None:
        self._width = n_outputs(model.scheme, model.n_classes)
        sigmoids = [Calibration(1.0, 0.0)] * (self._width * cells.calibrated)
        super().__init__(model.scheme, model.n_classes, model.class_weight, sigmoids)
        self._model, self._cells = model, cells
        self._own = [
            _Cell(model, model.machines[span.start : span.stop], absence)
            for span, absence in zip(cells.machine_ranges(model.scheme), cells.absence, strict=True)
        ]

    @property
    def nbytes(self) -> int:
        """What the predictor holds beside the model's own arrays, once every cell is in use."""
        return sum(cell.nbytes for cell in self._own)

    def decision(self, x: Matrix) -> Floats:
        x = checked_matrix(x, self._model.support_vectors.shape[1])
        cells = self._cells.tree.route(x)
        if len(cells) == 1:
            return self._own[int(cells[0])].decision(x)
        out = np.empty((len(cells), self._width))
        for cell, rows in by_cell(cells):
            try:
                out[rows] = self._own[cell].decision(x[rows])
            except KernelOverflowError as error:
                row = int(rows[error.row or 0])
                raise KernelOverflowError(f"The kernel overflows on row {row}.", row) from error
        return out


@dataclass(frozen=True, eq=False)
class _Cell:
    whole: Model
    machines: tuple[Machine, ...]
    absence: Floats

    @cached_property
    def _predictor(self) -> Predictor:
        # Sorting is several times quicker than the hashing that plain `unique` does.
        listed = np.concatenate([machine.support for machine in self.machines])
        used, _ = np.unique(listed, return_counts=True)
        machines = tuple(
            _as_log_odds(replace(machine, support=np.searchsorted(used, machine.support)))
            for machine in self.machines
        )
        vectors = self.whole.support_vectors[used]
        return Predictor(
            replace(self.whole, support_vectors=vectors, support_rows=used, machines=machines)
        )

    @property
    def nbytes(self) -> int:
        if not self.machines:
            return 0
        vectors = self._predictor.model.support_vectors
        copied = 0 if isinstance(vectors, np.ndarray) else 12 * vectors.nnz
        return self._predictor.nbytes + copied

    def decision(self, x: Matrix) -> Floats:
        f = self._predictor.decision(x) if self.machines else np.empty((x.shape[0], 0))
        if self.machines and not self.absence.any():
            return f
        has, absence = self.absence == 0, self.absence
        if self.whole.scheme == "ovo":
            earlier, later = np.triu_indices(len(absence), 1)
            out = np.tile(absence[earlier] - absence[later], (len(f), 1))
            out[:, has[earlier] & has[later]] = f
            return out
        out = np.empty((len(f), len(absence)))
        if not self.machines:
            out[:, has] = absence[~has].min()
        else:
            out[:, has] = np.hstack((-f, f)) if len(self.machines) == 1 else f
        # The classes that the cell has may all be far below 0, and one of them must still win.
        out[:, ~has] = np.minimum(0, out[:, has].max(axis=1, keepdims=True)) - absence[~has]
        return out


def _as_log_odds(machine: Machine) -> Machine:
    if (sigmoid := machine.calibration) is None:
        return machine
    b = sigmoid.slope * machine.b + sigmoid.intercept
    return replace(machine, alphas=sigmoid.slope * machine.alphas, b=b, calibration=None)
