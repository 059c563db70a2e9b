"""A version's numbers, complete enough to compute its predictions elsewhere."""

from itertools import pairwise
from typing import Literal

import numpy as np
from pydantic import Field

import solver
from service.models.pipeline import Pipeline
from service.models.schemas import Version
from service.models.storage_format import load_pipeline
from service.models.store import get_version, read_pipeline_bytes
from service.preprocessing.encoder import MISSING_CATEGORY
from service.preprocessing.scaling import Scale
from service.settings import Settings
from service.storage.database import Database
from service.training.kernels import KernelSpec, RbfKernel
from service.training.networks import RbfNetwork
from svmd_core.schemas import Label, Omitted, Reply

WIDEST_SPARSE_ARRAY = 1000


class NumberColumn(Reply):
    """(value − center)·factor, where a missing value is `fill` and a boolean is 0 or 1."""

    type: Literal["number"] = "number"
    feature: str
    fill: float
    center: float
    factor: float


class OneHotColumn(Reply):
    """1 if the value is `category`, else 0. A null category stands for a missing value."""

    type: Literal["one_hot"] = "one_hot"
    feature: str
    category: str | None


class TargetScaling(Reply):
    """A prediction is center + spread·f(x)."""

    center: float
    spread: float


class FittedPreprocess(Reply):
    scale: Scale
    columns: list[NumberColumn | OneHotColumn] = Field(description="Of the preprocessed matrix.")
    target: Omitted[TargetScaling] = None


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


class LibsvmRules(Reply):
    """What else a model that LIBSVM trained answers by."""

    labels: list[Label] = Field(description="The classes in the file's order, which settles ties.")
    counts_unseen: bool = Field(
        description="Values at indices outside `features` add to the Gaussian's distance."
    )
    density_marks: Omitted[list[float]] = Field(
        default=None, description="The decision values at which a one-class probability steps up."
    )
    noise_scale: Omitted[float] = Field(
        default=None, description="Of the Laplace distribution of a regressor's residuals."
    )


class Basis(Reply):
    """In a network, k is exp(−‖x − support_vectors_j‖² / 2·sigmas_j²)."""

    sigmas: list[float]
    normalized: bool = Field(description="Each k is divided by their sum over all centres.")


class Parameters(Reply):
    kernel: KernelSpec | None = Field(description="Null if only `basis` describes a network.")
    basis: Omitted[Basis] = None
    preprocess: FittedPreprocess
    support_vectors: list[list[float]] | list[dict[str, float]] = Field(
        description=f"Preprocessed rows. Sparse ones wider than {WIDEST_SPARSE_ARRAY} columns are "
        "objects keyed by feature, without their zeros."
    )
    support_rows: list[int] | None = Field(
        description="Their 0-based dataset rows; null for a network, or if LIBSVM trained it."
    )
    class_weight: Omitted[list[float]] = Field(default=None, description="In `classes` order.")
    machines: list[Machine]
    libsvm: Omitted[LibsvmRules] = None


def parameters_json(database: Database, settings: Settings, name: str, number: int) -> bytes:
    with database.read() as connection:
        version = get_version(connection, name, number)
        data = read_pipeline_bytes(connection, name, number)
    return describe_parameters(version, load_pipeline(data)).model_dump_json().encode()


def describe_parameters(version: Version, pipeline: Pipeline) -> Parameters:
    target, model, basis = pipeline.target, pipeline.model, pipeline.model.basis
    scaling = TargetScaling(center=target.center, spread=target.spread)
    width = pipeline.n_feature_columns
    return Parameters(
        kernel=_kernel(version, model),
        basis=Basis(sigmas=basis.sigmas.tolist(), normalized=basis.normalized) if basis else None,
        preprocess=FittedPreprocess(
            scale=version.preprocess.scale,
            columns=[_column(pipeline, column) for column in range(width)],
            target=scaling if target.task == "regression" else None,
        ),
        support_vectors=_support_vectors(pipeline, width),
        support_rows=None if model.libsvm or basis else model.support_rows.tolist(),
        class_weight=None if model.class_weight is None else list(model.class_weight),
        machines=[_machine(machine, target.classes) for machine in model.machines],
        libsvm=_libsvm_rules(pipeline),
    )


def _kernel(version: Version, model: solver.Model) -> KernelSpec | None:
    if not isinstance(version.learner, RbfNetwork):
        return version.learner.kernel
    assert model.basis is not None
    return RbfKernel(gamma=model.basis.kernel.gamma) if model.basis.is_kernel else None


def _libsvm_rules(pipeline: Pipeline) -> LibsvmRules | None:
    if (rules := pipeline.model.libsvm) is None:
        return None
    return LibsvmRules(
        labels=[pipeline.target.classes[code] for code in rules.order],
        counts_unseen=pipeline.schema.keeps_unseen,
        density_marks=list(rules.density_marks) or None,
        noise_scale=rules.noise_scale,
    )


def _column(pipeline: Pipeline, column: int) -> NumberColumn | OneHotColumn:
    encoder = pipeline.encoder
    feature = pipeline.schema.features[encoder.source[column]]
    if feature.categories is not None:
        code = encoder.category[column]
        category = None if code == MISSING_CATEGORY else feature.categories[int(code)]
        return OneHotColumn(feature=feature.name, category=category)
    return NumberColumn(
        feature=feature.name,
        fill=encoder.fill[column],
        center=encoder.center[column],
        factor=encoder.factor[column],
    )


def _support_vectors(pipeline: Pipeline, width: int) -> list[list[float]] | list[dict[str, float]]:
    vectors = pipeline.model.support_vectors[:, :width]
    if isinstance(vectors, np.ndarray):
        return list(vectors.tolist())
    if vectors.shape[1] <= WIDEST_SPARSE_ARRAY:
        return list(vectors.toarray().tolist())
    names = [pipeline.schema.names[column] for column in vectors.indices]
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
