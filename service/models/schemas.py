"""Requests and replies of the model routes."""

from datetime import datetime

from pydantic import Field

from service.schemas import DatasetId, VersionNumber
from svmd_core.inspection.evaluation import Scores
from svmd_core.schemas import Body, Reply, Threshold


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


class _Evaluated(Reply):
    model: str
    version: int


class Evaluation(Scores, _Evaluated):
    pass
