"""Outlines of the regions into which a rule divides the plane.

The rule is asked on a grid, and again by bisection along each edge whose ends differ, so that an
outline is far finer than the grid. Marching squares then joins the crossings.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from solver.arrays import Bools, Floats, Ints

Rule: TypeAlias = Callable[[Floats], Ints]
"""Gives each point (x, y) a region's number, or a negative one for none."""
_Node: TypeAlias = tuple[int, int]
_Edge: TypeAlias = tuple[_Node, _Node]

_BISECTIONS = 6


def outlines(rule: Rule, xs: Floats, ys: Floats) -> dict[int, str]:
    """An SVG path for each region. Those that reach the grid's rim are closed along it."""
    nodes = np.stack(np.meshgrid(xs, ys, indexing="ij"), axis=-1)
    regions = rule(nodes.reshape(-1, 2)).reshape(len(xs), len(ys))
    regions[[0, -1], :] = regions[:, [0, -1]] = -1
    crossings = _crossings(rule, nodes, regions)
    return {
        region: "".join(
            f"M{' '.join(crossings[edge] for edge in loop)}Z" for loop in _loops(regions == region)
        )
        for region in np.unique(regions[regions >= 0]).tolist()
    }


def _crossings(rule: Rule, nodes: Floats, regions: Ints) -> dict[_Edge, str]:
    """Where the region changes, on each edge on which it does."""
    across = np.argwhere(regions[:-1] != regions[1:])
    down = np.argwhere(regions[:, :-1] != regions[:, 1:])
    starts = np.vstack([across, down])
    ends = np.vstack([across + np.array([1, 0]), down + np.array([0, 1])])
    near, far, first = nodes[*starts.T], nodes[*ends.T], regions[*starts.T]
    for _ in range(_BISECTIONS if len(starts) else 0):
        middle = (near + far) / 2
        same = (rule(middle) == first)[:, None]
        near, far = np.where(same, middle, near), np.where(same, far, middle)
    edges = zip(starts.tolist(), ends.tolist(), ((near + far) / 2).tolist(), strict=True)
    return {((i, j), (k, m)): f"{x:.1f},{y:.1f}" for (i, j), (k, m), (x, y) in edges}


def _loops(inside: Bools) -> list[list[_Edge]]:
    """The edges that each closed outline crosses, in order."""
    n_inside = inside[:-1, :-1].astype(int) + inside[1:, :-1] + inside[1:, 1:] + inside[:-1, 1:]
    following: dict[_Edge, _Edge] = {}
    for i, j in np.argwhere(n_inside % 4 > 0).tolist():
        corners = [(i, j), (i + 1, j), (i + 1, j + 1), (i, j + 1)]
        sides = zip(corners, corners[1:] + corners[:1], strict=True)
        crossed = [(a, b) for a, b in sides if inside[a] != inside[b]]
        # Going round the cell, the outline runs from each side that enters to the next crossed.
        for (a, b), (c, d) in zip(crossed, crossed[1:] + crossed[:1], strict=True):
            if inside[b]:
                following[min(a, b), max(a, b)] = min(c, d), max(c, d)
    loops = []
    while following:
        edge, loop = next(iter(following)), []
        while edge in following:
            loop.append(edge)
            edge = following.pop(edge)
        loops.append(loop)
    return loops
