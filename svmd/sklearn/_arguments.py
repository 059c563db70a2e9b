"""The values that each constructor argument may take. As in scikit-learn, `fit` checks them."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np


class _Rule(NamedTuple):
    allows: Callable[[Any], object]
    description: str


def _number(in_range: Callable[[Any], bool], description: str) -> _Rule:
    return _Rule(lambda value: isinstance(value, Real) and in_range(value), description)


def _integer(least: int) -> _Rule:
    return _Rule(
        lambda value: isinstance(value, Integral) and int(value) >= least,
        f"an integer from {least}",
    )


def _either(*rules: _Rule) -> _Rule:
    return _Rule(
        lambda value: any(rule.allows(value) for rule in rules),
        " or ".join(rule.description for rule in rules),
    )


def _words(*words: str) -> _Rule:
    return _Rule(
        lambda value: isinstance(value, str) and value in words, " or ".join(map(repr, words))
    )


_BOOLEAN = _Rule(lambda value: isinstance(value, bool | np.bool_), "a boolean")
_NONE = _Rule(lambda value: value is None, "None")
_POSITIVE = _number(lambda value: 0 < value < math.inf, "a positive number")
_NOT_NEGATIVE = _number(lambda value: 0 <= value < math.inf, "a number from 0")
_RULES = {
    "C": _number(lambda value: value > 0, "a positive number"),
    "break_ties": _BOOLEAN,
    "cache_size": _POSITIVE,
    "class_weight": _either(
        _Rule(lambda value: isinstance(value, dict), "a dict"), _words("balanced"), _NONE
    ),
    "coef0": _number(math.isfinite, "a finite number"),
    "decision_function_shape": _words("ovr", "ovo"),
    "degree": _integer(0),
    "epsilon": _NOT_NEGATIVE,
    "gamma": _either(_words("scale", "auto"), _NOT_NEGATIVE),
    "kernel": _either(
        _words("linear", "poly", "rbf", "sigmoid", "precomputed"), _Rule(callable, "a function")
    ),
    "max_iter": _integer(-1),
    "nu": _number(lambda value: 0 < value <= 1, "above 0 and at most 1"),
    "probability": _Rule(_either(_BOOLEAN, _words("deprecated")).allows, "a boolean"),
    "random_state": _either(
        _integer(0),
        _Rule(lambda value: isinstance(value, np.random.RandomState), "a RandomState"),
        _NONE,
    ),
    "shrinking": _BOOLEAN,
    "tol": _POSITIVE,
    "verbose": _either(_BOOLEAN, _integer(0)),
}


def check_arguments(estimator: str, arguments: Mapping[str, object]) -> None:
    for name, value in arguments.items():
        # A user's subclass may have arguments of its own.
        if name in _RULES and not _RULES[name].allows(value):
            raise ValueError(
                f"The {name!r} parameter of {estimator} must be {_RULES[name].description}, "
                f"not {value!r}."
            )
