"""The Open Inference Protocol, byte by byte. test_inference_clients.py has the real clients."""

import json
import struct

import numpy as np
import pytest

from service.serving.dispatch import MOST_JSON_BYTES_IN_PROCESS
from tests.service.api import ok, unique_name

LENGTH = "Inference-Header-Content-Length"
X = np.random.default_rng(0).integers(0, 100, (30, 3)).astype(float)
COLOURS = ["red", "grün", "blue"] * 10
MIXED = {"grams": X[:, 0], "colour": COLOURS, "ripe": X[:, 1] > 50, "zone": X[:, 2] % 3}


@pytest.fixture(scope="module")
def numeric(api):
    labels = np.digitize(X[:, 0], [33, 66]) * 10
    return api.train(api.matrix(X, labels), learner={"probability": True})


@pytest.fixture(scope="module")
def mixed(api):
    columns = {name: np.array(cells).tolist() for name, cells in MIXED.items()}
    columns["y"] = ["süß" if grams > 50 else "sour" for grams in columns["grams"]]
    body = {"columns": list(columns), "rows": list(zip(*columns.values(), strict=True))}
    return api.train(ok(api.post("/datasets?types=zone:category", json=body), 201)["id"])


def tensor(name, data, datatype="FP64", shape=None):
    data = data.tolist() if isinstance(data, np.ndarray) else data
    shape = list(np.shape(data)) if shape is None else shape
    return {"name": name, "datatype": datatype, "shape": shape, "data": data}


def url(version):
    return f"/v2/models/{version['model']}"


def infer(api, version, *inputs, **fields):
    return api.post(f"{url(version)}/infer", json={"inputs": inputs, **fields})


def infer_binary(api, version, *inputs, trailer=b"", **fields):
    """Each input is (name, datatype, shape, bytes)."""
    entries = [
        {"name": n, "datatype": d, "shape": s, "parameters": {"binary_data_size": len(raw)}}
        for n, d, s, raw in inputs
    ]
    head = json.dumps({"inputs": entries, **fields}).encode()
    body = head + b"".join(raw for *_, raw in inputs) + trailer
    return api.post(f"{url(version)}/infer", content=body, headers={LENGTH: str(len(head))})


def framed(*texts):
    return b"".join(struct.pack("<I", len(text)) + text for text in texts)


def outputs(response):
    return {o["name"]: np.reshape(o["data"], o["shape"]).tolist() for o in ok(response)["outputs"]}


def native(api, version, rows, **fields):
    """What /predict answers, under the protocol's names."""
    wanted = ["decision"] + ["probability"] * version["learner"].get("probability", False)
    reply = api.predict(version, rows, outputs=wanted, **fields)
    names = {"predictions": "predict", "decision": "decision_function"}
    names["probability"] = "predict_proba"
    return {name: reply[field] for field, name in names.items() if field in reply}


def refused(response, status, *mentions):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/json"
    assert list(response.json()) == ["error"]
    for mention in mentions:
        assert str(mention) in response.json()["error"]


def test_the_server_describes_itself(api):
    assert ok(api.get("/v2")) == ok(api.get("/v2/"))
    assert ok(api.get("/v2"))["extensions"] == ["binary_tensor_data"]
    for probe in ("live", "ready"):
        assert ok(api.get(f"/v2/health/{probe}")) == {"live": True, "ready": True}


def test_metadata_describes_what_is_taken_and_given(api, numeric, mixed):
    def described(tensors):
        return [(t["name"], t["datatype"], t["shape"]) for t in tensors]

    metadata = ok(api.get(url(numeric)))
    assert (metadata["name"], metadata["versions"]) == (numeric["model"], ["1"])
    assert described(metadata["inputs"]) == [("input", "FP64", [-1, 3])]
    assert described(metadata["outputs"]) == [
        ("predict", "INT64", [-1]),
        ("decision_function", "FP64", [-1, 3]),
        ("predict_proba", "FP64", [-1, 3]),
    ]
    metadata = ok(api.get(f"{url(mixed)}/versions/latest"))
    assert described(metadata["inputs"]) == [
        ("grams", "FP64", [-1]),
        ("colour", "BYTES", [-1]),
        ("ripe", "BOOL", [-1]),
        ("zone", "BYTES", [-1]),
    ]
    assert described(metadata["outputs"]) == [
        ("predict", "BYTES", [-1]),
        ("decision_function", "FP64", [-1, 1]),
    ]
    assert ok(api.get(f"{url(mixed)}/ready")) == {"name": mixed["model"], "ready": True}


def test_flat_nested_and_named_tensors_answer_as_predict_does(api, numeric):
    expected = native(api, numeric, X)
    assert len(set(expected["predict"])) == 3
    by_name = [tensor("x2", X[:, 2:]), tensor("x0", X[:, 0]), tensor("x1", X[:, 1])]
    for inputs in ([tensor("any", X)], [tensor("x0", X.ravel(), shape=[30, 3])], by_name):
        assert outputs(infer(api, numeric, *inputs)) == expected


@pytest.mark.parametrize("kind", ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"])
def test_every_numeric_datatype_is_read_from_bytes(api, numeric, kind):
    datatype = {"u": "UINT", "i": "INT", "f": "FP"}[kind[0]] + str(8 * int(kind[1]))
    x = X if kind[0] == "u" else X - 50
    reply = infer_binary(api, numeric, ("x", datatype, [30, 3], x.astype(f"<{kind}").tobytes()))
    assert outputs(reply) == native(api, numeric, x)


def test_an_output_overrides_the_requests_choice_of_binary(api, numeric):
    wanted = [
        {"name": "predict_proba"},
        {"name": "decision_function", "parameters": {"binary_data": False}},
        {"name": "predict"},
    ]
    fields = {"outputs": wanted, "parameters": {"binary_data_output": True}}
    reply = infer(api, numeric, tensor("x", X), id="r-1", model_name="ignored", **fields)
    length, expected = int(reply.headers[LENGTH]), native(api, numeric, X)
    head = json.loads(reply.content[:length])
    assert [head[key] for key in ("id", "model_name", "model_version")] == [
        "r-1",
        numeric["model"],
        "1",
    ]
    sizes = [output.get("parameters") for output in head["outputs"]]
    assert sizes == [{"binary_data_size": 720}, None, {"binary_data_size": 240}]
    assert head["outputs"][1]["data"] == np.ravel(expected["decision_function"]).tolist()
    values = [*np.ravel(expected["predict_proba"]), *expected["predict"]]
    assert reply.content[length:] == struct.pack("<90d30q", *values)


def test_mixed_columns_with_gaps(api, mixed):
    rows = [[None, "grün", True, 2], [80, None, False, None]]
    expected = native(api, mixed, rows)
    assert outputs(infer(api, mixed, tensor("x", rows, "BYTES"))) == expected
    binary = infer_binary(
        api,
        mixed,
        ("ripe", "BOOL", [2], b"\xff\x00"),
        ("colour", "BYTES", [2, 1], framed("grün".encode(), b"")),
        ("grams", "FP32", [2], struct.pack("<2f", np.nan, 80)),
        ("zone", "FP64", [2], struct.pack("<2d", 2, np.nan)),
    )
    assert outputs(binary) == expected and "parameters" not in binary.json()
    text = framed(b"", "grün".encode(), b"true", b"2", b"80", b"", b"false", b"")
    assert outputs(infer_binary(api, mixed, ("x", "BYTES", [2, 4], text))) == expected


def test_warnings_travel_in_the_parameters(api, mixed):
    cells = {"grams": 1, "colour": "mauve", "ripe": True, "zone": 1, "crate": 7, "y": "sour"}
    reply = ok(infer(api, mixed, *(tensor(name, [cell]) for name, cell in cells.items())))
    expected = [f"{w['code']}: {w['message']}" for w in api.predict(mixed, [cells])["warnings"]]
    assert len(expected) == 2 and reply["parameters"]["warnings"].splitlines() == expected


@pytest.mark.parametrize(
    ("labels", "learner", "datatype"),
    [
        (X[:, 0] > 50, {"probability": True}, "BOOL"),
        (np.where(X[:, 0] > 50, 1, 0.5), {"type": "c_svc"}, "FP64"),
        (X[:, 0] / 7, {"type": "epsilon_svr"}, "FP64"),
        (np.ones(30), {"type": "one_class"}, "INT64"),
    ],
)
def test_predictions_keep_their_type(api, labels, learner, datatype):
    version = api.train(api.matrix(X[:, :1], labels), learner=learner)
    fields = {"threshold": 0.99} if datatype == "BOOL" else {}
    reply = infer(api, version, tensor("any", X[:, 0]), parameters=fields)
    assert reply.json()["outputs"][0]["datatype"] == datatype
    assert outputs(reply) == native(api, version, X[:, :1], **fields)
    if fields:
        assert outputs(reply)["predict"] != native(api, version, X[:, :1])["predict"]


def test_a_sparse_model_takes_a_matrix_or_some_indices(api):
    dataset = api.upload("1 2:1 9:2\n1 2:2\n-1 5:1\n-1 5:2 9:1\n", format="libsvm")["id"]
    version = api.train(dataset, target="label")
    expected = native(api, version, [{"2": 1.5}, {"9": 3}])
    assert outputs(infer(api, version, tensor("x", [[1.5, 0, 0], [0, 0, 3]]))) == expected
    assert (
        outputs(infer(api, version, tensor("x", [["1.5", "0", ""], ["0", "0", "3"]]))) == expected
    )
    assert outputs(infer(api, version, tensor("9", [0, 3]), tensor("2", [1.5, 0]))) == expected
    assert outputs(infer(api, version, tensor("5", [2]))) == native(api, version, [{"5": 2}])
    assert outputs(infer(api, version, tensor("x", [], shape=[0, 3])))["predict"] == []


def test_no_rows_and_many_rows(api, numeric, mixed):
    for version, width in ((numeric, 3), (mixed, 4)):
        assert outputs(infer(api, version, tensor("x", [], shape=[0, width])))["predict"] == []
    many = np.tile(X, (1000, 1))
    fields = {"outputs": [{"name": "predict"}]}
    reply = infer_binary(api, numeric, ("x", "FP64", [30_000, 3], many.tobytes()), **fields)
    assert outputs(reply) == {"predict": native(api, numeric, X)["predict"] * 1000}


ROW = tensor("x", [[1, 2, 3]])


@pytest.mark.parametrize(
    ("fields", "mentions"),
    [
        ({"inputs": []}, ["`inputs`"]),
        ({"inputs": [3]}, ["`inputs[0]`"]),
        ({"inputs": [ROW | {"datatype": ["FP64"]}]}, ["`inputs[0].datatype`", "BYTES"]),
        ({"inputs": [ROW | {"shape": [-1, 3]}]}, ["`inputs[0].shape`"]),
        ({"inputs": [ROW | {"shape": [1, 1, 3]}]}, ["`inputs[0].shape`"]),
        ({"inputs": [ROW | {"shape": [2, 3]}]}, ["6 values", "has 3"]),
        ({"inputs": [ROW | {"shape": [10**15, 3]}]}, ["limit is 100000"]),
        ({"inputs": [ROW | {"data": None}]}, ["`inputs[0].data`"]),
        ({"inputs": [ROW | {"parameters": {"binary_data_size": 0}}]}, ["`inputs[0].data`"]),
        ({"inputs": [tensor("x", [], shape=[0, 2**63])]}, ["[rows, 3]"]),
        ({"inputs": [tensor("x", [1, 2, 3])]}, ["[3]", "[rows, 3]", "'x0'"]),
        ({"inputs": [tensor("x", [[1, 2, 3, 4], [5, 6]], shape=[2, 3])]}, ["Row 0", "3 values"]),
        ({"inputs": [tensor("x", [[1, 2, 3], [4, 5, "six"]])]}, ["Row 1, column 'x2'", "'six'"]),
        ({"inputs": [tensor("x", [1, True, 3], shape=[1, 3])]}, ["Row 0, column 'x1'"]),
        ({"inputs": [tensor("x", [1, [2], 3], shape=[1, 3])]}, ["Row 0, column 'x1'", "an array"]),
        ({"inputs": [tensor("x0", [1]), tensor("x1", [2])]}, ["lacks the feature 'x2'"]),
        ({"inputs": [tensor("x0", [1]), tensor("x1", [2, 3])]}, ["'x1'", "[2]", "[1]"]),
        ({"inputs": [tensor("x0", [1]), tensor("x0", [2])]}, ["named 'x0'"]),
        ({"id": 7}, ["`id`"]),
        ({"parameters": []}, ["`parameters`"]),
        ({"parameters": {"binary_data_output": "yes"}}, ["`parameters.binary_data_output`"]),
        ({"parameters": {"threshold": 2}}, ["`parameters.threshold`"]),
        ({"parameters": {"threshold": 0.5}}, ["two-class"]),
        ({"outputs": {"name": "predict"}}, ["`outputs`"]),
        ({"outputs": [{"name": "label"}]}, ["'label'", "'decision_function'"]),
        ({"outputs": [{"name": "predict", "parameters": {"classification": 2}}]}, ["labels"]),
    ],
)
def test_a_bad_request_is_explained(api, numeric, fields, mentions):
    refused(api.post(f"{url(numeric)}/infer", json={"inputs": [ROW]} | fields), 422, *mentions)


@pytest.mark.parametrize(
    ("datatype", "shape", "raw", "mentions"),
    [
        ("FP64", [1, 3], bytes(12), ["24 bytes", "has 12"]),
        ("FP64", [1, 10**15], bytes(24), ["has 24"]),
        ("FP32", [2, 3], struct.pack("<6f", 0, 0, 0, 0, np.inf, 0), ["Row 1, column 'x1'", "inf"]),
        ("BOOL", [1, 3], bytes(3), ["Row 0, column 'x0'", "false"]),
        ("BYTES", [1, 10**15], framed(b"1"), ["hold 1"]),
        ("BYTES", [1, 3], framed(b"1", b"2", b"3", b"4"), ["hold more"]),
        ("BYTES", [1, 3], framed(b"1", b"2", b"33")[:-1], ["hold 2"]),
        ("BYTES", [1, 3], framed(b"1", b"2", b"\xff"), ["Row 0, column 2", "UTF-8"]),
    ],
)
def test_bad_bytes_are_explained(api, numeric, datatype, shape, raw, mentions):
    refused(infer_binary(api, numeric, ("x", datatype, shape, raw)), 422, *mentions)


def test_huge_json_is_answered_alike_by_a_reader_process(api, numeric):
    given = [("x", "FP64", [30, 3], X.tobytes())]
    fields = {"id": "a", "parameters": {"binary_data_output": True}}
    padding = " " * MOST_JSON_BYTES_IN_PROCESS
    small = infer_binary(api, numeric, *given, **fields)
    huge = infer_binary(api, numeric, *given, **fields, padding=padding)
    assert (huge.content, huge.headers[LENGTH]) == (small.content, small.headers[LENGTH])
    refused(infer(api, numeric, tensor("x", X[:, :2]), padding=padding), 422, "[rows, 3]")
    refused(infer(api, {"model": "absent"}, tensor("x", X), padding=padding), 404, "absent")


def infer_raw(api, version, body):
    return api.post(f"{url(version)}/infer", content=body, headers={LENGTH: "0"})


def test_a_raw_body_is_the_only_input(api, numeric, mixed):
    raw = infer_raw(api, numeric, X.astype("<f8").tobytes())
    described = infer(api, numeric, tensor("x", X), parameters={"binary_data_output": True})
    assert (raw.status_code, raw.content) == (200, described.content)
    assert raw.headers[LENGTH] == described.headers[LENGTH]
    refused(infer_raw(api, numeric, X[0].astype("<f4").tobytes()), 422, "24 bytes of FP64", "12")
    refused(infer_raw(api, numeric, bytes(24 * 100_001)), 422, "100001 rows")
    refused(infer_raw(api, mixed, bytes(32)), 422, "only input", "colour")
    refused(api.post(f"{url(numeric)}/infer", content=b""), 422, "JSON")


def test_a_raw_text_has_no_length_before_it(api):
    version = api.train(api.table(colour=COLOURS, y=[c.upper() for c in COLOURS]))
    reply = infer_raw(api, version, "grün".encode())
    assert reply.content[int(reply.headers[LENGTH]) :].startswith(framed("GRÜN".encode()))
    refused(infer_raw(api, version, "grün".encode("latin-1")), 422, "UTF-8")


def test_a_badly_framed_body_is_explained(api, numeric):
    path = f"{url(numeric)}/infer"
    refused(infer_binary(api, numeric, ("x", "INT8", [1, 3], b"123"), trailer=b"4"), 422, "last 1")
    short = ROW | {"data": None, "parameters": {"binary_data_size": 24}}
    refused(infer(api, numeric, short), 422, "binary_data_size", "0 are left")
    for length in ("-1", "3", "two", "9" * 5000):
        refused(api.post(path, content=b"{}", headers={LENGTH: length}), 400, LENGTH)
    refused(api.post(path, content=b"{"), 422, "not valid JSON")
    refused(api.post(path, content=b"[]"), 422, "The body")


def test_what_does_not_exist_is_explained(api, mixed):
    absent = {"model": unique_name()}
    for response in (
        api.get(url(absent)),
        api.get(f"{url(absent)}/ready"),
        infer(api, absent, ROW),
    ):
        refused(response, 404, absent["model"])
    refused(api.get(f"{url(mixed)}/versions/2/ready"), 404, "no version")
    refused(api.post(f"{url(mixed)}/versions/canary/infer", json={"inputs": [ROW]}), 404, "canary")
    refused(api.post("/v2/models/a%20b/infer", json={"inputs": [ROW]}), 422, "`name`")
    refused(api.get(f"{url(mixed)}/config"), 404, "no route")
    refused(api.get(f"{url(mixed)}/infer"), 405, "GET")
    row = tensor("x", [[1, "red", True, 1]], "BYTES", [1, 4])
    refused(
        infer(api, mixed, row, outputs=[{"name": "predict_proba"}]), 422, "`learner.probability`"
    )
