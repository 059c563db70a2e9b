import numpy as np
import pytest
from scipy.sparse import csr_array

from solver.cells.tree import grow


def rows(kind):
    rng = np.random.default_rng(0)
    match kind:
        case "normal":
            return rng.normal(size=(3000, 5))
        case "binary":
            return (rng.random((3000, 40)) < 0.15).astype(float)
        case "wide":
            return rng.random((600, 6000)) * (rng.random((600, 6000)) < 0.01)
        case "heavy tails":
            return rng.standard_cauchy((3000, 3)) ** 3
        case "huge":
            return rng.normal(size=(3000, 2)) * 1e200


def cell_by_formula(tree, row):
    normals, node = tree.normals.toarray(), 0
    while node >= 0:
        node = tree.children[node, int(normals[node] @ row > tree.offsets[node])]
    return ~node


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("kind", ["normal", "binary", "wide", "heavy tails", "huge"])
def test_cells_partition_the_rows_as_the_tree_routes_them(kind, form):
    x = rows(kind)
    tree, cells = grow(form(x), 200, seed=1)

    assert len(cells) == tree.n_cells
    assert all(200 // 16 <= len(cell) <= 200 for cell in cells)
    assert np.array_equal(np.sort(np.concatenate(cells)), np.arange(len(x)))
    routed = tree.route(x)
    assert np.array_equal(routed, tree.route(csr_array(x)))
    assert all((routed[cell] == number).all() for number, cell in enumerate(cells))
    assert [cell_by_formula(tree, row) for row in x[:30]] == routed[:30].tolist()
    np.testing.assert_allclose(np.linalg.norm(tree.normals.toarray(), axis=1), 1)


def test_clusters_are_not_cut():
    rng = np.random.default_rng(0)
    cluster = rng.integers(4, size=1000)
    x = np.array([[0, 0], [0, 100], [1000, 0], [1000, 100]])[cluster] + rng.normal(size=(1000, 2))
    _, cells = grow(x, 300)
    assert sorted(np.unique(cluster[cell]).tolist() for cell in cells) == [[0], [1], [2], [3]]


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_only_equal_rows_overfill_a_cell(form):
    x = np.zeros((20_000, 2))
    tree, _ = grow(form(x), 100)
    assert tree.n_cells == 1
    assert tree.route(form(x[:2] + 1)).tolist() == [0, 0]

    x[12_345] = 1
    assert sorted(map(len, grow(form(x), 100)[1])) == [1, 19_999]
