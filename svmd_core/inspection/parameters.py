"""A version's numbers, complete enough to compute its predictions elsewhere."""

from itertools import pairwise

import numpy as np
from pydantic import Field

import solver
from svmd_core.encoding.registry import AnyEncodedColumn
from svmd_core.learners.kernels import KernelSpec
from svmd_core.learners.network.model import Basis
from svmd_core.learners.svm.cell_model import Cell, TreeNode
from svmd_core.learners.svm.libsvm import LibsvmRules
from svmd_core.learners.svm.sklearn_model import SklearnRules
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.preprocessing import StatedScaling
from svmd_core.schemas import Label, Omitted, Reply
from svmd_core.transforms.chain import AnyDescribedTransform
from svmd_core.versions.description import VersionContent

WIDEST_SPARSE_ARRAY = 1000
_MOST_CELLS_OF_A_TABLE = 10_000_000


class TargetScaling(Reply):
    """A prediction is center + spread·f(x)."""

    center: float
    spread: float


class FittedPreprocess(Reply):
    scale: StatedScaling
    columns: list[AnyEncodedColumn] = Field(description="Of the encoded matrix.")
    steps: Omitted[list[AnyDescribedTransform]] = Field(
        default=None, description="Applied to an encoded row in order, they preprocess it."
    )
    target: Omitted[TargetScaling] = None
    balance: Omitted[float] = Field(
        default=None, description="With text: a further factor on every column of another type."
    )


class Calibration(Reply):
    """P(positive | f) = 1 / (1 + exp(−(slope·f + intercept)))"""

    slope: float
    intercept: float


class Machine(Reply):
    """f(x) = Σ alphas·signs·k(support_vectors[support], x) + b"""

    positive: Label | None
    negative: Label | None = Field(description="Null for one-vs-rest, and without classes.")
    support: list[int]
    alphas: list[float]
    signs: list[int]
    b: float
    calibration: Omitted[Calibration] = None


class Range(Reply):
    """A vector has one for each of its numbers, in order."""

    feature: str
    low: Label
    high: Label


class Parameters(Reply):
    kernel: KernelSpec | None = Field(description="Null if only `basis` describes a network.")
    basis: Omitted[Basis] = None
    preprocess: FittedPreprocess
    support_vectors: list[list[float]] | list[dict[str, float]] = Field(
        description=f"Preprocessed rows. Sparse ones wider than {WIDEST_SPARSE_ARRAY} columns are "
        "objects keyed by feature, without their zeros. So are a table's, past "
        f"{_MOST_CELLS_OF_A_TABLE} cells, but keyed by position in `preprocess.columns`."
    )
    support_rows: list[int] | None = Field(
        description="Their 0-based dataset rows; null for a network, or if LIBSVM trained it."
    )
    class_weight: Omitted[list[float]] = Field(default=None, description="In `classes` order.")
    machines: list[Machine]
    threshold: Omitted[float] = Field(
        default=None, description="The later class is predicted exactly where f(x) is above it."
    )
    ranges: list[Range] | None = Field(
        description="Of the training rows' numbers. Null if an earlier release or LIBSVM trained "
        "the version, which then never warns `out_of_range`."
    )
    libsvm: Omitted[LibsvmRules] = None
    sklearn: Omitted[SklearnRules] = None
    tree: Omitted[list[TreeNode]] = Field(
        default=None, description="With cells: the nodes that lead a row to its cell, from 0 on."
    )
    cells: Omitted[list[Cell]] = None


def describe_parameters(version: VersionContent, pipeline: Pipeline) -> Parameters:
    target, model, columns = pipeline.target, pipeline.model, pipeline.encoder.columns()
    scaling = TargetScaling(center=target.center, spread=target.spread)
    rows, class_weight = model.vector_rows, model.expansion.class_weight
    return Parameters(
        preprocess=FittedPreprocess(
            scale=version.preprocess.scale,
            columns=columns,
            steps=[step.describe() for step in pipeline.transforms.steps] or None,
            target=scaling if target.task == "regression" else None,
            balance=pipeline.encoder.balance if pipeline.encoder.has_text else None,
        ),
        support_vectors=_support_vectors(pipeline),
        support_rows=None if rows is None else rows.tolist(),
        class_weight=None if class_weight is None else list(class_weight),
        machines=[_machine(machine, target.classes) for machine in model.machines],
        threshold=pipeline.threshold,
        ranges=_ranges(pipeline),
        **model.own_parameters(target.classes, pipeline.schema.keeps_unseen),
    )


def _ranges(pipeline: Pipeline) -> list[Range] | None:
    if pipeline.ranges is None:
        return None
    return [
        Range(
            feature=encoder.feature_at(column).name,
            low=encoder.value_of(column, low),
            high=encoder.value_of(column, high),
        )
        for at, box in pipeline.ranges.boxes.items()
        for encoder in [pipeline.encoder.encoders[at]]
        for column, (low, high) in enumerate(zip(box.low.tolist(), box.high.tolist(), strict=True))
    ]


def _support_vectors(pipeline: Pipeline) -> list[list[float]] | list[dict[str, float]]:
    schema, columns = pipeline.schema, pipeline.used_columns()
    by_feature = schema.sparse and not any(step.dense_width for step in pipeline.transforms.steps)
    vectors = pipeline.model.vectors[:, : pipeline.width - schema.keeps_unseen]
    if isinstance(vectors, np.ndarray):
        return list(vectors.tolist())
    n_vectors, width = vectors.shape
    is_small_table = not by_feature and n_vectors * width <= _MOST_CELLS_OF_A_TABLE
    if width <= WIDEST_SPARSE_ARRAY or is_small_table:
        return list(vectors.toarray().tolist())
    names = [columns[at].feature if by_feature else str(at) for at in vectors.indices.tolist()]
    values = vectors.data.tolist()
    return [
        dict(zip(names[start:stop], values[start:stop], strict=True))
        for start, stop in pairwise(vectors.indptr)
    ]


def _machine(machine: solver.Machine, classes: tuple[Label, ...]) -> Machine:
    sigmoid = machine.calibration
    return Machine(
        positive=None if machine.positive is None else classes[machine.positive],
        negative=None if machine.negative is None else classes[machine.negative],
        support=machine.support.tolist(),
        alphas=machine.alphas.tolist(),
        signs=machine.signs.tolist(),
        b=machine.b,
        calibration=Calibration.model_validate(sigmoid, from_attributes=True) if sigmoid else None,
    )
