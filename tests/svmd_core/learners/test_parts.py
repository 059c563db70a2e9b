"""A part gives the same result in another process, which has only what was packed for it."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn.svm import SVC

from svmd_core.archive import Archive, unpack_matrix
from svmd_core.budget import Budget
from svmd_core.errors import ProblemError
from svmd_core.learners.svm import fitting
from svmd_core.learners.svm.parts import solve_packed
from tests.svmd_core.learners.test_cells import CELLS, NEW_ROWS, VARIANTS, data_for, learner_of


class Elsewhere:
    """An exchange that has every part solved from its packed form."""

    def __init__(self):
        self.keys, self.n_rows = [], []

    def __call__(self, schedule, budget):
        while schedule.waiting:
            part = schedule.parts[at := schedule.waiting.pop()]
            schedule.results[at] = solve_packed(packed := part.pack(), Budget())
            self.keys.append(part.key)
            self.n_rows.append(unpack_matrix("x", Archive.from_bytes(packed).arrays).shape[0])


def mostly_zeros(x):
    return np.hstack((x, np.zeros((len(x), 30)), -np.zeros((len(x), 1))))


@pytest.mark.parametrize(
    ("type_", "fields", "form"),
    [
        *((*each, np.asarray) for each in VARIANTS[2:]),
        *(("c_svc", {}, f) for f in (csr_array, mostly_zeros)),
    ],
)
def test_cells_are_the_same_wherever_they_are_solved(type_, fields, form):
    learner, elsewhere = learner_of(type_, cells=CELLS, **fields), Elsewhere()
    data = data_for(learner, 400, form=form)
    here, there = (learner.train(data, b).model for b in (Budget(), Budget(exchange=elsewhere)))
    assert here.dump().to_bytes() == there.dump().to_bytes()
    assert len(set(elsewhere.keys)) == len(elsewhere.keys) > 1 and max(elsewhere.n_rows) <= 240


def test_a_key_stands_for_the_work():
    def keys(learner, data):
        learner.train(data, Budget(exchange=(elsewhere := Elsewhere())))
        return set(elsewhere.keys)

    learner = learner_of("epsilon_svr", cells=CELLS)
    first = keys(learner, data := data_for(learner, 200))
    assert first == keys(learner, data)
    for other in (replace(data, x=2 * data.x), replace(data, weights=2 * data.weights)):
        assert not first & keys(learner, other)
    assert not first & keys(learner.with_params({"C": 2.0}), data)


def test_a_failure_elsewhere_is_the_fits_failure():
    learner = learner_of("hard_margin", cells=CELLS, kernel={"type": "linear"})
    data = data_for(learner, 300)
    with pytest.raises(ProblemError, match="not separable") as caught:
        learner.train(replace(data, y=np.arange(300) % 4), Budget(exchange=Elsewhere()))
    assert caught.value.code == "not_separable"


def test_large_pairs_of_classes_are_parts_too(monkeypatch):
    monkeypatch.setattr(fitting, "_LARGE_PAIR_ROWS", 100)
    learner, elsewhere = learner_of("c_svc", class_weight={"1": 3.0}, tol=1e-8), Elsewhere()
    data = data_for(learner, 400)
    fit = learner.train(data, Budget(exchange=elsewhere))
    assert len(elsewhere.keys) == 6 and max(elsewhere.n_rows) < 400
    fit.model.check(fit.learner, 4, 2)
    peer = SVC(gamma=1, class_weight={1: 3}, tol=1e-8, decision_function_shape="ovo")
    expected = -peer.fit(data.x, data.y, data.weights).decision_function(NEW_ROWS)
    assert_allclose(fit.model.decision(NEW_ROWS), expected, atol=1e-4)


def test_other_work_is_done_once_while_a_part_is_on_offer():
    on_offer, seen = [], []

    def exchange(schedule, budget):
        if not (on_offer or seen) and schedule.results:
            schedule.offered.add(at := schedule.waiting.pop())
            on_offer.append(at)
        elif on_offer and not schedule.waiting:
            schedule.offered.remove(at := on_offer.pop())
            schedule.results[at] = solve_packed(schedule.parts[at].pack(), Budget())

    learner = learner_of("c_svc", cells=CELLS)
    data = data_for(learner, 800)
    budget = Budget(
        threads=lambda: 1, exchange=exchange, meanwhile=lambda: seen.append(len(on_offer))
    )
    shared, alone = (learner.train(data, each).model for each in (budget, Budget()))
    assert seen == [1] and shared.dump().to_bytes() == alone.dump().to_bytes()
