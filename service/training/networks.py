"""An RBF network as a request gives it, and its counterpart in the solver."""

from dataclasses import asdict
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field

import solver
from solver.networks.learner import MOST_CENTER_CELLS, MOST_CENTERS, SIGMA_RANGE, Method, Placement
from svmd_core.errors import Code, ProblemError
from svmd_core.schemas import Body

Epochs: TypeAlias = Annotated[int, Field(ge=1, le=100_000)]
LearningRate: TypeAlias = Annotated[float, Field(gt=0, le=1)]


class RbfNetwork(Body):
    """f(x) = Σ a_j·exp(−‖x − c_j‖² / 2σ_j²) + b"""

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

    def resolved_as(self, fitted: solver.Network) -> Self:
        return self.model_copy(update=asdict(fitted))

    def require_room(self, n_rows: int, width: int) -> None:
        if (self.n_centers or 1) > n_rows:
            raise ProblemError(
                Code.INVALID_REQUEST,
                f"`n_centers` is {self.n_centers}, but there are only {n_rows} rows to train on; "
                "lower it, or leave it out.",
            )
        if (self.n_centers or 1) * width > MOST_CENTER_CELLS:
            raise ProblemError(
                Code.LIMIT_EXCEEDED,
                f"`n_centers` × {width} preprocessed columns may be at most {MOST_CENTER_CELLS}; "
                "lower it, or use an SVM, whose vectors stay sparse.",
            )
