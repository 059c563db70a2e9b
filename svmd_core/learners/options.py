"""Field types that several requests share, and the options of an update."""

from typing import Annotated, TypeAlias

from pydantic import Field, JsonValue, PositiveFloat

from svmd_core.schemas import Body

SMALLEST_NU = 1e-12
LARGEST_MAGNITUDE = 1e100
"""Of a cost, a weight or a regression target, so that their products stay within float64."""


Seed: TypeAlias = Annotated[int, Field(ge=0, lt=2**32)]


Epochs: TypeAlias = Annotated[int, Field(ge=1, le=100_000)]
LearningRate: TypeAlias = Annotated[float, Field(gt=0, le=1)]


Params: TypeAlias = dict[str, JsonValue]

"""Values for some fields of a learner or of its kernel."""


class UpdateOptions(Body):
    """How a model goes on learning from new rows."""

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
