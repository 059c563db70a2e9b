"""Reading an inference request and writing its reply.

Requests are checked by hand, since `schemas.InferRequest` would copy every value once more.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from service.errors import ServiceCode
from service.serving.replies import Rendered
from service.settings import Settings
from service.v2.tensors import DATATYPES, Tensor, cells_from_bytes, cells_from_json
from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.json_text import parse_json
from svmd_core.limits import check_prediction_size
from svmd_core.notices import Notice

JSON_LENGTH_HEADER = "Inference-Header-Content-Length"


@dataclass(frozen=True, eq=False, slots=True)
class Call:
    id: str | None
    inputs: list[Tensor]
    outputs: dict[str, bool]
    """The outputs asked for, and whether each is to be binary; empty asks for all."""
    binary: bool
    """Whether the outputs are to be binary when none is named."""
    threshold: float | None
    options: dict[str, Any]
    """For the outputs."""

    @property
    def n_rows(self) -> int:
        return self.inputs[0].shape[0]


def read_call(body: bytes, json_length: int, settings: Settings) -> Call:
    document = parse_json(body[:json_length], settings.max_json_depth)
    if not isinstance(document, dict):
        raise _invalid("The body", "an object with `inputs`")
    call_id = document.get("id")
    if not (call_id is None or isinstance(call_id, str)):
        raise _invalid("`id`", "a string")
    parameters = _parameters(document, "")
    threshold = parameters.get("threshold")
    if threshold is not None and not (type(threshold) in (int, float) and 0 <= threshold <= 1):
        raise _invalid("`parameters.threshold`", "a number from 0 to 1")
    options = {}
    if (coverage := parameters.get("coverage")) is not None:
        if not (type(coverage) is float and 0 < coverage < 1):
            raise _invalid("`parameters.coverage`", "a number between 0 and 1")
        options["coverage"] = coverage
    binary = _flag(parameters, "binary_data_output", "", default=False)
    inputs = _read_inputs(document.get("inputs"), memoryview(body)[json_length:], settings)
    outputs = _read_outputs(document.get("outputs"), binary)
    return Call(call_id, inputs, outputs, binary, threshold, options)


def write_reply(
    call: Call, model: str, version: int, outputs: Sequence[Tensor], warnings: Sequence[Notice]
) -> Rendered:
    document: dict[str, Any] = {"model_name": model, "model_version": str(version)}
    if call.id is not None:
        document["id"] = call.id
    if warnings:
        # The protocol allows only single values here.
        document["parameters"] = {"warnings": "\n".join(f"{w.code}: {w.message}" for w in warnings)}
    document["outputs"], raw = [], []
    for tensor in outputs:
        entry: dict[str, Any] = {
            "name": tensor.name,
            "datatype": tensor.datatype,
            "shape": tensor.shape,
        }
        if call.outputs.get(tensor.name, call.binary):
            raw.append(tensor.to_bytes())
            entry["parameters"] = {"binary_data_size": len(raw[-1])}
        else:
            entry["data"] = tensor.cells
        document["outputs"].append(entry)
    text = orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)
    if not raw:
        return Rendered(text, {"Content-Type": "application/json"}, model, call.n_rows)
    headers = {JSON_LENGTH_HEADER: str(len(text)), "Content-Type": "application/octet-stream"}
    return Rendered(b"".join([text, *raw]), headers, model, call.n_rows)


def parsing_cost(n_bytes: int, stated: str | None) -> int:
    """As bytes of JSON. Binary tensors need no parsing, and far less memory."""
    if stated is None or not (stated.isdecimal() and len(stated) < 20):
        return n_bytes
    return min(n_bytes, int(stated) + n_bytes // 4)


def json_length_of(body: bytes, stated: str | None) -> int:
    if stated is None:
        return len(body)
    if not (stated.isdecimal() and len(stated) < 20 and int(stated) <= len(body)):
        raise ProblemError(
            ServiceCode.MALFORMED_REQUEST,
            f"{JSON_LENGTH_HEADER} is {quoted(stated)} and the body has {len(body)} bytes; "
            "give the length of the JSON that the body starts with.",
        )
    return int(stated)


def _read_inputs(entries: object, raw: memoryview, settings: Settings) -> list[Tensor]:
    if not isinstance(entries, list) or not 0 < len(entries) <= settings.max_columns:
        raise _invalid("`inputs`", f"an array of 1 to {settings.max_columns} tensors")
    tensors = []
    for position, entry in enumerate(entries):
        path = f"inputs[{position}]."
        name = _name(entry, path)
        datatype, data = entry.get("datatype"), entry.get("data")
        if datatype not in DATATYPES:
            raise _invalid(f"`{path}datatype`", f"one of {', '.join(DATATYPES)}")
        shape = _shape(entry.get("shape"), path, settings)
        size = _parameters(entry, path).get("binary_data_size")
        if size is None and isinstance(data, list):
            tensors.append(Tensor(name, datatype, shape, cells_from_json(name, shape, data)))
        elif size is None or data is not None:
            raise _invalid(f"`{path}data`", "an array, or absent if there is a `binary_data_size`")
        elif type(size) is int and 0 <= size <= len(raw):
            cells, raw = cells_from_bytes(name, datatype, shape, raw[:size]), raw[size:]
            tensors.append(Tensor(name, datatype, shape, cells))
        else:
            raise _invalid(
                f"`{path}parameters.binary_data_size`",
                f"a count of bytes, of which {len(raw)} are left after the JSON",
            )
    if raw:
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"The last {len(raw)} bytes of the body belong to no input; "
            "check each `binary_data_size`.",
        )
    return tensors


def _shape(shape: object, path: str, settings: Settings) -> list[int]:
    if not (
        isinstance(shape, list)
        and len(shape) in (1, 2)
        and all(type(size) is int and size >= 0 for size in shape)
    ):
        raise _invalid(f"`{path}shape`", "[rows, features] or, for one column, [rows]")
    check_prediction_size(shape[0], settings, "split them over several calls")
    return shape


def _read_outputs(entries: object, binary: bool) -> dict[str, bool]:
    if not (entries is None or isinstance(entries, list)):
        raise _invalid("`outputs`", "an array of objects, each with a `name`")
    outputs = {}
    for position, entry in enumerate(entries or ()):
        path = f"outputs[{position}]."
        name, parameters = _name(entry, path), _parameters(entry, path)
        if parameters.get("classification"):
            raise _invalid(f"`{path}parameters.classification`", "absent; `predict` holds labels")
        outputs[name] = _flag(parameters, "binary_data", path, default=binary)
    return outputs


def _name(entry: object, path: str) -> str:
    if isinstance(entry, dict) and isinstance(name := entry.get("name"), str):
        return name
    raise _invalid(f"`{path.removesuffix('.')}`", "an object with a `name` that is a string")


def _parameters(owner: dict[str, Any], path: str) -> dict[str, Any]:
    parameters = owner.get("parameters")
    if not (parameters is None or isinstance(parameters, dict)):
        raise _invalid(f"`{path}parameters`", "an object")
    return parameters or {}


def _flag(parameters: dict[str, Any], name: str, path: str, *, default: bool) -> bool:
    flag = parameters.get(name)
    if not (flag is None or isinstance(flag, bool)):
        raise _invalid(f"`{path}parameters.{name}`", "true or false")
    return default if flag is None else flag


def _invalid(subject: str, wanted: str) -> ProblemError:
    return ProblemError(Code.INVALID_REQUEST, f"{subject} is not valid: it should be {wanted}.")
