"""Running an exported version in onnxruntime, and holding it against the version itself."""

import numpy as np
import onnx
import onnxruntime
from numpy.testing import assert_allclose

from svmd_core.exchange.formats import export_model
from svmd_core.pipeline.prediction import Question, predict_rows
from svmd_core.pipeline.storage_format import dump_pipeline
from svmd_core.tables.dates import parse_date
from tests.svmd_core.tables import LIMITS, numbered


def export_onnx(new, limits=LIMITS):
    return export_model(numbered(new), dump_pipeline(new.pipeline), "onnx", limits).content


def session_of(content):
    onnx.checker.check_model(content, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(content, options)


def as_input(feature, cells):
    if feature.type == "category":
        return np.array([cell or "" for cell in cells], object)
    if feature.type == "vector":
        gap = [np.nan] * feature.width
        return np.array([cell or gap for cell in cells], float).reshape(-1, feature.width)
    if feature.type == "datetime":
        cells = [cell and parse_date(cell, None) for cell in cells]
    return np.array(cells, float)


def run_onnx(session, features, rows):
    inputs = {each.name: as_input(each, [row.get(each.name) for row in rows]) for each in features}
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


def assert_onnx_agrees(new, rows):
    """For all the rows at once, for one, and for none. Returns the outputs for all."""
    pipeline, session = new.pipeline, session_of(export_onnx(new))
    outputs = ["decision", "probability"] if pipeline.model.calibrated else ["decision"]
    expected = predict_rows(pipeline, rows, None, Question(outputs=outputs), LIMITS)
    for n_rows in (0, 1, len(rows)):
        found = run_onnx(session, pipeline.schema.features, rows[:n_rows])
        assert list(found) == ["prediction", *outputs]
        if pipeline.target.task == "regression":
            assert_allclose(found["prediction"], expected.predictions[:n_rows], 1e-9, 1e-9)
        else:
            assert found["prediction"].tolist() == expected.predictions[:n_rows]
        for name in outputs:
            assert_allclose(
                found[name], expected.outputs[name].values[:n_rows], 0, 1e-9, strict=True
            )
    return found
