"""Compiling ahead of the first request."""

from pathlib import Path
from typing import Any

import numpy as np

from solver.arrays import Floats, csr_array
from solver.cells.tree import grow
from solver.kernels import Gaussian, Linear
from solver.learners import CSVC
from solver.multiclass import vote
from solver.networks.learner import Network
from solver.networks.training import fit_network
from solver.prediction import Predictor
from solver.shapley.changes import Changes
from solver.shapley.gaussian import GaussianProducts
from solver.sweep import sweep
from solver.threads import Team
from solver.tiles.cached import CachedTiles
from solver.tiles.direct import DirectTiles
from solver.tiles.formulas import formula_of
from solver.tiles.gram import stored_block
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
    # Rows like those of text, for coordinate ascent and for a sparse w.
    text = csr_array(np.eye(128, 1024))
    Predictor(fit(CSVC(kernel=Linear()), text, np.arange(128) % 2, threads=1).model).decision(text)
    _warm_large_paths(wide)
    for x in (narrow, wide, wide * (wide < 0.1)):
        # float32 cannot reach the second tolerance, so the float64 loops are compiled too.
        for learner in (CSVC(kernel=Linear()), CSVC(kernel=Gaussian(0.1), tol=1e-12)):
            predictor = Predictor(fit(learner, x, y, threads=1).model)
            predictor.decision(x[:1])
            decision = predictor.decision(x)
    grow(narrow, 4)[0].route(narrow)
    GaussianProducts(predictor.model).values(Changes.between(x, x[0], np.arange(x.shape[1])))
    predictor.predict(decision)


def _warm_large_paths(wide: Floats) -> None:
    """The loops that only thousands of rows, or only some data, reach."""
    line = np.arange(4096, dtype=np.float64)
    fit(CSVC(kernel=Gaussian(1.0)), line[:, None], line % 2, max_steps=1, threads=1)
    direct = DirectTiles(formula_of(Gaussian(1.0)), rows_of(wide, sparse=False), Team())
    cached, rows = CachedTiles(direct), np.arange(len(wide))
    for precision in (np.float32, np.float64):
        cached.product(rows, rows, np.ones(len(rows)), precision)
        cached.block(rows, precision)
        stored_block(direct.formula, direct.block(rows, np.float64), rows, precision)


def is_compiled() -> bool:
    """Whether `warm_up` will be quick, judged by the last loop it compiles being in the cache."""
    last: Any = vote
    source_time = Path(last.__code__.co_filename).stat().st_mtime
    indexes = Path(last.stats.cache_path).glob("multiclass.vote-*.nbi")
    return any(index.stat().st_mtime >= source_time for index in indexes)
