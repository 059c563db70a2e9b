"""From a version to LIBSVM's files, where they can make the same predictions."""

import math
from dataclasses import dataclass, replace
from itertools import combinations
from typing import cast

import numpy as np

import solver
from solver.arrays import Floats, Ints, Sparse, csr_array
from solver.libsvm_rules import pairs_in_order
from svmd_core.encoding.scaling import Scaler
from svmd_core.errors import listed, not_exportable
from svmd_core.exchange.libsvm.lines import LARGEST_INT
from svmd_core.exchange.libsvm.model_file import ModelFile
from svmd_core.exchange.libsvm.range_file import Affine
from svmd_core.learners.kernels import describe_kernel
from svmd_core.learners.svm.libsvm import LibsvmType
from svmd_core.limits import Limits
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.target import Target
from svmd_core.schemas import Label
from svmd_core.tables.table import sparse_index
from svmd_core.versions.description import VersionContent


@dataclass(frozen=True, eq=False)
class LibsvmExport:
    model: ModelFile
    scalings: dict[int, Affine] | None
    """By index; None if rows need not go through svm-scale."""
    label_names: dict[str, Label] | None
    """None if LIBSVM can hold the labels themselves."""
    feature_names: dict[str, str] | None
    """By index; None if the features are indices already."""


def to_libsvm(version: VersionContent, pipeline: Pipeline, limits: Limits) -> LibsvmExport:
    form = pipeline.model.as_libsvm(version.learner)
    model = _with_threshold(form.model, pipeline)
    layout = (_serial_numbers if pipeline.model.takes_kernel_values else _features)(pipeline)
    order = _class_order(model)
    labels, label_names = _labels(pipeline.target.classes if order else ())
    if order:
        rows, sizes, coefficients = _coefficients_by_class(model, order, limits)
        rho, prob_a, prob_b = _pair_headers(model, order)
    else:
        rows, sizes, prob_b = model.machines[0].support, [], []
        coefficients, rho, prob_a = _single_machine(model, pipeline.target)
    file = ModelFile(
        type=cast(LibsvmType, form.svm_type),
        kernel=describe_kernel(model.kernel),
        rho=rho,
        coefficients=coefficients,
        indices=layout.indices,
        vectors=layout.vectors[rows],
        labels=[labels[code] for code in order],
        class_sizes=sizes,
        prob_a=prob_a,
        prob_b=prob_b,
        density_marks=list(model.libsvm.density_marks) if model.libsvm else [],
    )
    file.vectors.sum_duplicates()
    return LibsvmExport(file, layout.scalings, label_names, layout.feature_names)


@dataclass(frozen=True, eq=False)
class _Layout:
    """The support vectors as the file has them, and how a row comes to look like them."""

    indices: Ints
    vectors: Sparse
    scalings: dict[int, Affine] | None = None
    feature_names: dict[str, str] | None = None


def _features(pipeline: Pipeline) -> _Layout:
    schema, model, scaler = pipeline.schema, pipeline.model.expansion, _scaler(pipeline)
    columns, indices = _columns_by_index(pipeline)
    in_vectors = columns
    if (kept := pipeline.transforms.kept) is not None:
        is_kept = np.isin(columns, kept)
        columns, indices = columns[is_kept], indices[is_kept]
        in_vectors = np.searchsorted(kept, columns)
    feature_names = None
    if not schema.sparse:
        names = (
            name
            for each in schema.features
            for name in [f"{each.name}[{at}]" for at in range(each.width or 0)] or [each.name]
        )
        feature_names = {str(index): name for index, name in enumerate(names, 1)}
    # svm-predict would count excluded indices in a Gaussian's distance; svm-scale drops them.
    excludes = kept is not None or (schema.sparse and any(map(sparse_index, schema.other_columns)))
    is_gaussian = isinstance(model.kernel, solver.Gaussian)
    scalings = _scalings(scaler, columns, indices, excludes and is_gaussian)
    return _Layout(
        indices, csr_array(model.support_vectors)[:, in_vectors], scalings, feature_names
    )


def _serial_numbers(pipeline: Pipeline) -> _Layout:
    """With a precomputed kernel a support vector is 0:i, where i is the index of its values."""
    places = np.array([each.qualifiers()["index"] for each in pipeline.encoder.columns()])
    numbers = pipeline.model.vectors @ (places + 1.0)
    return _Layout(np.array([0]), csr_array(numbers[:, np.newaxis]))


def _with_threshold(model: solver.Model, pipeline: Pipeline) -> solver.Model:
    """LIBSVM always cuts at 0, so a stored threshold moves into rho."""
    if pipeline.threshold is None:
        return model
    if pipeline.model.calibrated:
        raise not_exportable(
            "LIBSVM would ignore the stored `threshold` when it predicts with probabilities",
            "train without `probability`",
        )
    [machine] = model.machines
    return replace(model, machines=(replace(machine, b=machine.b - pipeline.threshold),))


def _scaler(pipeline: Pipeline) -> Scaler:
    """svm-scale is all the preprocessing that LIBSVM has."""
    if coded := [f.name for f in pipeline.schema.features if f.type in ("category", "datetime")]:
        raise not_exportable(
            f"LIBSVM reads only numbers, so not the categories, texts or dates in {listed(coded)}",
            "train without them",
        )
    if pipeline.encoder.scaler is None:
        raise not_exportable("svm-scale can only shift and scale", "train on plain numbers")
    if not pipeline.transforms.only_selects:
        raise not_exportable(
            "svm-scale cannot bring rows to unit length or project them",
            "train without `preprocess.pca` and `scale` l2",
        )
    return pipeline.encoder.scaler


def _columns_by_index(pipeline: Pipeline) -> tuple[Ints, Ints]:
    """The encoded matrix's columns in order of their LIBSVM indices, and those indices."""
    if not pipeline.schema.sparse:
        columns = np.arange(pipeline.encoder.width)
        return columns, columns + 1
    indices = np.array([sparse_index(name) for name in pipeline.schema.names], dtype=np.int64)
    if indices.max() > LARGEST_INT:
        raise not_exportable(
            f"The index {indices.max()} is beyond LIBSVM's largest, {LARGEST_INT}",
            "train on renumbered features",
        )
    return np.argsort(indices), np.sort(indices)


def _scalings(
    scaler: Scaler, columns: Ints, indices: Ints, must_drop: bool
) -> dict[int, Affine] | None:
    center, factor = scaler.center[columns], scaler.factor[columns]
    if not (center.any() or (factor != 1).any() or must_drop):
        return None
    if indices[0] == 0 and center[0]:
        raise not_exportable(
            "svm-scale leaves an absent index 0 unscaled", "train with `preprocess.scale` maxabs"
        )
    return dict(zip(indices.tolist(), map(Affine, center.tolist(), factor.tolist()), strict=True))


def _class_order(model: solver.Model) -> tuple[int, ...]:
    if model.libsvm:
        return model.libsvm.order
    # With the later of two classes first, LIBSVM's decision value has our sign.
    return (1, 0) if model.n_classes == 2 else tuple(range(model.n_classes))


def _labels(classes: tuple[Label, ...]) -> tuple[list[int], dict[str, Label] | None]:
    """Each class's label in the file, and what those stand for unless they are the classes."""
    whole = [label for label in classes if type(label) is int and abs(label) <= LARGEST_INT]
    if len(whole) == len(classes):
        return whole, None
    return list(range(len(classes))), {str(code): label for code, label in enumerate(classes)}


def _coefficients_by_class(
    model: solver.Model, order: tuple[int, ...], limits: Limits
) -> tuple[Ints, list[int], Floats]:
    """The support vectors grouped by class, how many each class has, and their coefficients."""
    n_classes, n_vectors = len(order), model.support_vectors.shape[0]
    keys, columns, values = [], [], []
    pairs = combinations(range(n_classes), 2)
    for (first, second), position, sign in zip(pairs, *pairs_in_order(order), strict=True):
        machine = model.machines[position]
        of_first = machine.signs == sign
        keys.append(np.where(of_first, first, second) * n_vectors + machine.support)
        columns.append(np.where(of_first, second - 1, first))
        values.append(sign * machine.signs * machine.alphas)
    distinct, lines = np.unique(np.concatenate(keys), return_inverse=True)
    if len(distinct) * (n_classes - 1) > limits.max_dense_cells:
        raise not_exportable(
            f"The file would list more than {limits.max_dense_cells} coefficients",
            "raise SVMD_MAX_DENSE_CELLS",
            is_training=False,
        )
    coefficients = np.zeros((len(distinct), n_classes - 1))
    np.add.at(coefficients, (lines, np.concatenate(columns)), np.concatenate(values))
    places, rows = np.divmod(distinct, max(1, n_vectors))
    return rows, np.bincount(places, minlength=n_classes).tolist(), coefficients


def _pair_headers(
    model: solver.Model, order: tuple[int, ...]
) -> tuple[list[float], list[float], list[float]]:
    """rho, probA and probB"""
    rho, prob_a, prob_b = [], [], []
    for position, sign in zip(*(array.tolist() for array in pairs_in_order(order)), strict=True):
        machine = model.machines[position]
        rho.append(-sign * machine.b)
        if machine.calibration:
            prob_a.append(-machine.calibration.slope)
            prob_b.append(-sign * machine.calibration.intercept)
    return rho, prob_a, prob_b


def _single_machine(model: solver.Model, target: Target) -> tuple[Floats, list[float], list[float]]:
    """The coefficients, rho and probA, in the target's units."""
    rules, [machine] = model.libsvm, model.machines
    if target.task == "one_class":
        # A row exactly on the boundary is an inlier here, and an outlier in LIBSVM.
        b = machine.b if rules else math.nextafter(machine.b, math.inf)
        return (machine.alphas * machine.signs)[:, None], [-b], []
    with np.errstate(over="ignore"):
        coefficients = machine.alphas * machine.signs * target.spread
    rho = [-(target.center + target.spread * machine.b)]
    prob_a = [rules.noise_scale * target.spread] if rules and rules.noise_scale else []
    if not (np.isfinite(coefficients).all() and all(map(math.isfinite, rho + prob_a))):
        raise not_exportable(
            "The coefficients overflow in the target's units", "train in larger units"
        )
    return coefficients[:, None], rho, prob_a
