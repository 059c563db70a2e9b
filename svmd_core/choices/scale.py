"""How the columns are scaled, and whether they are first turned into principal components."""

import numpy as np

from solver.arrays import Floats, Sparse
from svmd_core.choices.draft import Draft, choice
from svmd_core.choices.vectors import have_unit_length
from svmd_core.learners.options import Params
from svmd_core.pipeline.plan import TrainingPlan

_SAMPLE_ROWS, _SAMPLE_CELLS = 1000, 200_000
_MOST_TO_CENTRE = 100
"""Columns of sparse data, which centring makes dense."""
_MANY_COLUMNS = 20
_MOST_COMPONENTS, _COLLINEAR_SHARE = 16, 0.99


def choose_scale(draft: Draft, plan: TrainingPlan) -> Draft:
    if plan.learner.takes_kernel_values:
        return draft
    step = len(plan.examples.rows) // min(_SAMPLE_ROWS, 20 + _SAMPLE_CELLS // plan.width) + 1
    rows = draft.table.take(plan.examples.rows[::step])
    if rows.sparse is not None:
        return _for_sparse(draft, rows.sparse.matrix)
    features = (rows.find(name) for name in plan.encoder.schema.names)
    blocks = [
        column.matrix() if column.width else column.values[:, np.newaxis]
        for column in filter(None, features)
        if column.type in ("number", "vector")
    ]
    if not blocks:
        return draft
    with np.errstate(all="ignore"):
        x = np.nan_to_num(np.hstack(blocks))
        is_whole = len(blocks) == len(plan.encoder.schema.names)
        if is_whole and x.shape[1] > 2 and have_unit_length(np.sqrt(np.square(x).sum(axis=1))):
            return _already_normalised(draft)
        draft = _for_columns(draft, x)
        return _for_collinear(draft, x) if is_whole else draft


def _already_normalised(draft: Draft) -> Draft:
    reason = "Every row has length 1 already, and scaling each column would undo that."
    return draft.choosing(choice("preprocess.scale", "none", reason))


def _for_sparse(draft: Draft, x: Sparse) -> Draft:
    with np.errstate(over="ignore"):
        lengths = np.sqrt(np.asarray(x.multiply(x).sum(axis=1)))
    if have_unit_length(lengths):
        return _already_normalised(draft)
    reason = "Dividing each column by its largest value keeps the zeros of sparse data."
    draft = draft.choosing(choice("preprocess.scale", "maxabs", reason))
    if x.shape[1] > _MOST_TO_CENTRE:
        return _or_scale(draft, "l2", "Rows of length 1 do better than scaled columns")
    if (x.data == 1).all():
        return draft
    return _or_scale(draft, "standard", "Standardised columns do better than ones divided by size")


def _for_columns(draft: Draft, x: Floats) -> Draft:
    # Standardising would blow up the rare ones among flags, and the dark edges among pixels.
    at_floor = np.mean(x == x.min(axis=0), axis=0)
    if x.shape[1] >= _MANY_COLUMNS and np.median(at_floor) > 0.5:
        reason = "Most columns are mostly at their lowest value, like flags or pixels."
        draft = draft.choosing(choice("preprocess.scale", "unit", reason))
        return _or_scale(draft, "standard", "Standardised columns do better than ones from 0 to 1")
    reason = "Standardising gives every column the same say, whatever its unit."
    draft = draft.choosing(choice("preprocess.scale", "standard", reason))
    return _or_scale(draft, "minmax", "Columns from -1 to 1 do better than standardised ones")


def _for_collinear(draft: Draft, x: Floats) -> Draft:
    """In spectra a few directions hold all the variance, and the faint ones carry the signal."""
    n_components = min(_MOST_COMPONENTS, len(x) // 8)
    if x.shape[1] < 2 * _MOST_COMPONENTS or n_components < 2 or draft.gives("preprocess.select"):
        return draft
    scaled = np.nan_to_num((x - x.mean(axis=0)) / x.std(axis=0), posinf=0, neginf=0)
    # Neighbouring columns that move as one show that without a decomposition.
    if np.median(np.mean(scaled[:, 1:] * scaled[:, :-1], axis=0)) < _COLLINEAR_SHARE:
        return draft
    pca: Params = {"components": n_components, "whiten": True}
    reason = "The columns all but repeat each other, and do better as whitened principal components"
    return draft.or_else({"pca": pca}, choice("preprocess.pca", pca, reason))


def _or_scale(draft: Draft, scale: str, reason: str) -> Draft:
    return draft.or_else({"scale": scale}, choice("preprocess.scale", scale, reason))
