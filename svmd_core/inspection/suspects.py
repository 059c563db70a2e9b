"""The training rows that a model fits worst, which are the likeliest to be mislabelled."""

from dataclasses import dataclass

import numpy as np

from solver.arrays import Floats, Ints
from svmd_core.inspection.diagnostics import history_of
from svmd_core.learners.outcomes import solver_errors_as_problems
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.versions.description import Version


@dataclass(frozen=True, eq=False)
class Suspects:
    rows: Ints
    """Every row that breaks a margin or lies outside the tube, the worst first."""
    slacks: Floats
    """Each row's largest over the machines. A regression's is in the target's units."""


def find_suspects(version: Version, pipeline: Pipeline) -> Suspects | None:
    """None if the model has no slacks, or does not know which rows its vectors were."""
    model = pipeline.model
    with solver_errors_as_problems():
        analysis = model.analyse(history_of(version, pipeline))
    if model.vector_rows is None or all(own.slacks is None for own in analysis.machines):
        return None
    largest = np.zeros(len(model.vector_rows))
    for machine, own in zip(model.machines, analysis.machines, strict=True):
        if own.slacks is not None:
            np.maximum.at(largest, machine.support, own.slacks)
    beyond = np.flatnonzero(largest > analysis.slack_tolerance)
    worst = beyond[np.argsort(-largest[beyond], kind="stable")]
    return Suspects(model.vector_rows[worst], largest[worst] * abs(pipeline.target.spread))
