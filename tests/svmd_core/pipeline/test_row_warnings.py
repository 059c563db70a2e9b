"""`out_of_range` and `all_missing`."""

from dataclasses import replace

import numpy as np
import pytest

from svmd_core.archive import Archive
from svmd_core.budget import Budget
from svmd_core.errors import ProblemError
from svmd_core.exchange.consistency import check_version
from svmd_core.exchange.svmd_file import open_svmd_file
from svmd_core.inspection.evaluation import evaluate
from svmd_core.inspection.parameters import describe_parameters
from svmd_core.learners.options import UpdateOptions
from svmd_core.pipeline.prediction import Question, predict_rows, predict_table
from svmd_core.pipeline.storage_format import dump_pipeline, load_pipeline
from svmd_core.versions.updating import check_update, update
from tests.conftest import ROOT
from tests.svmd_core.tables import LIMITS, mixed_table, sparse_table, table_of, trained

PENGUINS = table_of((ROOT / "service" / "demo" / "penguins.csv").read_text())
MEASURES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]
BIRD = [39.1, 18.7, 181, 3750]


def warnings_for(new, rows):
    pipeline = load_pipeline(dump_pipeline(new.pipeline))
    answers = predict_rows(pipeline, rows, None, Question(), LIMITS)
    return {each.code: each.message for each in answers.warnings}


def birds(**request):
    return trained(PENGUINS, target="species", features=MEASURES, **request)


def test_rows_1000_times_too_large_or_all_null_are_not_answered_in_silence():
    new = birds(learner={"probability": True})
    assert warnings_for(new, [BIRD, [None, *BIRD[1:]]]) == {}
    found = warnings_for(new, [BIRD, [1000 * value for value in BIRD], [None] * 4, [None] * 4])
    assert found["out_of_range"].startswith("1 of 4 rows has")
    assert "'flipper_length_mm' has 181000 and training saw 172 to 231" in found["out_of_range"]
    assert found["all_missing"].startswith("2 of 4 rows have")


@pytest.mark.parametrize("scale", ["standard", "minmax", "unit", "maxabs", "none"])
def test_one_wrong_unit_is_found_and_a_record_bird_is_not(scale):
    new = birds(preprocess={"scale": scale})
    assert warnings_for(new, [[62, 22, 240, 7000], [30, 12, 165, 2400]]) == {}
    for mass in (3_750_000, -1e150):
        assert "'body_mass_g'" in warnings_for(new, [[*BIRD[:3], mass]])["out_of_range"]


def test_the_rule_is_the_distance_from_the_box_against_the_diameter():
    rng = np.random.default_rng(0)
    x, queries = rng.lognormal(size=(50, 3)), rng.normal(scale=15, size=(300, 3))
    lines = (",".join(map(str, row)) for row in x)
    new = trained(table_of("\n".join(["a,b,c", *lines])), learner={"type": "one_class"})
    z, asked = ((rows - x.mean(axis=0)) / x.std(axis=0) for rows in (x, queries))
    beyond = np.linalg.norm(asked - asked.clip(z.min(axis=0), z.max(axis=0)), axis=1)
    n_far = np.sum(beyond > 2 * np.linalg.norm(z, axis=1).max())
    assert 50 < n_far < 250
    assert warnings_for(new, queries.tolist())["out_of_range"].startswith(f"{n_far} of 300 rows")


def test_each_type_of_column_is_named_in_its_own_terms():
    table = mixed_table()
    new = trained(table, target="y", exclude=["amount"], preprocess={"encode": {"weight": "log"}})
    row = new.pipeline.encoder.typical_row()
    assert predict_table(new.pipeline, mixed_table(200, 1), Question(), LIMITS).warnings == []
    late = warnings_for(new, [row | {"picked": "2125-03-01"}])["out_of_range"]
    assert "'picked' has 2125-03-01 and training saw 2025-03-02 to 2025-03-28" in late
    assert "'weight' has 100000 " in warnings_for(new, [row | {"weight": 1e5}])["out_of_range"]
    assert list(warnings_for(new, [dict.fromkeys(row)])) == ["all_missing"]
    assert warnings_for(new, [dict.fromkeys(row) | {"tree": "oak"}]) == {}


def test_an_absent_sparse_value_is_a_zero_and_not_a_gap():
    new = trained(sparse_table())
    assert warnings_for(new, [{}, {"1": 0.5}, {"1": None, "2": 1}]) == {}
    found = warnings_for(new, [{}, {"1": None, "9": None}, {"2": 1, "700": -5000}])
    assert "'700' has -5000" in found["out_of_range"] and "1 of 3" in found["all_missing"]


def test_a_size_that_does_not_reach_the_model_is_not_warned_of():
    huge = [[1000 * value for value in BIRD]]
    assert warnings_for(birds(preprocess={"scale": "l2"}), huge) == {}
    new = birds(preprocess={"select": {"k": 1}})
    assert new.content.selected == ["flipper_length_mm"]
    assert warnings_for(new, [[*BIRD[:3], 1e9]]) == {} and warnings_for(new, huge)


def test_evaluating_warns_too():
    table = table_of(f"species,{','.join(MEASURES)}\nAdelie,39,18,181,3750000\nGentoo,,,,")
    codes = {each.code for each in evaluate(birds().pipeline, table, None, LIMITS).warnings}
    assert codes >= {"out_of_range", "all_missing"}


def test_an_update_widens_the_ranges():
    new, heavy = birds(learner={"type": "rbf_network"}), [*BIRD[:3], 90_000]
    assert warnings_for(new, [heavy])
    table = table_of(f"species,{','.join(MEASURES)}\nAdelie,39,18,181,90000")
    later = update(
        check_update(new.content, new.pipeline, UpdateOptions(), table, LIMITS), Budget()
    )
    assert warnings_for(later, [heavy, BIRD]) == {}
    mass = describe_parameters(later.content, later.pipeline).ranges[-1]
    assert (mass.feature, mass.low, mass.high) == ("body_mass_g", 2700, 90_000)


def test_an_earlier_release_stored_no_ranges():
    file = ROOT / "tests" / "released" / "7a02e61" / "files" / "penguins-1.svmd"
    version, pipeline = open_svmd_file(file.read_bytes(), LIMITS)
    assert describe_parameters(version, pipeline).model_dump()["ranges"] is None
    empty = dict.fromkeys(pipeline.schema.names)
    [warning] = predict_rows(pipeline, [empty], None, Question(), LIMITS).warnings
    assert warning.code == "all_missing"


@pytest.mark.parametrize(
    ("manifest", "arrays"),
    [
        ({"diameter": "far"}, {}),
        ({"diameter": -1}, {}),
        ({"encoders": ["0"]}, {}),
        ({}, {"0/low": np.zeros(3)}),
        ({}, {"0/high": np.zeros(4)}),
        ({}, {"0/factors": np.full(4, np.nan)}),
    ],
)
def test_stored_ranges_are_checked(manifest, arrays):
    new = birds()
    check_version(new, LIMITS)
    state = new.pipeline.ranges.dump()
    ranges = new.pipeline.ranges.load(Archive(state.manifest | manifest, state.arrays | arrays))
    with pytest.raises(ProblemError, match="damaged in its ranges"):
        check_version(replace(new, pipeline=replace(new.pipeline, ranges=ranges)), LIMITS)
