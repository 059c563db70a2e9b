"""From a version to LIBSVM's files, where they can make the same predictions."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

import solver
from service.exchange.lines import LARGEST_INT
from service.exchange.model_file import ModelFile
from service.exchange.range_file import Affine
from service.models.pipeline import Pipeline
from service.models.schemas import Version
from service.settings import Settings
from solver.arrays import Floats, Ints, csr_array
from solver.libsvm_rules import pairs_in_order
from svmd_core.errors import Code, ProblemError, listed
from svmd_core.schemas import Label
from svmd_core.tables.table import sparse_index


@dataclass(frozen=True, eq=False)
class LibsvmExport:
    model: ModelFile
    scalings: dict[int, Affine] | None
    """By index; None if rows need not go through svm-scale."""
    label_names: dict[str, Label] | None
    """None if LIBSVM can hold the labels themselves."""
    feature_names: dict[str, str] | None
    """By index; None if the features are indices already."""


def to_libsvm(version: Version, pipeline: Pipeline, settings: Settings) -> LibsvmExport:
    learner = version.learner
    if learner.type == "rbf_network":
        raise _refusal("LIBSVM has no RBF networks (`rbf_network`)", "train an SVM")
    _require_expressible(pipeline)
    schema, model = pipeline.schema, pipeline.model
    columns, indices = _columns_by_index(pipeline)
    order = _class_order(model)
    labels, label_names = _labels(pipeline.target.classes if order else ())
    if order:
        rows, sizes, coefficients = _coefficients_by_class(model, order, settings)
        rho, prob_a, prob_b = _pair_headers(model, order)
    else:
        rows, sizes, prob_b = model.machines[0].support, [], []
        coefficients, rho, prob_a = _single_machine(pipeline)
    file = ModelFile(
        type="c_svc" if learner.type == "hard_margin" else learner.type,
        kernel=learner.kernel,
        rho=rho,
        coefficients=coefficients,
        indices=indices,
        vectors=csr_array(model.support_vectors)[rows][:, columns],
        labels=[labels[code] for code in order],
        class_sizes=sizes,
        prob_a=prob_a,
        prob_b=prob_b,
        density_marks=list(model.libsvm.density_marks) if model.libsvm else [],
    )
    file.vectors.sum_duplicates()
    feature_names = None
    if not schema.sparse:
        sources = pipeline.encoder.source.tolist()
        feature_names = {str(index): schema.names[at] for index, at in enumerate(sources, 1)}
    return LibsvmExport(file, _scalings(pipeline, columns, indices), label_names, feature_names)


def _require_expressible(pipeline: Pipeline) -> None:
    model = pipeline.model
    if coded := [f.name for f in pipeline.schema.features if f.type not in ("number", "boolean")]:
        raise _refusal(
            f"LIBSVM reads only numbers, so not the categories or dates in {listed(coded)}",
            "train without them",
        )
    if model.scheme == "ovr":
        raise _refusal("LIBSVM has no one-vs-rest rule (`ovr`)", "train with `multiclass` ovo")
    if pipeline.calibrated and len(set(model.class_weight or ())) > 1:
        raise _refusal(
            "LIBSVM cannot predict by probability × class weight, as this version does",
            "train without `probability` or without `class_weight`",
        )


def _columns_by_index(pipeline: Pipeline) -> tuple[Ints, Ints]:
    """The preprocessed matrix's columns in order of their LIBSVM indices, and those indices."""
    if not pipeline.schema.sparse:
        columns = np.arange(len(pipeline.encoder.source))
        return columns, columns + 1
    indices = np.array([sparse_index(name) for name in pipeline.schema.names], dtype=np.int64)
    if indices.max() > LARGEST_INT:
        raise _refusal(
            f"The index {indices.max()} is beyond LIBSVM's largest, {LARGEST_INT}",
            "train on renumbered features",
        )
    return np.argsort(indices), np.sort(indices)


def _scalings(pipeline: Pipeline, columns: Ints, indices: Ints) -> dict[int, Affine] | None:
    schema, encoder = pipeline.schema, pipeline.encoder
    center, factor = encoder.center[columns], encoder.factor[columns]
    # svm-predict would count excluded indices in a Gaussian's distance; svm-scale drops them.
    excludes = schema.sparse and any(map(sparse_index, schema.other_columns))
    must_drop = excludes and isinstance(pipeline.model.kernel, solver.Gaussian)
    if not (center.any() or (factor != 1).any() or must_drop):
        return None
    if indices[0] == 0 and center[0]:
        raise _refusal(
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
    model: solver.Model, order: tuple[int, ...], settings: Settings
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
    if len(distinct) * (n_classes - 1) > settings.max_dense_cells:
        raise _refusal(
            f"The file would list more than {settings.max_dense_cells} coefficients",
            "raise SVMD_MAX_DENSE_CELLS",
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


def _single_machine(pipeline: Pipeline) -> tuple[Floats, list[float], list[float]]:
    """The coefficients, rho and probA, in the target's units."""
    target, rules, [machine] = pipeline.target, pipeline.model.libsvm, pipeline.model.machines
    if target.task == "one_class":
        # A row exactly on the boundary is an inlier here, and an outlier in LIBSVM.
        b = machine.b if rules else math.nextafter(machine.b, math.inf)
        return (machine.alphas * machine.signs)[:, None], [-b], []
    with np.errstate(over="ignore"):
        coefficients = machine.alphas * machine.signs * target.spread
    rho = [-(target.center + target.spread * machine.b)]
    prob_a = [rules.noise_scale * target.spread] if rules and rules.noise_scale else []
    if not (np.isfinite(coefficients).all() and all(map(math.isfinite, rho + prob_a))):
        raise _refusal("The coefficients overflow in the target's units", "train in larger units")
    return coefficients[:, None], rho, prob_a


def _refusal(reason: str, remedy: str) -> ProblemError:
    return ProblemError(Code.NOT_EXPORTABLE, f"{reason}; use format=svmd, or {remedy}.")
