"""A version as an ONNX file of plain float64 operators, from its features to its labels.

The SVM operators of `ai.onnx.ml` would not do: they are float32, and one-vs-one only.
"""

from collections.abc import Iterable, Sequence
from importlib import metadata
from typing import Any

import numpy as np
import onnx
import orjson
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from svmd_core.encoding.schema import Feature
from svmd_core.errors import listed, not_exportable, quoted
from svmd_core.graph import Graph, LoopBody, Node, Tensor
from svmd_core.limits import Limits
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.schemas import Label
from svmd_core.versions.description import Version

_OPSET, _IR_VERSION = 19, 9
"""The first in which `Equal` compares strings."""
_ROWS = "N"


def write_onnx_file(version: Version, pipeline: Pipeline, limits: Limits) -> bytes:
    graph, target = Graph(limits.max_dense_cells), pipeline.target
    outputs = _outputs(graph, pipeline)
    if taken := [name for name in outputs if name in pipeline.schema.positions]:
        raise not_exportable(
            f"ONNX cannot give the feature {quoted(taken[0])} the name of an output",
            "train with the column renamed",
        )
    label_type = _label_array(target.classes).dtype if target.classes else np.dtype(np.float64)
    declared = [
        _value("prediction", helper.np_dtype_to_tensor_dtype(label_type), [_ROWS]),
        _value("decision", TensorProto.DOUBLE, [_ROWS, pipeline.model.n_outputs]),
        _value("probability", TensorProto.DOUBLE, [_ROWS, len(target.classes)]),
    ]
    writer = _Writer(pipeline.schema.names)
    named = [
        helper.make_node("Identity", [writer.name(tensor)], [name])
        for name, tensor in outputs.items()
    ]
    model = helper.make_model(
        helper.make_graph(
            [*map(writer.node, graph.nodes), *named],
            f"{version.model}-{version.version}",
            list(map(_input, pipeline.schema.features)),
            declared[: len(outputs)],
        ),
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", _OPSET)],
        producer_name="svmd",
        producer_version=metadata.version("svmd"),
        model_version=version.version,
    )
    # Added last, since `make_graph` and `make_model` would each copy them.
    for tensor, array in graph.constants.items():
        model.graph.initializer.append(numpy_helper.from_array(array, writer.name(tensor)))
    if target.classes:
        helper.set_model_props(model, {"classes": orjson.dumps(target.classes).decode()})
    return bytes(model.SerializeToString())


def _outputs(graph: Graph, pipeline: Pipeline) -> dict[str, Tensor]:
    """As `Pipeline.decision` and `Pipeline.predict`."""
    model, target = pipeline.model, pipeline.target
    x = pipeline.encoder.encode_in_graph(graph)
    for step in pipeline.transforms.steps:
        x = step.apply_in_graph(x)
    decision = model.decision_in_graph(x)
    if target.task == "regression":
        values = decision * target.spread + target.center
        return {"prediction": values.op("Squeeze", [1]), "decision": decision}
    probability = model.probability_in_graph(decision) if model.calibrated else None
    if pipeline.threshold is None:
        codes = model.codes_in_graph(decision, probability)
    else:
        codes = (decision > pipeline.threshold).cast(np.int64).op("Squeeze", [1])
    labels = graph.tensor(_label_array(target.classes)).take(codes, axis=0)
    outputs = {"prediction": labels, "decision": decision}
    return outputs if probability is None else outputs | {"probability": probability}


def _label_array(classes: Sequence[Label]) -> NDArray[Any]:
    array = np.array(classes, object if isinstance(classes[0], str) else None)
    is_text = all(isinstance(label, str) for label in classes)
    if not (is_text or (array.dtype.kind in "biuf" and array.tolist() == list(classes))):
        raise not_exportable(
            f"No one type of ONNX holds the classes {listed(classes)}",
            "train with the target as a category",
        )
    return array


def _input(feature: Feature) -> onnx.ValueInfoProto:
    kind = TensorProto.STRING if feature.type == "category" else TensorProto.DOUBLE
    return _value(feature.name, kind, [_ROWS, feature.width] if feature.width else [_ROWS])


def _value(name: str, kind: int, shape: Sequence[str | int] | None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, kind, shape)


class _Writer:
    """Gives the numbered tensors names that no feature has."""

    def __init__(self, features: Iterable[str]) -> None:
        starts = {name.rstrip("0123456789") for name in features}
        self._prefix = "t"
        while self._prefix in starts:
            self._prefix += "_"

    def name(self, tensor: Tensor) -> str:
        return tensor.name if isinstance(tensor.name, str) else f"{self._prefix}{tensor.name}"

    def node(self, node: Node) -> onnx.NodeProto:
        attributes = {name: self._attribute(value) for name, value in node.attributes.items()}
        inputs, outputs = (list(map(self.name, each)) for each in (node.inputs, node.outputs))
        return helper.make_node(node.operator, inputs, outputs, **attributes)

    def _attribute(self, value: Any) -> Any:
        if isinstance(value, np.dtype):
            return helper.np_dtype_to_tensor_dtype(value)
        return self._loop_body(value) if isinstance(value, LoopBody) else value

    def _loop_body(self, body: LoopBody) -> onnx.GraphProto:
        def carried(condition: Tensor, *state: Tensor) -> list[onnx.ValueInfoProto]:
            values = (_value(self.name(each), TensorProto.DOUBLE, None) for each in state)
            return [_value(self.name(condition), TensorProto.BOOL, []), *values]

        number = _value(self.name(body.inputs[0]), TensorProto.INT64, [])
        inputs = [number, *carried(*body.inputs[1:])]
        nodes = list(map(self.node, body.nodes))
        return helper.make_graph(nodes, "step", inputs, carried(*body.outputs))
