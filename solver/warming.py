"""Compiling ahead of the first request."""

import numpy as np

from solver.arrays import Floats, csr_array
from solver.cells.tree import Tree, grow
from solver.code_cache import mark_compiled
from solver.kernels import Gaussian, Linear
from solver.learners import CSVC
from solver.model import Machine, Model
from solver.networks.learner import Network
from solver.networks.training import fit_network
from solver.prediction import Predictor
from solver.shapley.changes import Changes
from solver.shapley.gaussian import GaussianProducts
from solver.sweep import sweep
from solver.threads import Team
from solver.tiles.cached import CachedTiles
from solver.tiles.centring import thinned
from solver.tiles.direct import DirectTiles
from solver.tiles.formulas import formula_of
from solver.tiles.gram import stored_block
from solver.tiles.regions import partition
from solver.tiles.rows import rows_of
from solver.training import fit


def warm_up() -> None:
    """Compile every loop in every signature it is called with, or load it from Numba's cache."""
    rng = np.random.default_rng(0)
    y = np.arange(8) % 2
    narrow, wide = rng.random((8, 2)), rng.random((8, 100))
    # SMO converges slowly on this problem, so the Newton steps are compiled too.
    fit(CSVC(kernel=Linear(), C=1e10), np.arange(8.0)[:, None], y, threads=1)
    sweep([CSVC(kernel=Linear())], narrow, y, held_out=narrow[:0], threads=1)
    fit_network(Network(task="classification", fit="delta_rule", epochs=1), narrow, y, threads=1)
    # Rows like those of text, for coordinate ascent.
    text = csr_array(np.eye(128, 1024))
    fit(CSVC(kernel=Linear()), text, np.arange(128) % 2, threads=1)
    _warm_large_paths(wide)
    for x in (narrow, wide, wide * (wide < 0.1)):
        # float32 cannot reach the second tolerance, so the float64 loops are compiled too.
        for learner in (CSVC(kernel=Linear()), CSVC(kernel=Gaussian(0.1), tol=1e-12)):
            fit(learner, x, y, threads=1)
    thinned(rows_of(np.ones((2, 2)), sparse=True))
    grow(narrow, 4)
    warm_up_prediction()
    mark_compiled()


def warm_up_prediction() -> None:
    """As `warm_up`, but only the loops that answer and explain, for a process that never trains."""
    rng, rows = np.random.default_rng(0), np.arange(8)
    machine = Machine(1, 0, rows, np.ones(8), np.where(rows % 2, 1, -1), 0.0)
    dense = rng.random((8, 100))
    sparse = dense * (dense < 0.1)
    for x in (dense, sparse, csr_array(sparse)):
        for kernel in (Linear(), Gaussian(0.1)):
            model = Model(kernel, "ovo", 2, x, rows, (machine,))
            predictor = Predictor(model)
            predictor.decision(x[:1])
            predictor.predict(predictor.decision(x))
    GaussianProducts(model).values(Changes.between(dense, dense[0], np.arange(dense.shape[1])))
    Tree(csr_array(np.eye(1, 100)), np.zeros(1), np.array([[~0, ~1]])).route(dense)
    regions = partition(rows_of(dense, sparse=False))
    regions.gaps(regions)


def _warm_large_paths(wide: Floats) -> None:
    """The loops that only thousands of rows, or only some data, reach."""
    line = np.arange(4096, dtype=np.float64)
    fit(CSVC(kernel=Gaussian(1.0)), line[:, None], line % 2, max_steps=1, threads=1)
    direct = DirectTiles(formula_of(Gaussian(1.0)), rows_of(wide, sparse=False), Team())
    cached, rows = CachedTiles(direct), np.arange(len(wide))
    direct.own_product(rows, np.ones(len(rows)))
    for precision in (np.float32, np.float64):
        cached.product(rows, rows, np.ones(len(rows)), precision)
        cached.block(rows, precision)
        stored_block(direct.formula, direct.block(rows, np.float64), rows, precision)
