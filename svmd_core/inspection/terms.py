"""The terms of text that count most in a linear machine."""

import numpy as np

from svmd_core.inspection.diagnostics_report import ColumnWeight
from svmd_core.pipeline.pipeline import Pipeline

_MOST_TERMS = 100_000
"""Over all machines, in one reply."""


def strongest_terms(pipeline: Pipeline, top: int) -> list[list[ColumnWeight] | None]:
    """Per machine, the `top` highest positive weights and the `top` lowest negative ones."""
    model, encoder = pipeline.model, pipeline.encoder
    columns = encoder.columns() if model.is_linear and encoder.has_text else []
    terms = np.flatnonzero(["term" in column.qualifiers() for column in columns])
    if not len(terms):
        return [None] * len(model.machines)
    top = min(top, max(1, _MOST_TERMS // (2 * len(model.machines))))

    def of_machine(index: int) -> list[ColumnWeight]:
        w = pipeline.transforms.pull_back(model.geometry.w(index))[0] * pipeline.target.spread
        used = terms[w[terms] != 0]
        falling = used[np.argsort(-w[used])]
        highest, lowest = falling[w[falling] > 0][:top], falling[w[falling] < 0][::-1][:top]
        return [
            ColumnWeight(feature=columns[at].feature, weight=w[at], **columns[at].qualifiers())
            for at in (*highest, *lowest[::-1])
        ]

    return list(map(of_machine, range(len(model.machines))))
