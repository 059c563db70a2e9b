"""An RBF network's fields, which both its learner and its fitted model read."""

from typing import Literal

from pydantic import Field

import solver
from solver.networks.learner import MOST_CENTERS, SIGMA_RANGE, Method, Placement
from svmd_core.learners.options import Epochs, LearningRate
from svmd_core.schemas import Body


class NetworkFields(Body):
    type: Literal["rbf_network"]
    task: Literal["classification", "regression"] | None = Field(
        default=None, description="By default whichever suits the target."
    )
    n_centers: int | None = Field(
        default=None, ge=1, le=MOST_CENTERS, description="By default 2√rows, up to 512."
    )
    centers: Placement = "kmeans"
    sigma: float | None = Field(
        default=None,
        ge=SIGMA_RANGE[0],
        le=SIGMA_RANGE[1],
        description="By default from the spacing of the centres.",
    )
    normalized: bool = Field(default=False, description="Divide each Gaussian by the sum of all.")
    fit: Method = "least_squares"
    ridge: float | None = Field(
        default=None,
        ge=0,
        le=1e100,
        description="The penalty on ½‖a‖²; by default 0.001, or 0.00001 if normalised.",
    )
    epochs: Epochs | None = Field(
        default=None, description="Passes of the delta rule; by default two million rows' worth."
    )
    learning_rate: LearningRate = Field(default=1.0, description="Scales the delta rule's steps.")
    learn_centers: bool = False
    learn_widths: bool = False
    steps: int = Field(
        default=50, ge=1, le=10_000, description="Of gradient descent on centres and widths."
    )

    def build(self) -> solver.Network:
        return solver.Network(**self.model_dump(exclude={"type"}))
