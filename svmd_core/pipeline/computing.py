"""The numbers of a prediction, in bounded memory. k classes have k(k − 1)/2 decision values."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from solver.arrays import Floats
from svmd_core.encoding.table_encoder import Inputs
from svmd_core.errors import Code, ProblemError, numbering_rows
from svmd_core.limits import Limits
from svmd_core.pipeline.output import Batch, Computed, Output
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.steps import Steps

_DECISION_VALUES_AT_ONCE = 2**21


class ReplyTooLargeError(ProblemError):
    n_rows: int
    width: int

    @classmethod
    def of(cls, n_rows: int, width: int, limit: int) -> Self:
        error = cls(
            Code.LIMIT_EXCEEDED,
            f"The reply would hold {n_rows} rows × {width} values and the limit is {limit}; send "
            f"at most {limit // width} rows a call, ask for fewer outputs, or raise "
            "SVMD_MAX_REPLY_VALUES.",
        )
        error.n_rows, error.width = n_rows, width
        return error


def require_reply_room(
    pipeline: Pipeline, n_rows: int, outputs: Sequence[Output], n_kept: int, limits: Limits
) -> None:
    """Refuse a call whose outputs and kept cells are too many, before any is computed."""
    limit = limits.max_reply_values
    # Naming an output's columns is slow, so a rough bound comes first. k classes have at least
    # k − 1 machines.
    if n_rows * (n_kept + len(outputs) * (pipeline.model.n_outputs + 1)) <= limit:
        return
    width = n_kept + sum(len(output.suffixes(pipeline)) for output in outputs)
    if n_rows * width > limit:
        raise ReplyTooLargeError.of(n_rows, width, limit)


def compute_in_steps(
    pipeline: Pipeline,
    inputs: Inputs,
    outputs: Sequence[Output],
    threshold: float | None,
    limits: Limits,
    options: Mapping[str, Any],
    columns: list[str] | None = None,
) -> Steps[tuple[Floats, dict[str, Computed]]]:
    """What `Pipeline.predict` gives, and each output by its name."""
    step = _DECISION_VALUES_AT_ONCE // pipeline.model.n_outputs + 1
    # An output's `fields` describe all the rows together, so they cannot be joined from pieces.
    if inputs.n_rows <= step or any(output.fields for output in outputs):
        decision = yield from pipeline.decision_in_steps(inputs)
        yield
        predicted = pipeline.predict(decision, threshold)
        if not outputs:
            return predicted, {}
        batch = Batch(pipeline, inputs, decision, limits, options, columns)
        return predicted, {output.name: output.compute(batch) for output in outputs}
    predicted, whole = np.empty(inputs.n_rows), dict[str, Computed]()
    for start in range(0, inputs.n_rows, step):
        rows = np.arange(start, min(start + step, inputs.n_rows))
        with numbering_rows(rows):
            predicted[rows], piece = yield from compute_in_steps(
                pipeline, inputs.take(rows), outputs, threshold, limits, options, columns
            )
        for name, computed in piece.items():
            if name not in whole:
                values = np.empty((inputs.n_rows, *computed.values.shape[1:]))
                whole[name] = computed._replace(values=values)
            whole[name].values[rows] = computed.values
    return predicted, whole
