"""What a prediction can give beside its labels. An entry in `OUTPUTS` defines one."""

from collections.abc import Collection
from typing import Annotated, Any, TypeAlias

from pydantic import BaseModel, create_model

from svmd_core.errors import Code, ProblemError
from svmd_core.learners.class_scores import class_scores
from svmd_core.pipeline.explaining.contributions import CONTRIBUTIONS
from svmd_core.pipeline.intervals import INTERVAL
from svmd_core.pipeline.output import Batch, Computed, Output, per_machine
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.schemas import one_of
from svmd_core.tables.cells import as_text

DECISION = Output(
    name="decision",
    description="One per machine.",
    compute=lambda batch: Computed(batch.decision),
    suffixes=per_machine,
    tensor="decision_function",
)
DISTANCE = Output(
    name="distance",
    description="f(x)/‖w‖, one per machine.",
    compute=lambda batch: Computed(batch.pipeline.model.distance(batch.decision)),
    suffixes=per_machine,
    is_offered=lambda pipeline: pipeline.model.has_margin,
    # A model's first distance costs as much as predicting all its support vectors.
    may_be_slow=True,
)
PROBABILITY = Output(
    name="probability",
    description="One per class.",
    compute=lambda batch: Computed(batch.pipeline.model.probability(batch.decision)),
    suffixes=lambda pipeline: [f"_{as_text(label)}" for label in pipeline.target.classes],
    is_offered=lambda pipeline: pipeline.model.calibrated,
    tensor="predict_proba",
    first_in_csv=True,
)


def _has_class_scores(pipeline: Pipeline) -> bool:
    return pipeline.model.expansion.scheme == "ovo" and len(pipeline.target.classes) > 2


def _class_scores(batch: Batch) -> Computed:
    if not _has_class_scores(batch.pipeline):
        raise ProblemError(
            Code.INVALID_REQUEST,
            "This version has no `class_score`, which sums up one-vs-one machines of three or "
            "more classes; ask for `decision` instead.",
        )
    return Computed(class_scores(batch.decision, len(batch.pipeline.target.classes)))


CLASS_SCORE = Output(
    name="class_score",
    description="One per class: its votes, and a fraction that breaks ties, as in scikit-learn.",
    compute=_class_scores,
    suffixes=lambda pipeline: [f"_{code}" for code in range(len(pipeline.target.classes))],
    is_offered=_has_class_scores,
)

OUTPUTS = {
    output.name: output
    for output in (DECISION, DISTANCE, CLASS_SCORE, PROBABILITY, INTERVAL, CONTRIBUTIONS)
}
OutputName: TypeAlias = Annotated[str, one_of(OUTPUTS)]

OPTIONS = {option: output for output in OUTPUTS.values() for option in output.options}
"""Each option's name, and the output that reads it."""
_OPTION_FIELDS: dict[str, Any] = {
    option: (output.options[option] | None, None) for option, output in OPTIONS.items()
}


class OutputOptions(create_model("Options", __base__=BaseModel, **_OPTION_FIELDS)):  # type: ignore[misc]
    """A base of every request for predictions, which gives it the outputs' options as fields."""

    def options_for(self, outputs: Collection[str]) -> dict[str, Any]:
        given = {name: value for name in OPTIONS if (value := getattr(self, name)) is not None}
        for name in given:
            if (output := OPTIONS[name].name) not in outputs:
                raise ProblemError(
                    Code.INVALID_REQUEST,
                    f"`{name}` goes with the output `{output}`; add that to `outputs`.",
                )
        return given
