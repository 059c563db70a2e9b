"""Requests and replies of the model routes."""

from datetime import datetime
from typing import Literal, TypeAlias

from pydantic import ConfigDict, Field

from service.crossval.schemas import CvResult, Metrics
from service.preprocessing.inputs import Feature
from service.preprocessing.scaling import Scale
from service.preprocessing.target import Task
from service.schemas import DatasetId, VersionNumber
from service.training.kernels import KernelSpec
from service.training.learners import Learner
from svmd_core.notices import Notice
from svmd_core.schemas import Body, Label, Omitted, Reply, Threshold

FileFormat: TypeAlias = Literal["libsvm", "svmd"]
LibsvmType: TypeAlias = Literal["c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr"]


class Preprocess(Reply):
    scale: Scale
    scale_target: bool


class Training(Reply):
    converged: bool
    iterations: int
    objective: float = Field(
        description="The dual's value as maximised, summed over machines; a network's loss."
    )
    duality_gap: float | None = Field(description="Null for a network, as is `kkt_violation`.")
    kkt_violation: float | None
    seconds: float = Field(description="From the preprocessed matrix to the fitted model.")


class LibsvmLearner(Reply):
    """All that a LIBSVM model file tells of its learner: it records no C, nu, epsilon or tol."""

    model_config = ConfigDict(extra="forbid")

    type: LibsvmType
    kernel: KernelSpec
    probability: bool

    @property
    def task(self) -> Task:
        if self.type == "one_class":
            return "one_class"
        return "classification" if self.type in ("c_svc", "nu_svc") else "regression"


class VersionContent(Reply):
    """What is known about a version before it has its number."""

    job: str | None = Field(description="Null for an imported version, as is `dataset`.")
    dataset: str | None
    imported_from: Omitted[FileFormat] = None
    task: Task
    target: str | None
    weight: str | None
    # Tried first, or the other would fill in defaults that the file never stated.
    learner: LibsvmLearner | Learner = Field(union_mode="left_to_right")
    preprocess: Preprocess
    seed: int | None
    warm_start: int | None
    updated_from: Omitted[int] = Field(
        default=None, description="The version that `update` went on from, with `dataset`'s rows."
    )
    sparse: bool = Field(description="The features are LIBSVM indices, and an absent one is 0.")
    features: list[Feature]
    classes: list[Label] | None
    positive: Label | None
    n_rows: int | None = Field(description="Rows trained on.")
    n_support: int
    training: Training | None = Field(
        description="Null for a model that LIBSVM trained, as are `seed` and `n_rows`."
    )
    cv: CvResult | None
    warnings: list[Notice]


class _VersionKey(Reply):
    model: str
    version: int
    created_at: datetime


class Version(VersionContent, _VersionKey):
    pass


class Model(Reply):
    name: str
    latest_version: int
    n_versions: int
    aliases: dict[str, int]
    created_at: datetime = Field(description="When the oldest version was made.")
    updated_at: datetime = Field(description="When the latest version was made.")


class AliasMove(Body):
    version: VersionNumber
    if_version: VersionNumber | None = Field(
        default=None, description="Move only if the alias is at this version now."
    )
    force: bool = Field(default=False, description="Accept an unconverged or incompatible version.")


class AliasRemoval(Body):
    if_version: VersionNumber | None = Field(
        default=None, description="Delete only if the alias is at this version now."
    )


class Alias(Reply):
    model: str
    alias: str
    version: int
    previous_version: int | None


class EvaluateRequest(Body):
    dataset: DatasetId
    threshold: Threshold | None = None


class Evaluation(Reply):
    model: str
    version: int
    n_rows: int = Field(description="Rows scored.")
    metrics: Metrics
    classes: Omitted[list[Label]] = Field(
        default=None, description="The version's classes, then any labels that it never saw."
    )
    confusion: Omitted[list[list[int]]] = Field(
        default=None, description="Rows are true classes and columns predicted, as in `classes`."
    )
    warnings: list[Notice]
