"""What every learner must do. A new one is tested as soon as it is registered."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from svmd_core.budget import Budget
from svmd_core.learners.registry import LEARNERS
from svmd_core.pipeline.fitting import encode_examples
from svmd_core.pipeline.plan import plan_training
from svmd_core.pipeline.request import FitRequest
from tests.svmd_core.tables import LIMITS, mixed_table

FIELDS = {"hard_margin": {"kernel": {"gamma": 2.0}}}
"""What a type needs beside its name, to fit these rows."""


@pytest.fixture(params=LEARNERS)
def plan(request):
    name = request.param
    target = "amount" if name.endswith("svr") else "y"
    fields = {"target": target, "features": ["size", "weight", "picked"]}
    asked = FitRequest.model_validate(fields | {"learner": {"type": name} | FIELDS.get(name, {})})
    return plan_training(asked, mixed_table(), LIMITS)


@pytest.fixture
def data(plan):
    return encode_examples(plan, plan.examples, Budget()).data


def test_a_fit_resolves_the_defaults_so_that_it_can_be_repeated(plan, data):
    fit = plan.learner.train(data, Budget())
    assert fit.training.converged and fit.warnings == []
    assert fit.learner != plan.learner or plan.learner.type in FIELDS
    again = (
        LEARNERS[fit.learner.type].model_validate(fit.learner.model_dump()).train(data, Budget())
    )
    assert again.learner == fit.learner
    assert_allclose(again.model.decision(data.x), fit.model.decision(data.x), atol=1e-9)


def test_a_fit_learns_something(plan, data):
    model = plan.learner.train(data, Budget()).model
    predicted = model.predict(model.decision(data.x))
    if plan.learner.task == "one_class":
        assert 0.3 < np.mean(predicted > 0) < 0.7
    else:
        assert np.corrcoef(predicted, data.y)[0, 1] > 0.7


def test_a_sweep_answers_as_separate_fits_do(plan, data):
    space = plan.learner.search_space(lambda: data, Budget())
    exact = {"tol": 1e-9} if plan.learner.can_vary("tol", {}) else {}
    learners = [plan.learner.with_params(params | exact) for params in space.coarse_grid[-2:]]
    held_out = data.x[:10] + 0.05
    sweep = plan.learner.sweep(learners, data, held_out, Budget())
    for learner, trial in zip(learners, sweep.trials, strict=True):
        model = learner.train(data, Budget()).model
        assert_allclose(trial.decision, model.decision(held_out)[:, 0], atol=1e-5)


def test_the_search_space_holds_valid_and_distinct_learners(plan, data):
    learner = plan.learner
    space = learner.search_space(lambda: data, Budget())
    assert space.axes and all(learner.can_vary(axis.name, {}) for axis in space.axes)
    for candidates in (space.coarse_grid, space.neighbours(space.centre)):
        learners = [learner.with_params(params) for params in candidates]
        assert len({each.complexity() for each in learners}) == len(learners) > 1
        paths = learner.into_paths(learners)
        assert sorted(at for path in paths for at in path) == list(range(len(learners)))
    assert not learner.can_vary("type", {}) and not learner.can_vary("nonsense", {})


def test_progress_rises_within_the_budget(plan, data):
    seen = []
    plan.learner.train(data, Budget(lambda fraction, _: seen.append(fraction)).stretch(0.5, 0.75))
    assert seen and seen == sorted(seen) and 0.5 <= seen[0] <= seen[-1] <= 0.75


def test_candidates_that_differ_only_in_c_share_a_path():
    learner = LEARNERS["c_svc"](type="c_svc")
    grid = [{"C": 4, "gamma": 1}, {"C": 1, "gamma": 2}, {"C": 1, "gamma": 1}, {"C": 2}, {"C": 3}]
    assert learner.into_paths([learner.with_params(each) for each in grid]) == [[0, 2], [1], [3, 4]]
