"""Requests and replies of the model routes."""

from datetime import datetime
from typing import Literal, TypeAlias

from pydantic import Field

from service.schemas import DatasetId, Name, NumberedPageQuery, PageQuery, Search, VersionNumber
from svmd_core.inspection.comparison import Compared, ComparedMetric
from svmd_core.inspection.evaluation import Scores
from svmd_core.schemas import Body, Omitted, Reply, Threshold

MoveAction: TypeAlias = Literal["set", "force", "delete", "rollback"]


class ModelsQuery(Search, PageQuery):
    pass


class VersionsQuery(Search, NumberedPageQuery):
    pass


class Model(Reply):
    name: str
    description: str | None
    tags: dict[str, str]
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


class AliasRollback(Body):
    if_version: VersionNumber | None = Field(
        default=None, description="Roll back only if the alias is at this version now."
    )


class Alias(Reply):
    model: str
    alias: str
    version: int
    previous_version: int | None


class RecordedMove(Reply):
    model: str
    alias: str
    action: MoveAction = Field(description="`force` is a move that passed `force`.")
    version: int | None = Field(description="Null if the alias was deleted.")
    previous_version: int | None
    key: str | None = Field(
        description="The id of the key that moved it, `SVMD_ADMIN_KEY`, or null with keys off."
    )
    key_name: str | None
    created_at: datetime


class EvaluateRequest(Body):
    dataset: DatasetId
    threshold: Threshold | None = None


class _Evaluated(Reply):
    id: str
    model: str
    version: int
    dataset: str
    sha256: str = Field(description="That of the dataset.")
    threshold: Omitted[float] = Field(default=None, description="The request's, if it gave one.")
    created_at: datetime


class Evaluation(Scores, _Evaluated):
    pass


class CompareRequest(Body):
    dataset: DatasetId
    versions: list[VersionNumber | Name] = Field(
        min_length=2, max_length=2, description="Each is a number, an alias or `latest`."
    )
    metric: ComparedMetric | None = Field(
        default=None, description="By default the one that `/evaluate`'s verdict uses."
    )


class _ComparedOn(Reply):
    model: str
    dataset: str


class Comparison(Compared, _ComparedOn):
    pass
