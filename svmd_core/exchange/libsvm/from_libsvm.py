"""From LIBSVM's files to a version: classes sorted, and the later of a pair positive."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

import solver
from solver.arrays import Floats, Ints, csr_array
from solver.libsvm_rules import pairs_in_order
from svmd_core.encoding.number import NumberEncoder
from svmd_core.encoding.scaling import Scale
from svmd_core.encoding.schema import Feature, InputSchema
from svmd_core.encoding.sparse import SparseEncoder
from svmd_core.encoding.table_encoder import TableEncoder
from svmd_core.errors import Code, ProblemError, listed
from svmd_core.exchange.libsvm.model_file import ModelFile
from svmd_core.exchange.libsvm.range_file import DROPPED, RangeFile
from svmd_core.learners.svm.libsvm import LibsvmLearner
from svmd_core.learners.svm.model import SvmModel
from svmd_core.learners.tasks import Task
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.target import OUTLIER_AND_INLIER, Target
from svmd_core.schemas import Label
from svmd_core.tables.table import LIBSVM_LABEL
from svmd_core.versions.description import NewVersion, Preprocess

_WITHOUT_THE_ORIGINAL = (
    "The version comes from LIBSVM's files alone, which do not say what fills a gap. It takes the "
    "centre of the column's range, and breaks ties as LIBSVM does; for the first version's every "
    "answer, export that again."
)


def from_libsvm(
    file: ModelFile,
    ranges: RangeFile | None,
    names: Mapping[str, Label] | None,
    columns: Sequence[str] | None = None,
) -> NewVersion:
    """`names` says what the file's labels stand for, and `columns` what its indices from 1 do."""
    probability = bool(file.prob_b or file.density_marks)
    learner = LibsvmLearner(type=file.type, kernel=file.kernel, probability=probability)
    # A model that uses no feature still needs one to read rows by.
    indices = sorted({*file.indices.tolist(), *(ranges.features if ranges else ())}) or [1]
    schema = InputSchema(
        features=tuple(Feature(name=str(index), type="number") for index in indices),
        sparse=True,
        other_columns=frozenset({LIBSVM_LABEL}),
        # svm-scale drops the indices that it does not know, and dot products ignore them.
        keeps_unseen=ranges is None and file.kernel.type == "rbf",
    )
    warnings = _unscaled_indices(file, ranges) if ranges else []
    if columns is None:
        encoder = _encoder(schema, indices, ranges)
    else:
        encoder = _encoder_of_columns(schema, columns, ranges)
        indices = list(range(1, len(columns) + 1))
        warnings.append(notice(WarningCode.LIBSVM_RULES, _WITHOUT_THE_ORIGINAL))
    labels = _named(file.labels, names)
    target = _target(learner.task, labels, ranges)
    order = tuple(target.classes.index(label) for label in labels)
    model = SvmModel(_model(file, target, order, indices, encoder.width), record=None)
    return NewVersion.of(
        Pipeline(encoder, target, model),
        imported_from="libsvm",
        learner=learner,
        preprocess=Preprocess(
            scale=_scale(ranges), scale_target=(target.center, target.spread) != (0, 1)
        ),
        warnings=warnings,
    )


def _encoder(schema: InputSchema, indices: list[int], ranges: RangeFile | None) -> TableEncoder:
    if ranges is None:
        return TableEncoder.unfitted(schema)
    center, factor = np.array([ranges.features.get(index, DROPPED) for index in indices]).T.copy()
    return TableEncoder(schema, (SparseEncoder(schema.features, center, factor),))


def _encoder_of_columns(
    by_index: InputSchema, columns: Sequence[str], ranges: RangeFile | None
) -> TableEncoder:
    if unnamed := [name for name in by_index.names if not 0 < int(name) <= len(columns)]:
        raise ProblemError(
            Code.INVALID_FILE,
            f"features.json has no column for the index {listed(unnamed)}; check that the files "
            "belong together.",
        )
    features = tuple(Feature(name=name, type="number") for name in columns)
    encoder = NumberEncoder.unfitted(features)
    if ranges is not None:
        scalings = [ranges.features.get(index, DROPPED) for index in range(1, len(columns) + 1)]
        center, factor = np.array(scalings).T.copy()
        encoder = replace(encoder, fill=center, center=center, factor=factor)
    others = by_index.other_columns.difference(columns)
    return TableEncoder(InputSchema(features, False, others, libsvm_label=LIBSVM_LABEL), (encoder,))


def _scale(ranges: RangeFile | None) -> Scale:
    if ranges is None:
        return "none"
    return "unit" if ranges.bounds == (0, 1) else "minmax"


def _unscaled_indices(file: ModelFile, ranges: RangeFile) -> list[Notice]:
    absent = [index for index in file.indices.tolist() if index not in ranges.features]
    if 0 in absent:
        raise ProblemError(
            Code.INVALID_FILE,
            "The model uses index 0, whose range svm-scale does not save; add the line "
            "`0 least greatest` to the range file, as line 3 of its section `x`.",
        )
    message = (
        f"The range file lacks the indices {listed(absent)}, which the model uses, so they count "
        "as 0, as in svm-scale; check that the two files belong together."
    )
    return [notice(WarningCode.UNKNOWN_COLUMNS, message)] if absent else []


def _named(labels: list[int], names: Mapping[str, Label] | None) -> list[Label]:
    if names is None:
        return list(labels)
    named = [names[str(label)] for label in labels if str(label) in names]
    kinds = {float if type(name) is int else type(name) for name in named}
    if len(set(named)) < len(labels) or len(kinds) > 1:
        raise ProblemError(
            Code.INVALID_FILE,
            f"The label names do not fit the model; give each of {listed(labels)} a name of its "
            "own, all of one type.",
        )
    return named


def _target(task: Task, labels: list[Label], ranges: RangeFile | None) -> Target:
    if task == "classification":
        return Target(task, LIBSVM_LABEL, tuple(sorted(labels)), 1 if len(labels) == 2 else None)
    if task == "one_class":
        return Target(task, LIBSVM_LABEL, OUTLIER_AND_INLIER, positive=1)
    if ranges is None or ranges.target is None or ranges.target == DROPPED:
        return Target(task, LIBSVM_LABEL)
    return Target(task, LIBSVM_LABEL, center=ranges.target.center, spread=1 / ranges.target.factor)


def _model(
    file: ModelFile, target: Target, order: tuple[int, ...], indices: list[int], width: int
) -> solver.Model:
    rows = np.arange(len(file.coefficients))
    columns = np.searchsorted(indices, file.indices)[file.vectors.indices]
    parts = file.vectors.data, columns, file.vectors.indptr
    scheme: solver.Scheme
    if target.task == "classification":
        scheme, machines = "ovo", _pairwise_machines(file, order)
    else:
        scheme, machines = target.task, (_machine(rows, file.coefficients[:, 0], -file.rho[0]),)
    noise_scale = file.prob_a[0] if scheme == "regression" and file.prob_a else None
    return solver.Model(
        kernel=file.kernel.build(),
        scheme=scheme,
        n_classes=len(order),
        support_vectors=csr_array(parts, shape=(len(rows), width)),
        support_rows=rows,
        machines=machines,
        libsvm=solver.LibsvmRules(order, tuple(file.density_marks), noise_scale),
    )


def _pairwise_machines(file: ModelFile, order: tuple[int, ...]) -> tuple[solver.Machine, ...]:
    """LIBSVM has d = Σ coefficient·k − rho and P(first | d) = 1 / (1 + exp(A·d + B))."""
    rows = np.split(np.arange(len(file.coefficients)), np.cumsum(file.class_sizes)[:-1])
    positions, signs = (array.tolist() for array in pairs_in_order(order))
    machines = {}
    for pair, (first, second) in enumerate(combinations(range(len(order)), 2)):
        sign = signs[pair]
        halves = file.coefficients[rows[first], second - 1], file.coefficients[rows[second], first]
        sigmoid = None
        if file.prob_b:
            sigmoid = solver.Calibration(-file.prob_a[pair], -sign * file.prob_b[pair])
        negative, positive = sorted((order[first], order[second]))
        machines[positions[pair]] = _machine(
            np.concatenate((rows[first], rows[second])),
            sign * np.concatenate(halves),
            -sign * file.rho[pair],
            (positive, negative),
            sigmoid,
        )
    return tuple(machines[position] for position in sorted(machines))


def _machine(
    rows: Ints,
    coefficients: Floats,
    b: float,
    sides: tuple[int, int] | tuple[None, None] = (None, None),
    calibration: solver.Calibration | None = None,
) -> solver.Machine:
    used = coefficients != 0
    alphas, signs = np.abs(coefficients[used]), np.sign(coefficients[used]).astype(np.int64)
    return solver.Machine(sides[0], sides[1], rows[used], alphas, signs, b, calibration)
