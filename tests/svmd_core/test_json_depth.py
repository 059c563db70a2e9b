import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svmd_core.errors import ProblemError
from svmd_core.json_text import parse_json

TEXTS = st.text(alphabet='[]{}"\\ an', max_size=6)
DOCUMENTS = st.recursive(
    TEXTS | st.none(), lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=12
)


def depth(value):
    if not isinstance(value, list | dict):
        return 0
    return 1 + max(map(depth, value.values() if isinstance(value, dict) else value), default=0)


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(DOCUMENTS)
def test_the_depth_limit_is_exact_whatever_the_strings_hold(document):
    text = json.dumps([document]).encode()
    assert parse_json(text, depth([document])) == [document]
    with pytest.raises(ProblemError, match="deeper"):
        parse_json(text, depth(document))
