"""Requests and replies of the dataset routes."""

from datetime import datetime
from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from service.schemas import DatasetId
from svmd_core.notices import Notice
from svmd_core.readers.choices import MadeChoices
from svmd_core.readers.options import FileOptions, ReadAs
from svmd_core.schemas import Omitted, QueryOptions, Reply, one_of
from svmd_core.tables.dates import DateOrder
from svmd_core.tables.export import TABLE_FORMATS
from svmd_core.tables.table import ColumnType


class _Named(QueryOptions):
    name: str | None = Field(default=None, max_length=255)


# The fields' order is part of the digest that is stored with an idempotency key.
class ReadOptions(FileOptions, _Named):
    extends: DatasetId | None = Field(default=None, description="Its rows come before these.")


class TableExport(QueryOptions):
    format: Annotated[str, one_of(TABLE_FORMATS)] = "csv"


# As pydantic models, the columns of a wide table would cost more than reading its cells does.
class ColumnSummary(TypedDict):
    name: str
    type: ColumnType
    missing: int
    date_order: NotRequired[DateOrder | None]
    unit: NotRequired[str]
    width: NotRequired[int]


class Written(MadeChoices):
    """The `read_as` of a dataset that came from no file."""

    format: Literal["predictions"] = "predictions"


class PredictedBy(Reply):
    job: str
    dataset: str
    model: str
    version: int


class Dataset(Reply):
    id: str
    name: str | None
    n_rows: int
    columns: list[ColumnSummary]
    n_features: Omitted[int] = Field(
        default=None, description="LIBSVM data only: the highest index, plus one if 0 is used."
    )
    extends: Omitted[str] = None
    sha256: Omitted[str] = Field(
        default=None, description="Of the columns' names, types and values, not of the file."
    )
    predicted: Omitted[PredictedBy] = Field(default=None, description="If a job has made it.")
    read_as: ReadAs | Written
    warnings: list[Notice]
    created_at: datetime
