"""What a job is asked to do: the bodies of `POST /jobs`, `POST /crossval` and `…/update`."""

from typing import Annotated, Self, TypeAlias

from pydantic import Field, PositiveFloat, model_validator

from service.crossval.schemas import CvSpec
from service.preprocessing.scaling import Scale
from service.schemas import DatasetId, Name, VersionNumber
from service.training.learners import RequestedLearner, UntypedLearner
from service.training.networks import Epochs, LearningRate, RbfNetwork
from svmd_core.schemas import Body, Label

Seed: TypeAlias = Annotated[int, Field(ge=0, lt=2**32)]


class PreprocessSpec(Body):
    scale: Scale | None = Field(
        default=None, description="By default `standard` for tables and `maxabs` for sparse data."
    )
    scale_target: bool = Field(
        default=True, description="Standardise a regression target, unless `scale` is `none`."
    )


class Spec(Body):
    """What to fit, and on what."""

    dataset: DatasetId
    target: str | None = Field(default=None, description="`label` by default for LIBSVM data.")
    features: list[str] | None = Field(default=None, min_length=1)
    exclude: list[str] | None = None
    weight: str | None = Field(default=None, description="A column of row weights.")
    positive: Label | None = Field(
        default=None, description="The class that binary metrics and `threshold` speak of."
    )
    learner: RequestedLearner = UntypedLearner()
    preprocess: PreprocessSpec = PreprocessSpec()
    cv: CvSpec | None = None
    time_limit: PositiveFloat | None = Field(default=None, description="Seconds for all the fits.")
    seed: Seed = 0

    @model_validator(mode="after")
    def _one_way_to_pick_features(self) -> Self:
        if self.features is not None and self.exclude is not None:
            raise ValueError("give `features` or `exclude`, not both")
        return self


class TrainSpec(Spec):
    model: Name
    warm_start: VersionNumber | None = Field(
        default=None, description="Start from the alphas of this version of `model`."
    )

    @model_validator(mode="after")
    def _only_an_svm_starts_warm(self) -> Self:
        if self.warm_start is not None and isinstance(self.learner, RbfNetwork):
            raise ValueError("`warm_start` is for SVMs; a network goes on learning by `…/update`")
        return self


class UpdateRequest(Body):
    """New rows for a network."""

    dataset: DatasetId
    memory: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="For least squares: a factor on the weight of all earlier rows; 1 by default.",
    )
    epochs: Epochs | None = Field(default=None, description="For the delta rule; 10 by default.")
    learning_rate: LearningRate | None = Field(
        default=None, description="For the delta rule; by default the version's."
    )
    time_limit: PositiveFloat | None = None
    seed: Seed = 0


class UpdateSpec(UpdateRequest):
    model: Name
    version: VersionNumber
