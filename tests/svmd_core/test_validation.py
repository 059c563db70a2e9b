"""However many faults a request has, few errors are built."""

import importlib
from typing import Annotated

import pytest
from pydantic import Field, ValidationError, create_model

from svmd_core.errors import ProblemError
from svmd_core.schemas import Body, QueryOptions, Reply
from svmd_core.validation import validated

MANY = 1500
NUMBERED = {str(number): [] for number in range(MANY)}


def subclasses(base):
    return {each for child in base.__subclasses__() for each in (child, *subclasses(child))}


def floods(n):
    keys = {str(number): [] for number in range(n)}
    return [1.5] * n, [{"?": 1}] * n, keys, {"C": [[]] * n}, [[[]] * n]


def n_errors(model, given):
    try:
        model.model_validate(given)
    except ValidationError as error:
        return error.error_count()
    return 0


def test_no_field_of_any_request_or_description_has_an_error_for_each_item():
    importlib.import_module("service.runtime.app")
    models = [each for base in (Body, QueryOptions, Reply) for each in subclasses(base)]
    assert len(models) > 50
    pairs = list(zip(floods(MANY), floods(MANY + 100), strict=True))
    for model in models:
        if model.__name__ == "FileQuery":  # Its lists hold only text, and come from a URL.
            continue
        for name in model.model_fields:
            for flood, larger in pairs:
                assert n_errors(model, {name: larger}) == n_errors(model, {name: flood}), model


def test_the_first_fault_is_still_the_one_named():
    items = Annotated[list[int], Field(min_length=1)] | None
    model = create_model("Request", __base__=Body, type=(items, None))
    assert n_errors(model, {"type": [1, *["a"] * MANY]}) == 1
    with pytest.raises(ProblemError, match=r"`type\[1\]` is not valid \('a'\)"):
        validated(model, {"type": [1, "a", "b"]})


def test_a_refusal_is_short_whatever_the_unknown_fields_are():
    model = create_model("Request", __base__=Body, field=(int, 0))
    with pytest.raises(ProblemError, match="xxx…` is not a known field") as caught:
        validated(model, {"field": 1, "x" * 10**6: 1} | NUMBERED)
    assert len(caught.value.detail) < 200
