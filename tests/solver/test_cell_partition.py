"""Which rows a cell borrows, and how its size is chosen."""

import numpy as np
import pytest

import solver
from solver.cells.partition import Partition, Rows
from solver.cells.sizing import choose_sizes
from solver.cells.sweep import sweep_cells
from solver.cells.tree import grow_regions


def rows_of(x, y):
    return Rows(x, y.astype(float), np.ones(len(y)), int(y.max()) + 1)


def squared_distances(tree, x, cell):
    """By the formula: the sum over the hyperplanes that part a row from the cell."""
    along, total, child = x @ tree.normals.T - tree.offsets, np.zeros(len(x)), ~cell
    while child != 0:
        [[node, side]] = np.argwhere(tree.children == child)
        total += np.where((along[:, node] > 0) == side, 0, along[:, node] ** 2)
        child = node
    return total


def test_a_cells_neighbours_are_the_nearest_rows_outside_it():
    x = np.random.default_rng(0).normal(size=(1000, 3))
    tree, cells = grow_regions(x, 100, len(x))
    for cell, region in enumerate(cells):
        near, distances = region.neighbours(), squared_distances(tree, x, cell)
        assert sorted([*near, *region.own]) == list(range(1000))
        np.testing.assert_allclose(distances[near], np.sort(distances)[len(region.own) :])


def test_overlap_brings_the_decisions_near_the_exact_ones():
    rng = np.random.default_rng(0)
    x, new = rng.uniform(0, 6, (3000, 2)), rng.uniform(0, 6, (1000, 2))
    y = np.sin(3 * x).prod(axis=1) + rng.normal(size=3000) / 4 > 0
    learners = [solver.CSVC(kernel=solver.Gaussian(4.0))]
    [exact] = solver.sweep(learners, x, y, held_out=new)
    overlapping = Partition.of(rows_of(x, y), 300, 0)
    apart = Partition(**vars(overlapping) | {"borrowed": [each[:0] for each in overlapping.own]})
    errors = [
        np.square(sweep_cells(learners, each, new)[0].decision - exact.decision).mean()
        for each in (overlapping, apart)
    ]
    assert errors[0] < errors[1] / 2


def test_leaving_one_out_refits_the_rows_cell():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(60, 2)), rng.integers(2, size=60)
    learner = solver.CSVC(kernel=solver.Gaussian(1.0), tol=1e-9)
    partition = Partition.of(rows_of(x, y), 40, 0)
    [trial] = sweep_cells([learner], partition, None)
    for own, borrowed in zip(partition.own, partition.borrowed, strict=True):
        rest = np.append(own[1:], borrowed)
        [refit] = solver.sweep([learner], x[rest], y[rest], held_out=x[own[:1]])
        assert trial.decision[own[0]] == pytest.approx(refit.decision[0], abs=1e-6)


def test_the_size_suits_the_data():
    rng, sizes = np.random.default_rng(0), (100, 400, 1600)
    smooth = rng.normal(size=(6000, 80))
    noisy = smooth.sum(axis=1) + rng.normal(size=6000) > 0
    learners = [solver.CSVC(kernel=kernel) for kernel in (solver.Gaussian(0.005), solver.Linear())]
    assert choose_sizes(learners, rows_of(smooth, noisy), sizes=sizes) == [1600, 6000]

    flat = rng.uniform(0, 6, (6000, 2))
    squares = np.floor(flat).sum(axis=1) % 2
    learner = solver.CSVC(kernel=solver.Gaussian(0.3))  # Too wide for many squares at once.
    assert choose_sizes([learner], rows_of(flat, squares), sizes=sizes) == [100]
    assert choose_sizes([learner], rows_of(flat[:1600], squares[:1600]), sizes=sizes) == [1600]
