"""A version's answers as tensors, under the names that scikit-learn's model servers use."""

from collections.abc import Collection

import numpy as np

from service.inference.schemas import TensorMetadata
from service.inference.tensors import Tensor
from service.models.pipeline import Pipeline
from service.preprocessing.target import Target
from solver.arrays import Floats, Matrix
from svmd_core.errors import Code, ProblemError, listed

PREDICT, DECISION, PROBABILITY = "predict", "decision_function", "predict_proba"

_DATATYPE_OF_LABELS: dict[tuple[type, ...], str] = {
    (str,): "BYTES",
    (bool,): "BOOL",
    (int,): "INT64",
}


def describe_outputs(pipeline: Pipeline) -> list[TensorMetadata]:
    widths = {DECISION: len(pipeline.model.machines), PROBABILITY: len(pipeline.target.classes)}
    return [
        TensorMetadata(name=name, datatype=_label_datatype(pipeline.target), shape=[-1])
        if name == PREDICT
        else TensorMetadata(name=name, datatype="FP64", shape=[-1, widths[name]])
        for name in _offered(pipeline)
    ]


def compute_outputs(
    pipeline: Pipeline, x: Matrix, names: Collection[str], threshold: float | None
) -> list[Tensor]:
    """The named outputs in that order, or all if none is named."""
    offered = _offered(pipeline)
    if unknown := [name for name in names if name not in offered]:
        remedy = ", or train with `learner.probability`" if PROBABILITY in unknown else ""
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"This version has no output {listed(unknown)}; choose from {listed(offered)}{remedy}.",
        )
    decision = pipeline.decision(x)
    tensors = []
    for name in names or offered:
        if name == PREDICT:
            tensors.append(_labels(pipeline, pipeline.predict(decision, threshold)))
        else:
            values = decision if name == DECISION else pipeline.probability(decision)
            tensors.append(Tensor(name, "FP64", list(values.shape), values.ravel()))
    return tensors


def _offered(pipeline: Pipeline) -> tuple[str, ...]:
    return (PREDICT, DECISION, PROBABILITY) if pipeline.calibrated else (PREDICT, DECISION)


def _label_datatype(target: Target) -> str:
    """FP64 for regression, and for classes of which some are fractions."""
    return _DATATYPE_OF_LABELS.get(tuple(set(map(type, target.classes))), "FP64")


def _labels(pipeline: Pipeline, predicted: Floats) -> Tensor:
    target, shape = pipeline.target, [len(predicted)]
    datatype = _label_datatype(target)
    if datatype == "BYTES":
        return Tensor(PREDICT, datatype, shape, pipeline.labels(predicted))
    if target.classes:
        predicted = np.array(target.classes)[predicted.astype(np.intp)]
    return Tensor(PREDICT, datatype, shape, predicted)
