"""The estimate of a job's memory, held against what NumPy really allocates."""

import tracemalloc

import numpy as np
import pytest
from scipy.sparse import random_array

from service.jobs.kinds.memory import PROCESS_BYTES, require_memory
from service.settings import Settings
from svmd_core.budget import Budget
from svmd_core.errors import ProblemError
from svmd_core.selection.request import TrainingRequest
from svmd_core.tables import stored_rows
from svmd_core.tables.table import Column, SparseFeatures, Table
from svmd_core.versions.memory import find_shortfall
from svmd_core.versions.training import check_request, train, validate
from tests.svmd_core.tables import LIMITS, stored

N_ROWS = 12_000
RNG = np.random.default_rng(0)
NUMBERS = RNG.normal(size=(N_ROWS, 50)).round(2)


def labelled(*columns, sparse=None, n_rows=N_ROWS):
    return Table(n_rows, (Column("label", "number", np.arange(n_rows) % 2.0), *columns), sparse)


def numbers(x):
    columns = (Column(f"x{at}", "number", line) for at, line in enumerate(x.T))
    return labelled(*columns, n_rows=len(x))


def sparse():
    matrix = random_array((N_ROWS, 2000), density=0.02, format="csr", rng=0)
    return labelled(sparse=SparseFeatures(np.arange(1, 2001), matrix))


def vectors():
    return labelled(Column("v", "vector", np.arange(N_ROWS) * 1.0, vectors=NUMBERS))


def checked(table, **fields):
    request = TrainingRequest.model_validate({"target": "label", "time_limit": 0.01} | fields)
    return check_request(request, stored(table), LIMITS)


CASES = {
    "numbers": (lambda: numbers(NUMBERS), {}),
    "copies": (lambda: numbers(np.tile(NUMBERS[:100], (120, 1))), {}),
    "zeros": (lambda: numbers(1.0 * (NUMBERS > 1.5)), {"preprocess": {"scale": "none"}}),
    "distances": (lambda: numbers(NUMBERS[:3000].reshape(1500, 100)), {"time_limit": None}),
    "sparse": (sparse, {"learner": {"kernel": {"type": "linear"}}}),
    "vectors": (vectors, {}),
    "components": (lambda: numbers(NUMBERS), {"preprocess": {"pca": {"components": 2}}}),
    "cells": (lambda: numbers(NUMBERS), {"learner": {"cells": {"max_rows": 500}}}),
    "unscaled": (
        lambda: numbers(NUMBERS),
        {"preprocess": {"scale": "none"}, "learner": {"cells": {"max_rows": 500}}},
    ),
    "network": (lambda: numbers(NUMBERS), {"learner": {"type": "rbf_network", "n_centers": 2}}),
    "folds": (lambda: numbers(NUMBERS), {"cv": {"folds": 2}, "time_limit": 0.3}),
}


@pytest.mark.parametrize("name", CASES)
def test_what_fits_is_accepted_and_far_less_memory_is_not(name):
    make, fields = CASES[name]
    table, fits_all_rows = make(), "cv" not in fields
    request = checked(table, **fields)
    tracemalloc.start()
    try:
        (train if fits_all_rows else validate)(request, Budget(threads=lambda: 1))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert find_shortfall(checked(table, **fields), peak, fits_all_rows=fits_all_rows) is None
    assert find_shortfall(checked(table, **fields), peak // 8, fits_all_rows=fits_all_rows)


def refusal(request, room):
    with pytest.raises(ProblemError) as caught:
        settings = Settings(job_max_memory_bytes=PROCESS_BYTES + int(room))
        require_memory(request, settings, fits_all_rows=True)
    assert caught.value.code == "out_of_memory"
    return caught.value.detail


def test_the_refusal_says_whether_cells_would_help():
    request, size = checked(numbers(NUMBERS)), NUMBERS.nbytes
    assert 'set `learner.cells` to "auto"' in refusal(request, 2.5 * size)
    assert "even with `learner.cells` it needs" in refusal(request, size)
    network = checked(numbers(NUMBERS), learner={"type": "rbf_network"})
    assert "cells" not in refusal(network, size)


def test_copies_of_rows_take_less_room_than_distinct_ones():
    room = int(2.5 * NUMBERS.nbytes)
    assert find_shortfall(checked(numbers(NUMBERS)), room, fits_all_rows=True)
    assert not find_shortfall(checked(CASES["copies"][0]()), room, fits_all_rows=True)


@pytest.mark.parametrize(("scale", "n_copies"), [("none", 1), ("standard", 2)])
def test_a_fit_holds_the_rows_as_read_and_as_scaled_and_no_more(monkeypatch, scale, n_copies):
    monkeypatch.setattr(stored_rows, "_BYTES_WORTH_RELEASING", 0)
    x, held = RNG.normal(size=NUMBERS.shape), []
    request = checked(numbers(x), preprocess={"scale": scale}, learner={"cells": {"max_rows": 500}})

    def note(schedule, budget):
        held.append(tracemalloc.get_traced_memory()[0])
        raise InterruptedError

    tracemalloc.start()
    try:
        with pytest.raises(InterruptedError):
            train(request, Budget(exchange=note))
    finally:
        tracemalloc.stop()
    assert n_copies < held[0] / x.nbytes < n_copies + 0.5
