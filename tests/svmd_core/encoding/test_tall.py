"""Tall tables are read and summed up in tiles, with the same results."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from svmd_core.encoding.number import NumberEncoder
from svmd_core.encoding.scaling import weighted_medians
from svmd_core.encoding.schema import Feature
from svmd_core.encoding.transposing import TILE_ROWS, side_by_side


def tall(gaps=0.0):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2 * TILE_ROWS + 7, 19))
    return np.where(rng.random(x.shape) < gaps, np.nan, x)


def test_columns_make_their_matrix():
    assert_array_equal(side_by_side(tall().T, tall().shape), tall())


@pytest.mark.parametrize("most_weight", [1, 3])
def test_medians_are_those_of_the_repeated_rows(most_weight):
    x = tall(gaps=0.1)
    weights = np.arange(len(x)) % most_weight + 1
    expected = [*np.nanmedian(x.repeat(weights, axis=0), axis=0), 0]
    given = np.column_stack((x, np.full(len(x), np.nan)))
    assert_array_equal(weighted_medians(given, 1.0 * weights), expected)
    assert_array_equal(given[:, :-1], x)


def test_gaps_are_filled_without_scaling_and_what_was_read_stays():
    x = tall(gaps=0.1)
    features = tuple(Feature(name=str(at), type="number") for at in range(x.shape[1]))
    encoder = NumberEncoder.unfitted(features).fit(x, np.ones(len(x)), "none")
    assert_array_equal(encoder.encode(x), np.where(np.isnan(x), np.nanmedian(x, axis=0), x))
    assert_array_equal(x, tall(gaps=0.1))
