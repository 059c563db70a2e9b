"""A version's margins, errors and bounds, from its model's own analysis."""

from typing import Any

import numpy as np
from pydantic import ValidationError

import solver
from svmd_core.errors import Code, ProblemError
from svmd_core.inspection.diagnostics_report import (
    ColumnWeight,
    Diagnostics,
    DiagnosticsQuery,
    MachineDiagnostics,
    Mercer,
    Slack,
)
from svmd_core.inspection.linear import has_room_for_w, weights_of
from svmd_core.inspection.terms import strongest_terms
from svmd_core.learners.analysis import Analysis, History
from svmd_core.learners.outcomes import solver_errors_as_problems
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.versions.description import Version

_VC_FIGURES = ("vc_dimension", "vc_confidence", "vc_bound")


def diagnose(version: Version, pipeline: Pipeline, query: DiagnosticsQuery) -> Diagnostics:
    try:
        with np.errstate(over="raise", invalid="raise"), solver_errors_as_problems():
            analysis = pipeline.model.analyse(history_of(version, pipeline))
            machines = [
                _machine(pipeline, analysis, index, query, terms)
                for index, terms in enumerate(strongest_terms(pipeline, query.top))
            ]
            return Diagnostics(
                model=version.model,
                version=version.version,
                delta=query.delta,
                machines=machines,
                mercer=_mercer(pipeline.model.geometry) if analysis.has_kernel_matrix else None,
                estimates=[
                    name
                    for name in (*_VC_FIGURES, *analysis.estimates)
                    if any(getattr(machine, name) is not None for machine in machines)
                ],
                notes=_notes(pipeline, analysis, machines),
            )
    except (FloatingPointError, ValidationError) as error:
        raise ProblemError(
            Code.KERNEL_OVERFLOW,
            "The version's figures overflow; train it on scaled features, or with a lower C.",
        ) from error


def history_of(version: Version, pipeline: Pipeline) -> History:
    width = pipeline.transforms.width(pipeline.encoder.n_feature_columns)
    return History(version.learner, version.training, version.n_rows, bool(version.weight), width)


def _machine(
    pipeline: Pipeline,
    analysis: Analysis,
    index: int,
    query: DiagnosticsQuery,
    terms: list[ColumnWeight] | None,
) -> MachineDiagnostics:
    machine, classes = pipeline.model.machines[index], pipeline.target.classes
    own = analysis.machines[index]
    figures = {name: value for name, value in vars(own).items() if name != "slacks"}
    if own.slacks is not None:
        beyond = np.flatnonzero(own.slacks > analysis.slack_tolerance)
        worst = beyond[np.argsort(-own.slacks[beyond], kind="stable")[: query.top]]
        rows = pipeline.model.vector_rows
        figures["slack_sum"] = own.slacks.sum() if len(beyond) else 0.0
        figures["largest_slacks"] = [
            Slack(row=None if rows is None else rows[at], support=at, slack=slack)
            for at, slack in zip(machine.support[worst], own.slacks[worst], strict=True)
        ]
    if own.n_rows and own.n_errors is not None:
        figures["empirical_risk"] = own.n_errors / own.n_rows
    if own.n_rows and own.vc_dimension:
        figures |= _bound(own.vc_dimension, own.n_rows, query.delta, figures.get("empirical_risk"))
    if pipeline.model.is_linear and has_room_for_w(pipeline):
        figures["w"], figures["w_original"] = weights_of(pipeline, index)
    return MachineDiagnostics(
        cell=pipeline.model.machine_cell(index),
        positive=None if machine.positive is None else classes[machine.positive],
        negative=None if machine.negative is None else classes[machine.negative],
        strongest_terms=terms,
        **figures,
    )


def _bound(h: int, m: int, delta: float, risk: float | None) -> dict[str, Any]:
    if h >= m:
        return {"vc_vacuous": True}
    confidence = solver.vc_confidence(h, m, delta)
    if risk is None:
        return {"vc_confidence": confidence}
    bound = risk + confidence
    return {"vc_confidence": confidence, "vc_bound": bound, "vc_vacuous": bound >= 1}


def _mercer(geometry: solver.Geometry) -> Mercer:
    return Mercer(
        positive_semidefinite=geometry.semidefinite,
        min_eigenvalue=geometry.eigenvalues[-1] if len(geometry.eigenvalues) else None,
        eigenvalues=geometry.eigenvalues.tolist(),
    )


def _notes(pipeline: Pipeline, analysis: Analysis, machines: list[MachineDiagnostics]) -> list[str]:
    def among(count: int) -> str:
        return f" for {count} of the {len(machines)} machines" if len(machines) > 1 else ""

    n_unbounded = sum(bool(m.vc_vacuous) and m.vc_confidence is None for m in machines)
    n_vacuous = sum(bool(m.vc_vacuous) for m in machines) - n_unbounded
    n_flat = sum(m.w_norm == 0 for m in machines)
    notes = {
        f"There is no VC bound{among(n_unbounded)}: the VC dimension is at least the number "
        "of rows. That is no verdict on the model; cross-validate it.": n_unbounded,
        f"The VC bound is vacuous{among(n_vacuous)}: it is 1 or more, as no error rate can "
        "be. That is no verdict on the model; cross-validate it.": n_vacuous,
        "The VC figures are estimates: the theorem fixes the set of machines before the rows "
        "are seen, and here it is measured on them.": any(m.vc_dimension for m in machines),
        f"w is 0{among(n_flat)}, so the decision is a constant and has no margin.": n_flat,
        **dict.fromkeys(analysis.notes, True),
        "`w` is left out, since it would be too long; `parameters` has all that it is made "
        "of.": pipeline.model.is_linear and not has_room_for_w(pipeline),
        "There is no `w_original`: with `scale` l2, a column's effect depends on the rest of its "
        "row.": pipeline.model.is_linear and not pipeline.transforms.is_affine,
    }
    return [note for note, applies in notes.items() if applies]
