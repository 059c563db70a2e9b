"""What a prediction can give beside its labels. An entry in `OUTPUTS` defines one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, TypeAlias

from solver.arrays import Floats
from svmd_core.encoding.table_encoder import Inputs
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.schemas import one_of
from svmd_core.tables.cells import as_text


@dataclass(frozen=True)
class Output:
    name: str
    description: str
    compute: Callable[[Pipeline, Inputs, Floats], Floats]
    """From the rows and their decision values to a row of numbers each. Raises if not offered."""
    suffixes: Callable[[Pipeline], Sequence[str]]
    """What follows `name` in the header of each column."""
    is_offered: Callable[[Pipeline], bool] = lambda pipeline: True
    tensor: str | None = None
    """Its name in the inference protocol, if it is served there."""
    may_be_slow: bool = False
    """Whether even one row can take too long for an event loop."""
    first_in_csv: bool = False


def _per_machine(pipeline: Pipeline) -> list[str]:
    n_machines = len(pipeline.model.machines)
    return [""] if n_machines == 1 else [f"_{number}" for number in range(n_machines)]


DECISION = Output(
    name="decision",
    description="One per machine.",
    compute=lambda pipeline, inputs, decision: decision,
    suffixes=_per_machine,
    tensor="decision_function",
)
DISTANCE = Output(
    name="distance",
    description="f(x)/‖w‖, one per machine.",
    compute=lambda pipeline, inputs, decision: pipeline.model.distance(decision),
    suffixes=_per_machine,
    is_offered=lambda pipeline: pipeline.model.has_margin,
    # A model's first distance costs as much as predicting all its support vectors.
    may_be_slow=True,
)
PROBABILITY = Output(
    name="probability",
    description="One per class.",
    compute=lambda pipeline, inputs, decision: pipeline.model.probability(decision),
    suffixes=lambda pipeline: [f"_{as_text(label)}" for label in pipeline.target.classes],
    is_offered=lambda pipeline: pipeline.model.calibrated,
    tensor="predict_proba",
    first_in_csv=True,
)

OUTPUTS = {output.name: output for output in (DECISION, DISTANCE, PROBABILITY)}
OutputName: TypeAlias = Annotated[str, one_of(OUTPUTS)]
