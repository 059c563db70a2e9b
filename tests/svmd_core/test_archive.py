"""Arrays come back from an archive as they went in."""

import io
import zipfile

import numpy as np
from numpy.testing import assert_array_equal

from svmd_core.archive import Archive


def test_thousands_of_short_arrays_share_a_few_members():
    rng = np.random.default_rng(0)
    arrays = {
        f"{at}/values": rng.integers(0, 9, at % 5).astype(["float64", "int32", "bool"][at % 3])
        for at in range(2000)
    }
    arrays |= {"matrix": rng.random((3, 2)), "long": rng.random(10_000)}
    data = Archive({"format": 3}, arrays).to_bytes()
    assert len(zipfile.ZipFile(io.BytesIO(data)).namelist()) < 10
    loaded = Archive.from_bytes(data)
    assert (loaded.manifest, loaded.arrays.keys()) == ({"format": 3}, arrays.keys())
    for name, array in arrays.items():
        assert_array_equal(loaded.arrays[name], array, strict=True)
