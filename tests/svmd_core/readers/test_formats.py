"""ARFF and npy, against SciPy's and NumPy's own readers."""

import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import arff

from svmd_core.limits import Limits
from tests.svmd_core.readers.files import npy, read, refusal, zipped

HEADER = """\
% Boards
@RELATION 'saw mill'

@ATTRIBUTE 'board width' NUMERIC
@attribute grade{1, 2,3}
@attribute\t"note" string
@attribute cut date "MM/dd/yyyy"

@DATA
"""
BOARDS = [
    {"board width": 2.5, "grade": "2", "note": "it's 5%, wet", "cut": "2024-03-04"},
    {"board width": 0, "grade": "1", "note": "dry oak", "cut": None},
    {"board width": None, "grade": "3", "note": None, "cut": None},
]


@pytest.mark.parametrize(
    "rows",
    [
        "2.5, 2, 'it\\'s 5%, wet', 03/04/2024 % first\n\n% next\n0,1,dry oak,?\n?\t3\t?\t?\n",
        "2.5 2 \"it's 5%, wet\" 03/04/2024\n0 1 'dry oak' ?\n? 3 ? ?",
        "{0 2.5, 1 2, 2 'it\\'s 5%, wet', 3 03/04/2024}\n{2 \"dry oak\"}\n{1 3,0 ?}\n",
    ],
)
def test_arff_keeps_its_declared_types(rows):
    parsed = read(HEADER + rows)
    assert (parsed.table.records(), parsed.warnings, parsed.read_as.format) == (BOARDS, [], "arff")
    assert read(HEADER + rows, types="grade:number").table.find("grade").cells() == [2, 1, 3]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (HEADER + "1,2,a,?\n1,2,a\n", 11),
        (HEADER + "{0 1}\n{4 1}\n", 11),
        (HEADER + "{0 1}\n{0 1, 0 2}\n", 11),
        (HEADER + "{0 1}\n1,2,a,?\n", 11),
        (HEADER.replace("string", "relational") + "1,2,a,?\n", 6),
    ],
)
def test_a_bad_arff_line_is_named(text, line):
    assert refusal(text).line == line


def test_a_public_arff_file_agrees_with_scipy(data_dir):
    path = data_dir / "mixed/credit-g.arff"
    table, (expected, _) = read(path.read_bytes()).table, arff.loadarff(path)
    assert table.names == list(expected.dtype.names)
    for column in table.columns:
        cells = expected[column.name].tolist()
        assert column.cells() == [c.decode() if isinstance(c, bytes) else c for c in cells]


@pytest.mark.parametrize("dtype", ["f8", ">f8", "f4", "f2", "i1", ">u4", "?", "U4"])
@pytest.mark.parametrize("order", "CF")
def test_npy(dtype, order):
    numbers = np.array([[0, 1, 1], [1, 0, 0]]) * (1 if dtype == "?" else 7)
    table = read(npy(np.asarray(numbers, dtype=dtype, order=order))).table
    assert table.names == ["c1", "c2", "c3"]
    assert_array_equal(np.transpose([column.values for column in table.columns]), numbers)


def test_npy_gaps_and_single_precision():
    parsed = read(zipped({"x.npy": npy(np.array([[0.1, np.nan]], dtype="f4"))}))
    assert (parsed.table.records(), parsed.read_as.compression) == (
        [{"c1": 0.1, "c2": None}],
        "zip",
    )


class Trap:
    def __reduce__(self):
        return pytest.fail, ("The array was unpickled.",)


@pytest.mark.parametrize(
    ("content", "mention"),
    [
        (npy(np.array([[Trap()]])), "pickled"),
        (npy(np.zeros(3)), "(3,)"),
        (npy(np.zeros((2, 2, 2))), "(2, 2, 2)"),
        (npy(np.zeros((2, 2), dtype=complex)), "complex"),
        (npy(np.zeros((9, 9)))[:-8], "damaged"),
    ],
    ids=range(5),
)
def test_other_arrays_are_refused(content, mention):
    assert mention in refusal(content).detail


def test_an_npy_header_cannot_ask_for_much():
    file = io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**7, 10**5)}
    np.lib.format.write_array_header_1_0(file, header)
    assert "SVMD_MAX_DENSE_CELLS" in refusal(file.getvalue(), Limits()).detail
