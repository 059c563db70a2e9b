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
from service.datasets.table import sparse_index
from service.errors import Code, ServiceError
from service.models.parameters import WIDEST_SPARSE_ARRAY
from service.models.pipeline import Pipeline
from service.models.schemas import VersionContent
from service.preprocessing.encoder import MISSING_CATEGORY, Encoder
from service.preprocessing.inputs import InputSchema
from service.preprocessing.target import OUTLIER_AND_INLIER, Target
from service.settings import Settings
from solver.arrays import Matrix


def check_version(content: VersionContent, pipeline: Pipeline, settings: Settings) -> None:
    _check_schema(pipeline.schema)
    _check_encoder(pipeline.encoder, pipeline.schema)
    _check_target(pipeline.target, settings)
    _check_vectors(pipeline.model.support_vectors, pipeline)
    _check_model(pipeline.model, pipeline.target)
    _check_description(content, pipeline)
    _check_room(pipeline.model, settings)


def require_class_room(n_classes: int, settings: Settings) -> None:
    if n_classes > settings.max_classes:
        raise ServiceError(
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
    kernel = content.learner.kernel
    resolved = getattr(kernel, "gamma", None) != "scale"
    _require(resolved and kernel.build() == pipeline.model.kernel, "kernel")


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
        raise ServiceError(
            Code.LIMIT_EXCEEDED,
            f"The model spreads out to {cells} numbers and the limit is "
            f"{settings.max_dense_cells}; raise SVMD_MAX_DENSE_CELLS.",
        )


def _require(condition: object, part: str) -> None:
    if not condition:
        raise ServiceError(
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
