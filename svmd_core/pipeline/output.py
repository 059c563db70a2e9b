"""The interface of something that a prediction can give beside its labels."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from solver.arrays import Floats
from svmd_core.encoding.table_encoder import Inputs
from svmd_core.limits import Limits
from svmd_core.notices import Notice
from svmd_core.pipeline.pipeline import Pipeline


class Batch(NamedTuple):
    """The rows of one request."""

    pipeline: Pipeline
    inputs: Inputs
    decision: Floats
    limits: Limits
    options: Mapping[str, Any] = {}
    """Those that the request gives, already validated."""
    columns: list[str] | None = None
    """The request's names for rows that are arrays."""


class Computed(NamedTuple):
    values: Floats
    """Its first axis is the rows."""
    fields: Mapping[str, Any] = {}
    """More for the JSON reply, as plain values."""
    warnings: Sequence[Notice] = ()


@dataclass(frozen=True)
class Output:
    name: str
    description: str
    compute: Callable[[Batch], Computed]
    """Raises if the output is not offered."""
    suffixes: Callable[[Pipeline], Sequence[str]]
    """What follows `name` in the header of each column, for a row's values laid flat."""
    is_offered: Callable[[Pipeline], bool] = lambda pipeline: True
    options: Mapping[str, Any] = field(default_factory=dict)
    """The optional fields of a request that it reads, with their annotations."""
    fields: Mapping[str, Any] = field(default_factory=dict)
    """What it may add to the reply, with annotations for the OpenAPI document."""
    row_type: Any = list[float]
    tensor: str | None = None
    """Its name in the inference protocol, if it is served there."""
    only_if_named: bool = False
    """Whether a call of that protocol which names no outputs leaves it out."""
    may_be_slow: bool = False
    """Whether even one row can take too long for an event loop."""
    first_in_csv: bool = False
    more_columns: Callable[[Pipeline, Computed], Iterable[tuple[str, list[str]]]] = lambda *_: ()
    """For CSV, the titles and cells of any of its `fields` that have an entry for each row."""


def per_machine(pipeline: Pipeline) -> list[str]:
    n_machines = pipeline.model.n_outputs
    return [""] if n_machines == 1 else [f"_{number}" for number in range(n_machines)]
