"""The inference protocol reads its own requests, so it has its own checks of the limits."""

import json

import pytest

from service.serving.cache import LoadedVersion
from service.settings import Settings
from service.v2.infer import answer_call
from service.v2.messages import read_call
from svmd_core.errors import ProblemError
from svmd_core.steps import finish
from tests.svmd_core.tables import table_of, trained


@pytest.mark.parametrize(
    ("name", "needed"),
    [("max_json_depth", 4), ("max_columns", 2), ("max_predict_rows", 5), ("max_dense_cells", 15)],
)
def test_a_limit_holds_to_the_unit(name, needed):
    pipeline = trained(table_of("p,q,y\n0,0,a\n1,0,b\n0,1,c\n"), target="y").pipeline
    tensors = [{"name": each, "shape": [5], "datatype": "FP64", "data": [0] * 5} for each in "pq"]
    body = json.dumps({"inputs": tensors}).encode()

    def answer(limit):
        settings = Settings(**{name: limit})
        call = read_call(body, len(body), settings)
        return finish(answer_call(settings, LoadedVersion("m", 1, pipeline, 0), call))

    assert answer(needed).n_rows == 5
    with pytest.raises(ProblemError, match=rf"(limit of|limit is|1 to) {needed - 1}\b"):
        answer(needed - 1)
