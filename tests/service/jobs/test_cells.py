"""A version with cells, through every route that takes a version."""

import numpy as np

import svmd
from tests.service.api import ok, path_of, refused

CELLS = {"max_rows": 60}


def test_a_version_with_cells_is_searched_served_and_exported(api, tmp_path):
    x = np.random.default_rng(0).uniform(-2, 2, (300, 2)).round(3)
    dataset = api.matrix(x, np.where(np.hypot(*x.T) < 1.2, "in", "out"))
    spec = {"cv": {"folds": 3, "grid": {"C": [0.01, 10]}}, "threshold": {"recall": 0.95}}
    version = api.train(dataset, learner={"cells": CELLS}, positive="in", **spec)
    assert (version["learner"]["C"], version["learner"]["cells"]) == (10, CELLS)
    assert version["n_cells"] == len(api.parameters(version)["cells"]) > 5
    assert api.evaluate(version, dataset)["metrics"]["accuracy"] > 0.9

    predictions, path = api.predict(version, x[:20])["predictions"], path_of(version)
    tensor = {"name": "x", "shape": [20, 2], "datatype": "FP64", "data": x[:20].tolist()}
    reply = ok(api.post(f"/v2{path}/infer", json={"inputs": [tensor]}))
    assert reply["outputs"][0]["data"] == predictions
    (file := tmp_path / "cells.svmd").write_bytes(api.get(f"{path}/export?format=svmd").content)
    assert svmd.load(file).predict(x[:20].tolist()).predictions == predictions

    refused(api.get(f"{path}/export?format=libsvm"), 422, "not_exportable", "no cells")
    refused(api.ask(version, x[:1], outputs=["distance"]), 422, "invalid_request", "its cells")
    refused(api.post(f"{path}/update", json={"dataset": dataset}), 422, "invalid_request", "warm")
    again = api.train(dataset, model=version["model"], warm_start=1, learner={"cells": "auto"})
    assert (again["n_cells"], again["warnings"]) == (1, [])


def test_bad_cells_are_refused_at_once(api):
    dataset = api.table(x=range(4), y="aabb")
    for learner, mention in (
        ({"cells": {"max_rows": 1}}, "`learner.cells.max_rows` is not valid"),
        ({"cells": 8000}, "`learner.cells` is not valid (8000): it should be an object, or 'auto'"),
        ({"cells": {}}, "`learner.cells.max_rows` is required"),
        ({"type": "rbf_network", "cells": "auto"}, "cells"),
    ):
        refused(api.submit(dataset, learner=learner), 422, "invalid_request", mention)


def test_a_row_without_a_target_needs_no_weight(api):
    dataset = api.table(x=range(5), w=[1, 2, None, 1, 1], y=["a", "a", None, "b", "b"])
    version = api.train(dataset, weight="w", learner={"cells": CELLS})
    assert version["n_rows"] == 4
    # One-class training uses that row.
    reply = api.submit(dataset, weight="w", learner={"type": "one_class"}, positive="b")
    refused(reply, 422, "invalid_weight", "row 2")
