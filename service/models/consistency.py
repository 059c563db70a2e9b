"""What training guarantees of a version, checked for one that comes from a file.

The compiled predictor checks no bounds, and the routes trust a stored version, so nothing is
imported that fails `check_version`. Its pipeline may hold any JSON value or numeric array in any
field. Whoever adds a field to `storage_format`, or a kind of model, adds its conditions here.
"""

import math
from itertools import combinations
from typing import Any

import numpy as np

import solver
from service.models.parameters import WIDEST_SPARSE_ARRAY
from service.models.pipeline import Pipeline
from service.models.schemas import VersionContent
from service.preprocessing.encoder import MISSING_CATEGORY, Encoder
from service.preprocessing.inputs import InputSchema
from service.preprocessing.target import OUTLIER_AND_INLIER, Target
from service.settings import Settings
from service.training.networks import RbfNetwork
from solver.arrays import Matrix
from solver.networks.learner import MOST_CENTER_CELLS, SIGMA_RANGE
from solver.theory.mercer import SAMPLE_ROWS
from svmd_core.errors import Code, ProblemError
from svmd_core.tables.table import sparse_index


def check_version(content: VersionContent, pipeline: Pipeline, settings: Settings) -> None:
    _check_schema(pipeline.schema)
    _check_encoder(pipeline.encoder, pipeline.schema)
    _check_target(pipeline.target, settings)
    _check_vectors(pipeline.model.support_vectors, pipeline)
    _check_model(pipeline.model, pipeline.target)
    _check_description(content, pipeline)
    if pipeline.record is not None:
        _check_record(pipeline.record, pipeline.model)
    _check_room(pipeline.model, settings)


def require_class_room(n_classes: int, settings: Settings) -> None:
    if n_classes > settings.max_classes:
        raise ProblemError(
            Code.LIMIT_EXCEEDED,
            f"The model has {n_classes} classes and the limit is {settings.max_classes}; "
            "raise SVMD_MAX_CLASSES.",
        )


def _check_schema(schema: InputSchema) -> None:
    _require(0 < len(schema.positions) == len(schema.features), "features")
    _require(all(isinstance(name, str) for name in schema.other_columns), "other columns")
    _require(type(schema.sparse) is bool and type(schema.keeps_unseen) is bool, "features")
    _require(schema.sparse or not schema.keeps_unseen, "features")
    for feature in schema.features:
        _require((feature.type == "category") == (feature.categories is not None), "categories")
        is_index = feature.type == "number" and sparse_index(feature.name) is not None
        _require(is_index or not schema.sparse, "feature indices")


def _check_encoder(encoder: Encoder, schema: InputSchema) -> None:
    source, width = encoder.source, encoder.source.size
    n_inputs = len(schema.features) + schema.keeps_unseen
    _require(width and _positions(source, n_inputs), "columns")
    scaling = (encoder.fill, encoder.center, encoder.factor)
    _require(all(_floats(array, width) for array in scaling), "scaling")
    _require(encoder.category.dtype == np.float64 and encoder.category.shape == (width,), "columns")
    if schema.sparse:
        _require(np.array_equal(source, np.arange(n_inputs)), "columns")
        _require(not encoder.one_hot.any(), "categories")
        return
    sizes = np.array([-1 if f.categories is None else len(f.categories) for f in schema.features])
    _require(np.array_equal(encoder.one_hot, sizes[source] >= 0), "categories")
    codes, ends = encoder.category[encoder.one_hot], sizes[source][encoder.one_hot]
    known = (codes == np.round(codes)) & (codes >= MISSING_CATEGORY) & (codes < ends)
    _require(known.all(), "categories")


def _check_target(target: Target, settings: Settings) -> None:
    classes = target.classes
    require_class_room(len(classes), settings)
    _require(all(isinstance(label, bool | int | float | str) for label in classes), "classes")
    if target.task == "classification":
        _require(2 <= len(set(classes)) == len(classes), "classes")
    else:
        _require(classes == (OUTLIER_AND_INLIER if target.task == "one_class" else ()), "classes")
        _require(all(type(label) is int for label in classes), "classes")
    if target.positive is not None:
        _require(len(classes) == 2 and _codes([target.positive], 2), "positive class")
    _require(_numbers([target.center, target.spread]), "target scaling")


def _check_vectors(vectors: Matrix, pipeline: Pipeline) -> None:
    width = len(pipeline.encoder.source)
    _require(len(vectors.shape) == 2 and vectors.shape[1] == width, "support vectors")
    values = vectors.ravel() if isinstance(vectors, np.ndarray) else vectors.data
    _require(_floats(values, values.size), "support vectors")
    if not isinstance(vectors, np.ndarray):
        starts, columns = vectors.indptr.astype(np.int64), vectors.indices.astype(np.int64)
        in_bounds = _positions(starts, values.size + 1) and _positions(columns, width)
        _require(in_bounds and (np.diff(starts) >= 0).all(), "support vectors")
        _require(pipeline.schema.sparse, "support vectors")


def _check_model(model: solver.Model, target: Target) -> None:
    n_vectors = model.support_vectors.shape[0]
    n_classes = len(target.classes) if target.task == "classification" else 0
    _require(type(model.n_classes) is int and model.n_classes == n_classes, "classes")
    schemes = ("ovo", "ovr") if n_classes > 2 else ("ovo",) if n_classes else (target.task,)
    _require(model.scheme in schemes, "scheme")
    rows = model.support_rows
    _require(_positions(rows, 2**62) and len(rows) == n_vectors, "support rows")

    sides: list[tuple[int | None, int | None]] = [(None, None)]
    if model.scheme == "ovo":
        sides = list(combinations(range(n_classes), 2))
    elif model.scheme == "ovr":
        sides = [(None, code) for code in range(n_classes)]
    _require([(each.negative, each.positive) for each in model.machines] == sides, "machines")
    calibrated = n_classes > 0 and model.machines[0].calibration is not None
    for machine in model.machines:
        _check_machine(machine, n_vectors, n_classes, calibrated)
    if (weights := model.class_weight) is not None:
        _require(isinstance(weights, tuple) and len(weights) == n_classes, "class weights")
        _require(_numbers(weights) and min(weights) > 0, "class weights")
    if model.libsvm is not None:
        _check_libsvm_rules(model.libsvm, model)


def _check_machine(
    machine: solver.Machine, n_vectors: int, n_classes: int, calibrated: bool
) -> None:
    sides = [code for code in (machine.positive, machine.negative) if code is not None]
    _require(_codes(sides, n_classes), "machines")
    _require(_positions(machine.support, n_vectors), "support")
    size, signs, sigmoid = len(machine.support), machine.signs, machine.calibration
    _require(_floats(machine.alphas, size) and (machine.alphas >= 0).all(), "alphas")
    _require(signs.dtype == np.int64 and signs.shape == (size,), "signs")
    _require((np.abs(signs) == 1).all(), "signs")
    _require(_numbers([machine.b]), "b")
    if calibrated:
        _require(sigmoid and _numbers([sigmoid.slope, sigmoid.intercept]), "calibration")
    else:
        _require(sigmoid is None, "calibration")


def _check_libsvm_rules(rules: solver.LibsvmRules, model: solver.Model) -> None:
    order, marks = rules.order, rules.density_marks
    _require(model.scheme != "ovr" and model.class_weight is None, "LIBSVM rules")
    _require(_codes(order, model.n_classes), "LIBSVM class order")
    _require(len(set(order)) == len(order) == model.n_classes, "LIBSVM class order")
    if marks:
        _require(model.scheme == "one_class" and len(marks) == 10, "density marks")
        _require(_numbers(marks) and list(marks) == sorted(marks), "density marks")
    if rules.noise_scale is not None:
        _require(model.scheme == "regression" and _numbers([rules.noise_scale]), "noise scale")


def _check_description(content: VersionContent, pipeline: Pipeline) -> None:
    for field, value in pipeline.facts().items():
        _require(getattr(content, field) == value, f"`{field}`")
    _require(content.learner.task == content.task, "`learner`")
    if (cv := content.cv) is not None:
        n = len(cv.classes or ())
        _require(cv.confusion is None or (n and list(map(len, cv.confusion)) == [n] * n), "`cv`")
        _require(cv.best.scores and (cv.nested is None or cv.nested.scores), "`cv`")
    if isinstance(content.learner, RbfNetwork):
        _check_network(content.learner, pipeline)
        return
    _require(pipeline.model.basis is None and pipeline.gram is None, "`learner`")
    kernel = content.learner.kernel
    resolved = getattr(kernel, "gamma", None) != "scale"
    _require(resolved and kernel.build() == pipeline.model.kernel, "kernel")


def _check_network(learner: RbfNetwork, pipeline: Pipeline) -> None:
    model, basis, gram = pipeline.model, pipeline.model.basis, pipeline.gram
    n_centers, width = model.support_vectors.shape
    _require(learner.n_centers == n_centers and n_centers * width <= MOST_CENTER_CELLS, "centres")
    _require(basis and basis.normalized is learner.normalized, "`learner`")
    assert basis is not None
    _require(_floats(basis.sigmas, n_centers), "widths")
    _require(np.array_equal(basis.sigmas, basis.sigmas.clip(*SIGMA_RANGE)), "widths")
    _require(model.kernel == basis.kernel, "kernel")
    _require(model.scheme != "ovo" or model.n_classes == 2, "scheme")
    _require(model.libsvm is None and not pipeline.calibrated, "calibration")
    _require(all((np.diff(machine.support) > 0).all() for machine in model.machines), "support")
    _require(pipeline.target.spread > 0, "target scaling")
    _require((gram is not None) == (learner.fit == "least_squares"), "normal equations")
    if gram is not None:
        _require(_floats(gram.ravel(), (n_centers + 1) ** 2), "normal equations")
        _require(gram[-1, -1] > 0, "normal equations")


def _check_record(record: solver.TrainingRecord, model: solver.Model) -> None:
    part, n_support = "training record", [len(machine.support) for machine in model.machines]
    _require(record.n_rows is not None, part)
    for counts in (record.n_rows, record.n_bounded, record.n_errors):
        if counts is not None:
            _require(_positions(counts, 2**53) and len(counts) == len(n_support), part)
    _require((record.n_rows >= np.maximum(1, 0 if model.basis else n_support)).all(), part)
    _require(record.n_bounded is None or (record.n_bounded <= n_support).all(), part)
    _require(record.n_errors is None or (record.n_errors <= record.n_rows).all(), part)
    _require(record.radius is None or (_numbers([record.radius]) and record.radius >= 0), part)
    if (eigenvalues := record.eigenvalues) is not None:
        _require(_floats(eigenvalues, min(eigenvalues.size, SAMPLE_ROWS)), part)
    if record.support_targets is not None:
        _require(_floats(record.support_targets, len(model.support_rows)), part)


def _check_room(model: solver.Model, settings: Settings) -> None:
    """A small file may describe what is huge once spread out: by /parameters, or into each w."""
    vectors = model.support_vectors
    n_vectors, width = vectors.shape
    cells = n_vectors * width if width <= WIDEST_SPARSE_ARRAY + 1 else 0
    if isinstance(model.kernel, solver.Linear):
        of_w = len(model.machines) * width
        if not isinstance(vectors, np.ndarray):
            stored = np.diff(vectors.indptr)
            of_w = sum(min(width, int(stored[each.support].sum())) for each in model.machines)
        cells = max(cells, of_w)
    if cells > settings.max_dense_cells:
        raise ProblemError(
            Code.LIMIT_EXCEEDED,
            f"The model spreads out to {cells} numbers and the limit is "
            f"{settings.max_dense_cells}; raise SVMD_MAX_DENSE_CELLS.",
        )


def _require(condition: object, part: str) -> None:
    if not condition:
        raise ProblemError(
            Code.INVALID_FILE, f"The model in the file is damaged in its {part}; export it again."
        )


def _numbers(values: Any) -> bool:
    return all(type(value) in (int, float) and math.isfinite(value) for value in values)


def _codes(values: Any, end: int) -> bool:
    return all(type(value) is int and 0 <= value < end for value in values)


def _floats(array: Any, size: int) -> bool:
    return bool(array.dtype == np.float64 and array.shape == (size,) and np.isfinite(array).all())


def _positions(array: Any, end: int) -> bool:
    return bool(
        array.dtype == np.int64 and array.ndim == 1 and ((array >= 0) & (array < end)).all()
    )
