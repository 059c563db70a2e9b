"""A model of cells as a graph, which follows the solver's `CellPredictor`."""

from dataclasses import replace

import numpy as np

import solver
from solver.arrays import Floats
from solver.cells.prediction import Cells
from svmd_core.graph import Tensor
from svmd_core.learners.graph_rules import log_odds
from svmd_core.learners.kernels import machines_in_graph


def cells_in_graph(model: solver.Model, cells: Cells, x: Tensor) -> Tensor:
    """The rows' numbers go down the tree, so that a row meets only its own cell's vectors."""
    graph, tree = x.graph, cells.tree
    n_rows = x.op("Shape").take(np.array(0), axis=0)
    reaching = {0: graph.op("Range", np.array(0), n_rows, np.array(1))}
    for node, children in enumerate(tree.children.tolist()):
        rows, entries = reaching.pop(node), slice(*tree.normals.indptr[node : node + 2])
        used = x.take(rows, axis=0).take(tree.normals.indices[entries].astype(np.int64))
        # Summed in order, as the solver does: a row of categories can lie right on the plane.
        along = (used * tree.normals.data[entries]).op("CumSum", np.array(1)).take([-1])
        right = (along > float(tree.offsets[node])).op("Squeeze", [1])
        for child, goes in zip(children, (right.op("Not"), right), strict=True):
            reaching[child] = rows.op("Compress", goes, axis=0)
    by_cell = [reaching[~cell] for cell in range(tree.n_cells)]
    decisions = [
        _cell(model, span, absence, x.take(rows, axis=0))
        for span, absence, rows in zip(
            cells.machine_ranges(model.scheme), cells.absence, by_cell, strict=True
        )
    ]
    values, places = graph.join(decisions, axis=0), graph.join(by_cell, axis=0)
    return values.op("ScatterND", places.op("Unsqueeze", [1]), values)


def _cell(model: solver.Model, span: range, absence: Floats, x: Tensor) -> Tensor:
    machines = model.machines[span.start : span.stop]
    if not machines:
        return _with_absent_classes(x.take([0]) * 0, 0, model.scheme, absence)
    f = machines_in_graph(replace(model, machines=machines), x)
    if machines[0].calibration:
        f = log_odds(machines, f)
    return _with_absent_classes(f, len(machines), model.scheme, absence) if absence.any() else f


def _with_absent_classes(
    f: Tensor, n_machines: int, scheme: solver.Scheme, absence: Floats
) -> Tensor:
    has = absence == 0
    if scheme == "ovo":
        earlier, later = np.triu_indices(len(absence), 1)
        trained = has[earlier] & has[later]
        own = f.take((np.cumsum(trained) - 1).clip(0))
        return f.graph.op("Where", trained, own, absence[earlier] - absence[later])
    if n_machines < 2:
        f = f * np.array([-1.0, 1.0]) if n_machines else f + float(absence[~has].min())
    own = f.take((np.cumsum(has) - 1).clip(0))
    return f.graph.op("Where", has, own, f.max().op("Min", 0) - absence)
