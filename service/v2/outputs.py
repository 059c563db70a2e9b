"""A version's answers as tensors, under the names that scikit-learn's model servers use."""

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from service.v2.messages import Call
from service.v2.schemas import TensorMetadata
from service.v2.tensors import Cells, Tensor
from solver.arrays import Floats
from svmd_core.encoding.table_encoder import Inputs
from svmd_core.errors import Code, ProblemError, listed
from svmd_core.limits import Limits
from svmd_core.pipeline.computing import compute_in_steps, require_reply_room
from svmd_core.pipeline.intervals import INTERVAL
from svmd_core.pipeline.output import Output
from svmd_core.pipeline.outputs import OUTPUTS, PROBABILITY
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.steps import Steps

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


@dataclass(frozen=True, eq=False)
class _Offer:
    """A version's outputs, worked out once and not at each call."""

    names: list[str]
    usual: list[str]
    label_datatype: str
    """FP64 for regression, and for classes of which some are fractions."""
    classes: NDArray[Any] | None
    """Unless they are text, or there are none."""


_offers: WeakKeyDictionary[Pipeline, _Offer] = WeakKeyDictionary()


def describe_outputs(pipeline: Pipeline) -> list[TensorMetadata]:
    offer = _offer_of(pipeline)
    return [
        TensorMetadata(name=name, datatype=offer.label_datatype, shape=[-1])
        if name == PREDICT
        else TensorMetadata(
            name=name, datatype="FP64", shape=[-1, len(TENSORS[name].suffixes(pipeline))]
        )
        for name in offer.names
    ]


def choose_outputs(pipeline: Pipeline, call: Call, limits: Limits) -> list[Output]:
    """Those beside the labels that the call asks for. Refuses a reply that is too large."""
    offer = _offer_of(pipeline)
    if call.outputs and (unknown := [name for name in call.outputs if name not in offer.names]):
        remedy = "".join(_REMEDIES.get(name, "") for name in unknown)
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"This version has no output {listed(unknown)}; choose from "
            f"{listed(offer.names)}{remedy}.",
        )
    wanted = [TENSORS[name] for name in call.outputs or offer.usual if name != PREDICT]
    require_reply_room(pipeline, call.n_rows, wanted, 0, limits)
    return wanted


def compute_outputs(
    pipeline: Pipeline, inputs: Inputs, call: Call, limits: Limits
) -> Steps[tuple[list[Tensor], Floats]]:
    """The named outputs in that order, or the usual ones if none is named; and the predictions."""
    offer, wanted = _offer_of(pipeline), choose_outputs(pipeline, call, limits)
    predicted, computed = yield from compute_in_steps(
        pipeline, inputs, wanted, call.threshold, limits, call.options
    )
    tensors = []
    for name in call.outputs or offer.usual:
        if name == PREDICT:
            tensors.append(_labels(pipeline, offer, predicted))
        else:
            values = computed[TENSORS[name].name].values
            tensors.append(Tensor(name, "FP64", list(values.shape), values.ravel()))
    return tensors, predicted


def _offer_of(pipeline: Pipeline) -> _Offer:
    if (offer := _offers.get(pipeline)) is None:
        names = [PREDICT, *(name for name, each in TENSORS.items() if each.is_offered(pipeline))]
        classes = pipeline.target.classes
        datatype = _DATATYPE_OF_LABELS.get(tuple(set(map(type, classes))), "FP64")
        numbers = np.array(classes) if classes and datatype != "BYTES" else None
        usual = [name for name in names if name not in _ONLY_IF_NAMED]
        offer = _offers[pipeline] = _Offer(names, usual, datatype, numbers)
    return offer


def _labels(pipeline: Pipeline, offer: _Offer, predicted: Floats) -> Tensor:
    cells: Cells = predicted
    if offer.label_datatype == "BYTES":
        cells = pipeline.target.labels(predicted)
    elif offer.classes is not None:
        cells = offer.classes[predicted.astype(np.intp)]
    return Tensor(PREDICT, offer.label_datatype, [len(predicted)], cells)
