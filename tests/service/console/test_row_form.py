import pytest

from service.console.row_form import RowForm
from svmd_core.encoding.schema import Feature, InputSchema
from svmd_core.errors import ProblemError


def test_a_wide_rows_json_keeps_to_the_limit_on_depth():
    features = tuple(Feature(name=str(index), type="number") for index in range(1000))
    form = RowForm(InputSchema(features, sparse=True, other_columns=frozenset()))
    assert form.read({"json": '{"1": 2}'}, max_depth=1) == {"1": 2}
    with pytest.raises(ProblemError, match="nested deeper"):
        form.read({"json": '{"1": [2]}'}, max_depth=1)
