"""What training guarantees of a version, checked for one that comes from a file.

Each part checks itself. This module holds the parts against each other and against the limits.
"""

from itertools import groupby

import numpy as np

from svmd_core.damage import are_floats, require_intact
from svmd_core.errors import Code, ProblemError
from svmd_core.inspection.parameters import WIDEST_SPARSE_ARRAY
from svmd_core.learners.model import FittedModel
from svmd_core.limits import Limits, require_class_room
from svmd_core.pipeline.preprocessing import Preprocessing
from svmd_core.transforms.affine import Affine
from svmd_core.transforms.unit_length import UnitLength
from svmd_core.versions.description import NewVersion


def check_version(version: NewVersion, limits: Limits) -> None:
    content, pipeline = version.content, version.pipeline
    target = pipeline.target
    pipeline.encoder.check()
    _check_transforms(version)
    require_class_room(len(target.classes), limits)
    target.check()
    require_intact(content.learner.task == target.task, "`learner`")
    n_classes = len(target.classes) if target.task == "classification" else 0
    pipeline.model.check(content.learner, n_classes, pipeline.width)
    for field, value in pipeline.facts().items():
        require_intact(getattr(content, field) == value, f"`{field}`")
    if (cv := content.cv) is not None:
        n = len(cv.classes or ())
        is_square = cv.confusion is None or (n and list(map(len, cv.confusion)) == [n] * n)
        require_intact(is_square and cv.best.scores, "`cv`")
        require_intact(cv.nested is None or cv.nested.scores, "`cv`")
    _check_self_knowledge(version)
    _check_room(pipeline.model, limits)


def _check_self_knowledge(version: NewVersion) -> None:
    """The ranges, the summary, the threshold and the residuals."""
    stated, pipeline = version.content.threshold, version.pipeline
    if pipeline.ranges is not None:
        pipeline.ranges.check(pipeline.encoder)
    if pipeline.summary is not None:
        pipeline.summary.check()
    require_intact(pipeline.threshold == (stated and stated.value), "`threshold`")
    if stated is not None:
        require_intact(type(pipeline.threshold) is float, "`threshold`")
        require_intact(pipeline.target.positive is not None, "`threshold`")
    if (residuals := pipeline.residuals) is not None:
        require_intact(pipeline.target.task == "regression", "residuals")
        require_intact(residuals.size and are_floats(residuals, residuals.size), "residuals")
        require_intact((np.diff(residuals, prepend=0) >= 0).all(), "residuals")


def _check_transforms(version: NewVersion) -> None:
    stated, pipeline = version.content.preprocess, version.pipeline
    pipeline.transforms.check(pipeline.encoder.width)
    types = [step.type for step in pipeline.transforms.steps]
    if stated.scale == "sklearn":
        require_intact(set(types) <= {Affine.type, UnitLength.type}, "`preprocess`")
    else:
        steps = Preprocessing.model_validate(stated.model_dump(include={"scale", "select", "pca"}))
        require_intact(types == [kind.type for kind, _ in steps.stages], "`preprocess`")
    require_intact(not (types and pipeline.schema.keeps_unseen), "`preprocess`")


def _check_room(model: FittedModel, limits: Limits) -> None:
    """Sparse vectors in a small file can be huge once /parameters or w makes them dense."""
    vectors = model.vectors
    n_vectors, width = vectors.shape
    cells = n_vectors * width if width <= WIDEST_SPARSE_ARRAY + 1 else 0
    if model.is_linear:
        of_w = len(model.machines) * width
        if not isinstance(vectors, np.ndarray):
            stored = np.diff(vectors.indptr)
            of_w = sum(min(width, int(stored[each.support].sum())) for each in model.machines)
        cells = max(cells, of_w)
    if model.n_cells:
        cells = max(cells, _copied_by_cells(model))
    if cells > limits.max_dense_cells:
        raise ProblemError(
            Code.LIMIT_EXCEEDED,
            f"The model spreads out to {cells} numbers and the limit is "
            f"{limits.max_dense_cells}; raise SVMD_MAX_DENSE_CELLS.",
        )


def _copied_by_cells(model: FittedModel) -> int:
    """Each cell lays out its own copy of its vectors, and a file may give each all of them."""
    vectors, total = model.vectors, 0
    sizes = np.full(vectors.shape[0], vectors.shape[1])
    if not isinstance(vectors, np.ndarray):
        sizes = np.diff(vectors.indptr)
    for _, own in groupby(range(len(model.machines)), model.machine_cell):
        used = np.unique(np.concatenate([model.machines[at].support for at in own]))
        total += int(sizes[used].sum())
    return total
