"""What a caller asks to have fitted."""

from typing import Self

from pydantic import Field, PositiveFloat, model_validator

from svmd_core.encoding.registry import RequestedEncoder
from svmd_core.learners.options import Seed
from svmd_core.learners.registry import RequestedLearner
from svmd_core.learners.svm.types import UntypedLearner
from svmd_core.pipeline.preprocessing import Scaling
from svmd_core.schemas import Body, Label, Omitted
from svmd_core.transforms.pca import PcaOptions
from svmd_core.transforms.select import SelectOptions


class PreprocessSpec(Body):
    encode: Omitted[dict[str, RequestedEncoder]] = Field(
        default=None, description="An encoder for some columns. Naming one makes it a feature."
    )
    scale: Scaling | None = Field(
        default=None, description="By default `standard` for tables and `maxabs` for sparse data."
    )
    scale_target: bool = Field(
        default=True, description="Standardise a regression target, unless `scale` is `none`."
    )
    select: Omitted[SelectOptions] = Field(default=None, description="Follows the scaling.")
    pca: Omitted[PcaOptions] = Field(default=None, description="Follows the selection.")


class FitRequest(Body):
    target: str | None = Field(default=None, description="`label` by default for LIBSVM data.")
    features: list[str] | None = Field(default=None, min_length=1)
    exclude: list[str] | None = None
    weight: str | None = Field(default=None, description="A column of row weights.")
    positive: Label | None = Field(
        default=None, description="The class that binary metrics and `threshold` speak of."
    )
    learner: RequestedLearner = UntypedLearner()
    preprocess: PreprocessSpec = PreprocessSpec()
    time_limit: PositiveFloat | None = Field(default=None, description="Seconds for all the fits.")
    seed: Seed = 0

    @model_validator(mode="after")
    def _one_way_to_pick_features(self) -> Self:
        if self.features is not None and self.exclude is not None:
            raise ValueError("give `features` or `exclude`, not both")
        return self
