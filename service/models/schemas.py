"""Requests and replies of the model routes."""

from datetime import datetime

from pydantic import Field

from service.crossval.schemas import CvResult, Metrics
from service.notices import Notice
from service.preprocessing.inputs import Feature
from service.preprocessing.scaling import Scale
from service.preprocessing.target import Task
from service.schemas import Body, DatasetId, Label, Omitted, Reply, Threshold, VersionNumber
from service.training.learners import Learner


class Preprocess(Reply):
    scale: Scale
    scale_target: bool


class Training(Reply):
    converged: bool
    iterations: int
    objective: float = Field(description="The dual's value as maximised, summed over machines.")
    duality_gap: float
    kkt_violation: float
    seconds: float = Field(description="From the preprocessed matrix to the fitted model.")


class VersionContent(Reply):
    """What is known about a version before it has its number."""

    job: str
    dataset: str
    task: Task
    target: str | None
    weight: str | None
    learner: Learner
    preprocess: Preprocess
    seed: int
    warm_start: int | None
    sparse: bool = Field(description="The features are LIBSVM indices, and an absent one is 0.")
    features: list[Feature]
    classes: list[Label] | None
    positive: Label | None
    n_rows: int = Field(description="Rows trained on.")
    n_support: int
    training: Training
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
