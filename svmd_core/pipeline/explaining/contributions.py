"""The output `contributions`: each feature's Shapley value, against one reference row."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from solver.shapley.changes import Changes
from svmd_core.errors import Code, ProblemError
from svmd_core.limits import Limits
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.pipeline.explaining.reference import Reference, read_reference
from svmd_core.pipeline.explaining.shapley import Explainer
from svmd_core.pipeline.explaining.terms import MOST_TERMS, Term, TermPlayers, as_cell
from svmd_core.pipeline.output import Batch, Computed, Output, per_machine
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.schemas import Cell, Omitted, Reply, Row

_PERMUTATIONS = 128
_NUMBERS_PER_TERM = 4
"""A term in the reply takes about as much memory as this many numbers."""


class Explanation(Reply):
    features: list[str] = Field(description="The order of each machine's `contributions`.")
    method: Literal["exact", "sampled"]
    permutations: Omitted[int] = Field(default=None, description="How many were sampled.")
    reference_decision: list[float] = Field(
        description="Per machine. With a row's contributions it sums to the row's `decision`."
    )
    target_spread: Omitted[float] = Field(
        default=None, description="Regression: the factor that gives the target's units."
    )


def _compute(batch: Batch) -> Computed:
    pipeline, encoder, n_rows = batch.pipeline, batch.pipeline.encoder, batch.inputs.n_rows
    n_features, n_machines = len(pipeline.schema.features), pipeline.model.n_outputs
    reference = read_reference(pipeline, batch.options.get("reference"), batch.columns)
    n_numbers = n_features + encoder.has_text * MOST_TERMS * _NUMBERS_PER_TERM
    n_cells = encoder.dense_width + int(np.count_nonzero(reference.encoded)) * encoder.sparse
    _require_room(n_rows * max(n_machines * n_numbers, n_cells), n_rows, batch.limits)

    n_permutations = batch.options.get("permutations", _PERMUTATIONS)
    explainer, x = Explainer.of(pipeline, n_permutations), encoder.encode(batch.inputs)
    games = [explainer.changes(x, reference.encoded, encoder.column_features)]
    if terms := TermPlayers.of(encoder) if encoder.has_text else None:
        games.append(explainer.changes(x, reference.encoded, terms.players))
        _require_room(len(games[1]) * n_machines, n_rows, batch.limits)
    _require_time(explainer, games, n_rows, batch.limits)

    # The last player is a LIBSVM model's indices that are not features.
    values = np.zeros((n_rows, n_machines, n_features + 1))
    values[games[0].rows, :, games[0].players] = explainer.values(games[0])
    n_sampled = None if explainer.is_exact else n_permutations
    fields = _fields(pipeline, reference, n_sampled)
    if terms:
        fields["terms"] = terms.strongest(games[1], explainer.values(games[1]))
    warnings = [*reference.warnings, *_caveats(n_sampled, bool(values[:, :, -1].any()))]
    return Computed(values[:, :, :-1], fields, warnings)


def _fields(pipeline: Pipeline, reference: Reference, n_sampled: int | None) -> dict[str, Any]:
    explanation = Explanation(
        features=pipeline.schema.names,
        method="exact" if n_sampled is None else "sampled",
        permutations=n_sampled,
        reference_decision=reference.decision.tolist(),
        target_spread=pipeline.target.spread if pipeline.target.task == "regression" else None,
    )
    return {"reference": reference.row, "explanation": explanation.model_dump()}


def _caveats(n_sampled: int | None, unseen_indices_count: bool) -> Iterator[Notice]:
    if n_sampled:
        yield notice(
            WarningCode.SAMPLED_CONTRIBUTIONS,
            f"This version's contributions are estimated from {n_sampled} sampled permutations, "
            "since no formula gives them; their sum is exact, and more `permutations` refine them.",
        )
    if unseen_indices_count:
        yield notice(
            WarningCode.UNKNOWN_COLUMNS,
            "Indices that are not features of this LIBSVM model change its decision values, and "
            "the contributions leave out their share.",
        )


def _require_room(n_numbers: int, n_rows: int, limits: Limits) -> None:
    if n_numbers > limits.max_contributions:
        raise ProblemError(
            Code.LIMIT_EXCEEDED,
            f"Explaining {n_rows} row(s) takes {n_numbers} numbers and the limit is "
            f"{limits.max_contributions}; {'send fewer rows, or ' * (n_rows > 1)}raise "
            "SVMD_MAX_CONTRIBUTIONS.",
        )


def _require_time(
    explainer: Explainer, games: Sequence[Changes], n_rows: int, limits: Limits
) -> None:
    seconds = sum(map(explainer.method.cost, games)) / 1e9
    if seconds > limits.max_explain_seconds:
        remedies = "send fewer rows, or " * (n_rows > 1)
        remedies += "lower `permutations`, or " * (not explainer.is_exact)
        raise ProblemError(
            Code.LIMIT_EXCEEDED,
            f"Explaining {n_rows} row(s) would take about {seconds:.0f} s and the limit is "
            f"{limits.max_explain_seconds} s; {remedies}raise SVMD_MAX_EXPLAIN_SECONDS.",
        )


def _term_columns(pipeline: Pipeline, computed: Computed) -> Iterator[tuple[str, list[str]]]:
    if terms := computed.fields.get("terms"):
        for machine, suffix in enumerate(per_machine(pipeline)):
            yield f"terms{suffix}", [as_cell(row[machine]) for row in terms]


CONTRIBUTIONS = Output(
    name="contributions",
    description="Per machine, each feature's Shapley value. They sum to f(row) − f(`reference`).",
    compute=_compute,
    suffixes=lambda pipeline: [
        f"{machine}_{name}" for machine in per_machine(pipeline) for name in pipeline.schema.names
    ],
    more_columns=_term_columns,
    options={
        "reference": Annotated[
            Row,
            Field(
                description="The row that `contributions` compare with. By default the training "
                "medians, the commonest categories and empty text."
            ),
        ],
        "permutations": Annotated[
            int,
            Field(
                ge=2,
                le=10_000,
                multiple_of=2,
                description=f"For `contributions` that are sampled; {_PERMUTATIONS} by default.",
            ),
        ],
    },
    fields={
        "reference": Annotated[dict[str, Cell], Field(description="Of `contributions`.")],
        "explanation": Explanation,
        "terms": Annotated[
            list[list[list[Term]]],
            Field(description="For text: per row and machine, the strongest terms."),
        ],
    },
    row_type=list[list[float]],
    may_be_slow=True,
)
