"""Each limit, at each place where the core enforces it: one case fails if that check is removed."""

import gzip
import io
import tracemalloc
import zipfile
from contextlib import suppress
from functools import cache

import numpy as np
import pytest

from svmd_core.archive import Archive
from svmd_core.containers import gunzipped, read_zip, write_zip
from svmd_core.errors import ProblemError
from svmd_core.exchange.formats import export_model, import_model
from svmd_core.exchange.svmd_file import open_svmd_file
from svmd_core.inspection.evaluation import evaluate
from svmd_core.learners.options import UpdateOptions
from svmd_core.limits import MIB, Limits
from svmd_core.pipeline.prediction import Question, predict_file, predict_rows
from svmd_core.pipeline.storage_format import dump_pipeline
from svmd_core.readers.options import FileOptions
from svmd_core.selection.request import TrainingRequest
from svmd_core.versions.training import check_request
from svmd_core.versions.updating import check_update
from tests.svmd_core.readers.files import read, workbook
from tests.svmd_core.tables import LIMITS, numbered, table_of, trained

TABLE = table_of("x,y\n" + "".join(f"{row},{'abc'[row // 2]}\n" for row in range(6)))
"""Six rows, and three classes and so three machines."""
TOWNS = table_of("town,y\n" + "p,a\nq,b\nr,a\n" * 2)


@cache
def svm():
    return trained(TABLE, target="y")


def exported(format, limits=LIMITS):
    return export_model(numbered(svm()), dump_pipeline(svm().pipeline), format, limits).content


def checking(table, **request):
    asked = TrainingRequest.model_validate({"target": "y"} | request)
    return lambda limits: check_request(asked, table, limits)


def predicting_rows(limits):
    predict_rows(svm().pipeline, [[0]] * 6, None, Question(), limits)


def predicting_a_file(limits):
    predict_file(svm().pipeline, io.BytesIO(b"x\n" + b"0\n" * 6), FileOptions(), Question(), limits)


def evaluating(table):
    return lambda limits: evaluate(svm().pipeline, table, None, limits)


def updating(limits):
    network = trained(TABLE, target="y", learner={"type": "rbf_network", "n_centers": 2})
    check_update(network.content, network.pipeline, UpdateOptions(), TABLE, limits)


def importing_json_of_depth_20(limits):
    members = read_zip(exported("svmd"), MIB)
    members["svmd.json"] = members["svmd.json"][:-1] + b',"more":' + b"[" * 19 + b"]" * 19 + b"}"
    import_model(write_zip(members), None, limits)


def padded_to(n_bytes):
    """An svmd file whose members hold that much together."""
    members = read_zip(exported("svmd"), MIB)
    return write_zip(members | {"padding": bytes(n_bytes - sum(map(len, members.values())))})


def gzipped_to(n_bytes):
    """An svmd file that holds little, but is that long because of its zip comment."""
    file = io.BytesIO(exported("svmd"))
    with zipfile.ZipFile(file, "a") as archive:
        archive.comment = b" " * (n_bytes - len(file.getvalue()))
    return gzip.compress(file.getvalue())


def reading(content):
    return lambda limits: read(content, limits)


SIZE = 50_000
CASES = {
    "classes to train on": ("max_classes", 3, checking(TABLE)),
    "one-hot columns": ("max_one_hot_width", 3, checking(TOWNS)),
    "encoded cells": ("max_dense_cells", 18, checking(TOWNS)),
    "candidates": ("max_grid_size", 2, checking(TABLE, cv={"grid": {"C": [1, 2]}})),
    "held-out values": ("max_dense_cells", 24, checking(TABLE, cv={"grid": {"C": [1, 2]}})),
    "cells of an update": ("max_dense_cells", 6, updating),
    "rows to predict": ("max_predict_rows", 6, predicting_rows),
    "rows of a file to predict": ("max_predict_rows", 6, predicting_a_file),
    "decisions to predict": ("max_dense_cells", 18, predicting_rows),
    "decisions to evaluate": ("max_dense_cells", 18, evaluating(TABLE)),
    "unknown labels": ("max_classes", 2, evaluating(table_of("x,y\n0,p\n1,q\n"))),
    "exported coefficients": ("max_dense_cells", 12, lambda to: exported("libsvm", to)),
    "imported classes": ("max_classes", 3, lambda to: import_model(exported("svmd"), None, to)),
    "imported JSON": ("max_json_depth", 20, importing_json_of_depth_20),
    "imported zip": ("max_body_bytes", SIZE, lambda to: import_model(padded_to(SIZE), None, to)),
    "imported gzip": ("max_body_bytes", SIZE, lambda to: import_model(gzipped_to(SIZE), None, to)),
    "loaded zip": ("max_body_bytes", SIZE, lambda to: open_svmd_file(padded_to(SIZE), to)),
    "loaded gzip": ("max_body_bytes", SIZE, lambda to: open_svmd_file(gzipped_to(SIZE), to)),
    "bytes of a file": ("max_body_bytes", 4, reading("x\n1\n")),
    "CSV rows": ("max_rows", 2, reading("x\n1\n2")),
    "CSV lines": ("max_rows", 4, reading("x,y\n1,2\n\n\n3,4\n")),
    "LIBSVM rows": ("max_rows", 2, reading("1 1:1\n1 1:2")),
    "LIBSVM lines": ("max_rows", 4, reading("1 1:1\n\n\n1 1:2\n")),
    "sheet's height": ("max_rows", 9, reading(workbook(s={(0, 0): "x", (9, 0): 1}))),
    "JSON rows": ("max_rows", 2, reading('[{"x": 1}, {"x": 2}]')),
}


@pytest.mark.parametrize("case", CASES)
def test_a_limit_holds_to_the_unit(case):
    name, needed, work = CASES[case]
    work(Limits(**{name: needed}))
    with pytest.raises(ProblemError):
        work(Limits(**{name: needed - 1}))


@pytest.mark.parametrize(
    ("last_line", "variable"), [("{x}", "MAX_ROWS"), ('{"x": ' + "[" * 40, "MAX_JSON_DEPTH")]
)
def test_json_lines_are_measured_before_they_are_parsed(last_line, variable):
    with pytest.raises(ProblemError, match=variable):
        read(f'{{"x": 1}}\n{last_line}\n', Limits(max_rows=1), format="jsonl")


def test_a_very_long_line_is_measured_before_it_is_split():
    with pytest.raises(ProblemError, match="MAX_COLUMNS"):
        read("1,2\n" * 50_000 + "1," * MIB)


def zip_that_understates_its_size(content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("member", content)
        archive.getinfo("member").file_size = 10
    return file.getvalue()


@pytest.mark.parametrize(
    ("pack", "unpack"), [(gzip.compress, gunzipped), (zip_that_understates_its_size, read_zip)]
)
def test_unpacking_stops_at_the_limit(pack, unpack):
    packed = pack(bytes(4 * MIB))
    tracemalloc.start()
    try:
        with suppress(ProblemError):
            unpack(packed, 1000)
        assert tracemalloc.get_traced_memory()[1] < MIB
    finally:
        tracemalloc.stop()


def test_an_array_of_no_bytes_cannot_claim_a_huge_shape():
    members = read_zip(exported("svmd"), MIB)
    archive = Archive.from_bytes(members["pipeline.npz"])
    archive.arrays["model/unused"] = np.empty((10**12, 0))
    with pytest.raises(ProblemError, match="damaged"):
        import_model(write_zip(members | {"pipeline.npz": archive.to_bytes()}), None, LIMITS)
