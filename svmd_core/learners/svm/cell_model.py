"""A fitted SVM with cells. Its machines come cell after cell, and a row is answered by its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic import Field

import solver
from solver.arrays import Floats
from solver.cells.prediction import CellPredictor, Cells, n_outputs
from solver.cells.tree import Tree
from svmd_core.archive import Archive, pack_matrix, unpack_sparse
from svmd_core.damage import are_floats, are_positions, require_intact
from svmd_core.errors import not_exportable
from svmd_core.graph import Tensor
from svmd_core.learners.analysis import Analysis, DescribedLearner, History
from svmd_core.learners.graph_rules import probabilities
from svmd_core.learners.kernels import describe_kernel
from svmd_core.learners.machine_checks import check_machines, check_vectors
from svmd_core.learners.model import LibsvmForm, no_distance
from svmd_core.learners.stored_machines import dump_machines, load_machines
from svmd_core.learners.svm.cell_graph import cells_in_graph
from svmd_core.learners.svm.model import SvmModel
from svmd_core.notices import Notice, WarningCode
from svmd_core.schemas import Label, Omitted, Reply


class TreeNode(Reply):
    """A row goes to `children[1]` if Σ normal·row[columns] > offset, else to `children[0]`."""

    columns: list[int] = Field(description="Of the preprocessed row.")
    normal: list[float]
    offset: float
    children: list[int] = Field(description="A node's position; or below 0, the cell −1 − child.")


class Cell(Reply):
    n_rows: int = Field(description="The training rows that the tree leads here.")
    classes: Omitted[list[Label]] = Field(default=None, description="Those of these rows.")
    absence: Omitted[list[float]] = Field(
        default=None, description="Per class, the log-odds against it; 0 for the cell's own."
    )
    machines: list[int] = Field(description="Positions in `machines`. With one class it has none.")


@dataclass(frozen=True, eq=False)
class CellModel(SvmModel):
    """With a single cell it answers just as a model without cells does."""

    type = "svm_cells"

    cells: Cells

    @property
    def n_cells(self) -> int:
        return self.cells.tree.n_cells

    @property
    def n_outputs(self) -> int:
        return n_outputs(self.expansion.scheme, self.expansion.n_classes)

    def machine_cell(self, index: int) -> int:
        return self._machine_cells[index]

    @cached_property
    def _machine_cells(self) -> list[int]:
        spans = self.cells.machine_ranges(self.expansion.scheme)
        return [cell for cell, span in enumerate(spans) for _ in span]

    @property
    def has_margin(self) -> bool:
        return self.n_cells == 1

    @property
    def is_linear(self) -> bool:
        return self.n_cells == 1 and super().is_linear

    @property
    def is_sum_of_gaussians(self) -> bool:
        return self.n_cells == 1 and super().is_sum_of_gaussians

    @property
    def calibrated(self) -> bool:
        return self.cells.calibrated

    @cached_property
    def _predictor(self) -> solver.Predictor | CellPredictor:
        if self.n_cells == 1:
            return solver.Predictor(self.expansion)
        return CellPredictor(self.expansion, self.cells)

    def distance(self, decision: Floats) -> Floats:
        if self.n_cells > 1:
            raise no_distance("each of its cells has another w")
        return super().distance(decision)

    def starting_machines(self) -> Sequence[solver.Machine]:
        """A row that several cells use gets the coefficient that is largest among them."""
        by_sides: dict[tuple[int | None, int | None], list[solver.Machine]] = {}
        for machine in self.machines:
            by_sides.setdefault((machine.positive, machine.negative), []).append(machine)
        merged = []
        for sides, alike in by_sides.items():
            support, alphas, signs = (
                np.concatenate(column)
                for column in zip(*((m.support, m.alphas, m.signs) for m in alike), strict=True)
            )
            falling = np.argsort(-alphas, kind="stable")
            kept = falling[np.unique(support[falling], return_index=True)[1]]
            merged.append(solver.Machine(*sides, support[kept], alphas[kept], signs[kept], 0.0))
        return merged

    def flaws(self) -> list[Notice]:
        # Cells that have one class each need no support vectors, and are no constant.
        harmless = () if self.machines else (WarningCode.NO_SUPPORT_VECTORS,)
        return [flaw for flaw in super().flaws() if flaw.code not in harmless]

    def analyse(self, history: History) -> Analysis:
        found = super().analyse(history)
        if self.n_cells == 1:
            return found
        n_plain = self.n_cells - len(set(self._machine_cells))
        notes = [
            f"The version has {self.n_cells} cells. A machine's figures are about its cell's rows "
            "and those that it borrows from its neighbours, and there is no VC bound."
        ]
        if n_plain:
            notes.append(f"{n_plain} of the cells have one class, and so no machine.")
        return replace(found, notes=notes + found.notes)

    def own_parameters(self, classes: Sequence[Label], counts_unseen: bool) -> dict[str, Any]:
        cells, tree = self.cells, self.cells.tree
        starts, classifies = tree.normals.indptr, bool(self.expansion.n_classes)
        nodes = [
            TreeNode(
                columns=tree.normals.indices[starts[node] : starts[node + 1]].tolist(),
                normal=tree.normals.data[starts[node] : starts[node + 1]].tolist(),
                offset=offset,
                children=tree.children[node].tolist(),
            )
            for node, offset in enumerate(tree.offsets.tolist())
        ]
        described = [
            Cell(
                n_rows=int(cells.n_rows[cell]),
                classes=[classes[code] for code in cells.classes(cell)] if classifies else None,
                absence=cells.absence[cell].tolist() if classifies else None,
                machines=list(span),
            )
            for cell, span in enumerate(cells.machine_ranges(self.expansion.scheme))
        ]
        return super().own_parameters(classes, counts_unseen) | {"tree": nodes, "cells": described}

    def as_libsvm(self, learner: DescribedLearner) -> LibsvmForm:
        raise not_exportable("LIBSVM has no cells", "train without `learner.cells`")

    def decision_in_graph(self, x: Tensor) -> Tensor:
        if self.n_cells == 1:
            return super().decision_in_graph(x)
        return cells_in_graph(self.expansion, self.cells, x)

    def probability_in_graph(self, decision: Tensor) -> Tensor:
        if self.n_cells == 1:
            return super().probability_in_graph(decision)
        return probabilities(self.expansion, decision)

    def dump(self) -> Archive:
        state, cells = dump_machines(self.expansion, self.record), self.cells
        arrays = {
            **state.arrays,
            **pack_matrix("tree.normals", cells.tree.normals),
            "tree.offsets": cells.tree.offsets,
            "tree.children": cells.tree.children,
            "cells.n_rows": cells.n_rows,
            "cells.absence": cells.absence,
        }
        return Archive(state.manifest | {"calibrated": cells.calibrated}, arrays)

    @classmethod
    def load(cls, state: Archive) -> Self:
        arrays = state.arrays
        normals = unpack_sparse("tree.normals", arrays)
        tree = Tree(normals, arrays["tree.offsets"], arrays["tree.children"])
        calibrated = state.manifest["calibrated"]
        cells = Cells(tree, arrays["cells.n_rows"], arrays["cells.absence"], calibrated)
        return cls(*load_machines(state), cells)

    def check(self, learner: DescribedLearner, n_classes: int, width: int) -> None:
        require_intact(getattr(learner, "cells", None), "`learner`")
        kernel = describe_kernel(self.expansion.kernel)
        require_intact(getattr(learner, "kernel", None) == kernel, "kernel")
        require_intact(not kernel.is_precomputed, "kernel")
        assert learner.task is not None
        _check_tree(self.cells.tree, width)
        _check_cells(self.cells, n_classes)
        sides = (
            pair
            for cell in range(self.n_cells)
            for pair in self.cells.sides(cell, self.expansion.scheme)
        )
        check_machines(self.expansion, self.record, learner.task, n_classes, width, sides)
        calibrated = self.cells.calibrated
        require_intact(type(calibrated) is bool and (n_classes or not calibrated), "calibration")
        sigmoids = (machine.calibration is not None for machine in self.machines)
        require_intact(all(has == calibrated for has in sigmoids), "calibration")


def _check_tree(tree: Tree, width: int) -> None:
    n_nodes, children = tree.offsets.size, tree.children
    require_intact(are_floats(tree.offsets, n_nodes) and tree.normals.shape[0] == n_nodes, "tree")
    check_vectors(tree.normals, width, "tree")
    require_intact(np.diff(tree.normals.indptr).all() and tree.normals.has_canonical_format, "tree")
    require_intact(children.dtype == np.int64 and children.shape == (n_nodes, 2), "tree")
    # Every cell, and every node but the root, is the child of one earlier node.
    expected = [*range(-n_nodes - 1, 0), *range(1, n_nodes)] if n_nodes else []
    require_intact(np.array_equal(np.sort(children, axis=None), expected), "tree")
    require_intact(((children < 0) | (children > np.arange(n_nodes)[:, None])).all(), "tree")


def _check_cells(cells: Cells, n_classes: int) -> None:
    n_cells, absence = cells.tree.n_cells, cells.absence
    require_intact(are_positions(cells.n_rows, 2**53) and len(cells.n_rows) == n_cells, "cells")
    require_intact(absence.shape == (n_cells, n_classes), "cells")
    require_intact(are_floats(absence.ravel(), absence.size) and (absence >= 0).all(), "cells")
    has = absence == 0
    require_intact(not n_classes or (has.any(axis=1).all() and has.any(axis=0).all()), "cells")
