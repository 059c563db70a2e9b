"""What is recorded about a trained or imported model, beside its pipeline."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from importlib import metadata
from typing import Any, Literal, Self

from pydantic import Field, JsonValue

from svmd_core.encoding.registry import RequestedEncoder
from svmd_core.encoding.schema import Feature
from svmd_core.learners.outcomes import Training
from svmd_core.learners.registry import AnyLearner
from svmd_core.learners.svm.libsvm import LibsvmLearner
from svmd_core.learners.svm.sklearn_model import SklearnLearner
from svmd_core.learners.tasks import Task
from svmd_core.notices import Notice
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.preprocessing import StatedScaling
from svmd_core.schemas import Label, Omitted, Reply
from svmd_core.selection.predictions import HeldOutPredictions
from svmd_core.selection.results import CvResult
from svmd_core.selection.settlement import Settlement
from svmd_core.selection.thresholds import StoredThreshold
from svmd_core.transforms.pca import PcaOptions
from svmd_core.transforms.select import SelectOptions
from svmd_core.versions.annotations import Description, Tags


class Preprocess(Reply):
    encode: Omitted[dict[str, RequestedEncoder]] = None
    scale: StatedScaling
    scale_target: bool
    select: Omitted[SelectOptions] = None
    pca: Omitted[PcaOptions] = None
    steps: Omitted[list[str]] = Field(
        default=None, description="With the `scale` sklearn: the classes of that pipeline's steps."
    )


class VersionContent(Settlement):
    """What is known about a version before it has its number."""

    job: str | None = Field(description="Null for an imported version, as is `dataset`.")
    dataset: str | None
    sha256: Omitted[str] = Field(default=None, description="That of the dataset trained on.")
    imported_from: Omitted[Literal["libsvm", "sklearn", "svmd"]] = None
    svmd_version: Omitted[str] = Field(default=None, description="The release that made it.")
    request: Omitted[dict[str, JsonValue]] = Field(
        default=None, description="The body of its job. Without `auto`, every default is spelt out."
    )
    description: Description | None = None
    tags: Tags = Field(default_factory=dict)
    task: Task
    target: str | None
    weight: str | None
    # LibsvmLearner is tried first, or defaults would be filled in that the file never stated.
    learner: LibsvmLearner | SklearnLearner | AnyLearner = Field(union_mode="left_to_right")
    preprocess: Preprocess
    seed: int | None
    warm_start: int | None
    updated_from: Omitted[int] = Field(
        default=None, description="The version that `update` went on from, with `dataset`'s rows."
    )
    sparse: bool = Field(description="The features are LIBSVM indices, and an absent one is 0.")
    features: list[Feature]
    selected: Omitted[list[str]] = Field(
        default=None, description="The columns that `preprocess.select` kept; a text counts as one."
    )
    classes: list[Label] | None
    positive: Label | None
    threshold: Omitted[StoredThreshold] = Field(
        default=None, description="Every prediction uses it, unless the request gives its own."
    )
    n_residuals: Omitted[int] = Field(
        default=None, description="The out-of-fold errors that the output `interval` rests on."
    )
    n_rows: int | None = Field(description="Rows trained on.")
    n_support: int
    n_cells: Omitted[int] = Field(default=None, description="With `learner.cells`.")
    training: Training | None = Field(
        description="Null if LIBSVM or scikit-learn trained it, as are `seed` and `n_rows`."
    )
    cv: CvResult | None
    warnings: list[Notice]


class _VersionKey(Reply):
    model: str
    version: int
    created_at: datetime


class Version(VersionContent, _VersionKey):
    pass


@dataclass(frozen=True, eq=False)
class NewVersion:
    """A model that is ready to be stored or exported."""

    content: VersionContent
    pipeline: Pipeline
    held_out: HeldOutPredictions | None = None
    """They belong to the job, and are no part of a stored version."""

    @classmethod
    def of(cls, pipeline: Pipeline, **fields: Any) -> Self:
        """A field of the description that is not given, and that can be null, is null."""
        unknown = ("job", "dataset", "weight", "seed", "warm_start", "n_rows", "training", "cv")
        known = {"svmd_version": _release()} | pipeline.facts() | fields
        return cls(VersionContent.model_validate(dict.fromkeys(unknown) | known), pipeline)

    def noting(self, **fields: object) -> Self:
        """With more fields in its description, such as where its rows came from."""
        return replace(self, content=self.content.model_copy(update=fields))


@cache
def _release() -> str:
    return metadata.version("svmd")
