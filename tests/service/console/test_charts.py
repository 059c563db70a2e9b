import re

import numpy as np
import pytest

from service.console.charts.heat_map import heat_map
from service.console.charts.picture import picture
from service.console.charts.regions import outlines
from service.console.formats import percent, prose
from svmd_core.inspection.sample import take_sample
from svmd_core.pipeline.storage_format import load_pipeline
from svmd_core.selection.results import Candidate, CvResult, Metrics
from svmd_core.tables.older_formats import load_older_table
from tests.conftest import FORMAT_1
from tests.service.api import LINEAR
from tests.service.console.pages import Page, clouds, page_of


def vertices(path):
    return np.array(re.findall(r"(-?[\d.]+),(-?[\d.]+)", path), dtype=float)


def place(mark):
    return [float(number) for number in re.match(r"M(\S+) ([-\d.]+)", mark["d"]).groups()]


def test_outlines_of_a_ring_are_far_finer_than_the_grid():
    def ring(points):
        radius = np.hypot(*(points - 100).T)
        return np.where((radius > 30) & (radius < 70), 3, -1)

    grid = np.arange(0.0, 201, 10)
    found = outlines(ring, grid, grid)
    assert list(found) == [3]
    loops = [vertices(loop) for loop in found[3].split("Z")[:-1]]
    radii = sorted((np.hypot(*(loop - 100).T) for loop in loops), key=np.mean)
    assert len(radii) == 2
    assert radii[0] == pytest.approx(30, abs=0.15) and radii[1] == pytest.approx(70, abs=0.15)
    assert all(np.hypot(*np.diff(loop, axis=0).T).max() < 15 for loop in loops)


@pytest.mark.parametrize("kernel", [LINEAR, {"type": "rbf", "gamma": 0.3}])
def test_the_boundary_and_margins_are_where_the_api_says(api, kernel):
    x, y = clouds()
    x = x * [100, 0.01] + [5000, -3]
    version = api.train(api.matrix(x, y), learner={"kernel": kernel})
    page = Page(api.get(page_of(version)))
    marks = [mark for mark in page.all("path", "mark") if not mark["d"].startswith("M0 0")]
    assert len(marks) == len(x)
    assert sum("support" in mark["class"] for mark in marks) == version["n_support"]

    # The extreme marks are the extreme rows, which fixes the scale without the product's help.
    places = np.array([place(mark) for mark in marks]) * [1, -1]
    scale = np.ptp(x, axis=0) / np.ptp(places, axis=0)
    for line, level in (("boundary", 0), ("margin", 1)):
        points = vertices(page.all("path", line)[0]["d"])
        points = points[((points > 0) & (points < [480, 340])).all(axis=1)] * [1, -1]
        decision = api.decision(version, x.min(axis=0) + (points - places.min(axis=0)) * scale)
        assert len(points) > 50 and np.abs(decision) == pytest.approx(level, abs=0.01)


def test_a_linear_projection_is_the_principal_components(api):
    x, y = clouds(n_classes=3, width=4)
    x = x * [3, 1, 2, 0.5] + 10
    version = api.train_unscaled(api.matrix(x, y), kernel=LINEAR)
    marks = Page(api.get(page_of(version))).all("path", "mark")
    places = np.array([place(mark) for mark in marks if not mark["d"].startswith("M0 0")])
    components = np.linalg.svd(x - x.mean(axis=0), full_matrices=False).U[:, :2]
    for drawn, true in zip(places.T, components.T, strict=True):
        drawn, true = (np.sort(np.abs(v - v.mean())) / v.std() for v in (drawn, true))
        assert drawn == pytest.approx(true, abs=0.01)


def test_two_classes_are_drawn_by_their_decision_values_with_the_rarer_on_top(api):
    x, y = clouds(60, 4, width=4)
    x = x * [1, 50, 50, 50]  # The rows differ most in columns that say nothing.
    version = api.train_unscaled(api.matrix(x, 1 * (y == 0)), kernel=LINEAR, C=0.01)
    page = Page(api.get(page_of(version)))
    marks = [mark for mark in page.all("path", "mark") if not mark["d"].startswith("M0 0")]
    assert ["class-1" in mark["class"] for mark in marks] == [False] * 45 + [True] * 15
    drawn = np.sort([place(mark)[0] for mark in marks]) - place(page.all("path", "boundary")[0])[0]
    decision = np.sort(api.decision(version, x).ravel())
    assert drawn * np.ptp(decision) / np.ptp(drawn) == pytest.approx(decision, abs=0.01)


def test_a_large_dataset_is_sampled_without_losing_a_rare_class(api):
    x, y = clouds(3000)
    y[-1] = 2
    page = Page(api.get(page_of(api.train(api.matrix(x, y)))))
    assert "A sample of 600 from 3,000 training rows" in page.text
    assert (
        len([m for m in page.all("path", "mark") if "class-2" in m["class"]]) == 2
    )  # And its key.


@pytest.mark.parametrize("name", ["table", "sparse"])
def test_versions_stored_in_format_1_are_drawn(name):
    pipeline = load_pipeline((FORMAT_1 / f"{name}.model.npz").read_bytes())
    table = load_older_table((FORMAT_1 / f"{name}.dataset.npz").read_bytes())
    marks = picture(pipeline, take_sample(pipeline, table)).marks
    assert sum(mark.is_support for mark in marks) == len(pipeline.model.vector_rows)


def test_the_heat_map_compares_a_pruned_candidate_on_its_own_folds():
    def candidate(cost, scores, status="scored"):
        mean, params = np.mean(scores), {"C": cost, "gamma": 1.0}
        return Candidate(params=params, mean=mean, std=0, scores=scores, status=status)

    best = candidate(1.0, [1.0, 9.0])
    lucky, close = candidate(2.0, [3.0], "pruned"), candidate(4.0, [1.0, 9.2])
    result = CvResult(
        metric="rmse",
        best=best.model_dump(),
        candidates=[lucky, best, close],
        metrics=Metrics(),
        baseline=20,
    )
    shades = {cell.candidate.params["C"]: cell.shade for cell in heat_map(result).cells}
    assert shades[1.0] > shades[4.0] > shades[2.0]


def test_the_heat_map_of_auto_has_the_comparable_trials_of_its_kernel():
    def candidate(cost, scores, n_rows=100, kernel="rbf", **more):
        params, status = {"kernel": kernel, "C": cost} | more, "pruned" if n_rows else "scored"
        fields = {"mean": np.mean(scores), "std": 0, "status": status, "n_rows": n_rows}
        return Candidate(params=params, scores=scores, **fields)

    best = candidate(1.0, [9.0, 9.0], None)
    trials = [candidate(2.0, [2.0, 8.0], scale="minmax"), candidate(4.0, [4.0])]
    others = [candidate(8.0, [1.0, 1.0], 400), candidate(16.0, [1.0, 1.0], kernel="linear")]
    fields = {"best": best.model_dump(), "metrics": Metrics(), "baseline": 20}
    found = heat_map(CvResult(metric="rmse", candidates=[best, *trials, *others], **fields))
    cells = {cell.candidate.params["C"]: cell for cell in found.cells}
    assert {cost: cell.is_partial for cost, cell in cells.items()} == {1: False, 2: False, 4: True}
    assert cells[2].shade > cells[4].shade and (found.n_rows, found.trial_rows) == (1, 100)


def test_formats_claim_no_perfection_and_let_no_markup_through():
    assert [percent(share) for share in (0.99999, 1, 0.00001)] == [">99.9%", "100%", "<0.1%"]
    assert prose("<i> `<b>`") == "&lt;i&gt; <code>&lt;b&gt;</code>"
