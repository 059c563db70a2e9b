"""A version's answers as tensors, under the names that scikit-learn's model servers use."""

import numpy as np

from service.v2.messages import Call
from service.v2.schemas import TensorMetadata
from service.v2.tensors import Tensor
from solver.arrays import Floats
from svmd_core.encoding.table_encoder import Inputs
from svmd_core.errors import Code, ProblemError, listed
from svmd_core.limits import Limits
from svmd_core.pipeline.computing import compute, require_reply_room
from svmd_core.pipeline.intervals import INTERVAL
from svmd_core.pipeline.outputs import OUTPUTS, PROBABILITY
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.target import Target

PREDICT = "predict"
TENSORS = {output.tensor: output for output in OUTPUTS.values() if output.tensor}

_ONLY_IF_NAMED = {name for name, output in TENSORS.items() if output.only_if_named}
_REMEDIES = {
    PROBABILITY.tensor: ", or train with `learner.probability`",
    INTERVAL.tensor: ", or train a regression with `cv`",
}
_DATATYPE_OF_LABELS: dict[tuple[type, ...], str] = {
    (str,): "BYTES",
    (bool,): "BOOL",
    (int,): "INT64",
}


def describe_outputs(pipeline: Pipeline) -> list[TensorMetadata]:
    return [
        TensorMetadata(name=name, datatype=_label_datatype(pipeline.target), shape=[-1])
        if name == PREDICT
        else TensorMetadata(
            name=name, datatype="FP64", shape=[-1, len(TENSORS[name].suffixes(pipeline))]
        )
        for name in _offered(pipeline)
    ]


def compute_outputs(
    pipeline: Pipeline, inputs: Inputs, call: Call, limits: Limits
) -> tuple[list[Tensor], Floats]:
    """The named outputs in that order, or the usual ones if none is named; and the predictions."""
    offered = _offered(pipeline)
    names = list(call.outputs) or [name for name in offered if name not in _ONLY_IF_NAMED]
    if unknown := [name for name in names if name not in offered]:
        remedy = "".join(_REMEDIES.get(name, "") for name in unknown)
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"This version has no output {listed(unknown)}; choose from {listed(offered)}{remedy}.",
        )
    wanted = [TENSORS[name] for name in names if name != PREDICT]
    require_reply_room(pipeline, inputs.n_rows, wanted, 0, limits)
    predicted, computed = compute(pipeline, inputs, wanted, call.threshold, limits, call.options)
    tensors = []
    for name in names:
        if name == PREDICT:
            tensors.append(_labels(pipeline, predicted))
        else:
            values = computed[TENSORS[name].name].values
            tensors.append(Tensor(name, "FP64", list(values.shape), values.ravel()))
    return tensors, predicted


def _offered(pipeline: Pipeline) -> list[str]:
    return [PREDICT, *(name for name, output in TENSORS.items() if output.is_offered(pipeline))]


def _label_datatype(target: Target) -> str:
    """FP64 for regression, and for classes of which some are fractions."""
    return _DATATYPE_OF_LABELS.get(tuple(set(map(type, target.classes))), "FP64")


def _labels(pipeline: Pipeline, predicted: Floats) -> Tensor:
    target, shape = pipeline.target, [len(predicted)]
    datatype = _label_datatype(target)
    if datatype == "BYTES":
        return Tensor(PREDICT, datatype, shape, target.labels(predicted))
    if target.classes:
        predicted = np.array(target.classes)[predicted.astype(np.intp)]
    return Tensor(PREDICT, datatype, shape, predicted)
