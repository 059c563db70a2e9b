"""Requests and replies of the dataset routes."""

import re
from datetime import datetime
from typing import Literal, TypeAlias, get_args

from pydantic import Field, field_validator

from service.datasets.table import ColumnType
from service.notices import Notice
from service.schemas import Body, DatasetId, Omitted, QueryOptions, Reply, Row

FileFormat: TypeAlias = Literal["csv", "libsvm", "json"]
Decimal: TypeAlias = Literal[".", ","]

_TYPE_ENTRY = re.compile(rf"(.+?):({'|'.join(get_args(ColumnType))})(?:,|$)")
_DELIMITER_NAMES = {"tab": "\t", r"\t": "\t", "space": " "}


class InlineDataset(Body):
    name: str | None = Field(default=None, max_length=255)
    columns: list[str] | None = Field(default=None, description="Names for rows given as arrays.")
    rows: list[Row]


class ReadOptions(QueryOptions):
    """Overrides for what is otherwise detected."""

    name: str | None = Field(default=None, max_length=255)
    format: FileFormat | None = None
    delimiter: str | None = Field(default=None, description="One character, `tab` or `space`.")
    decimal: Decimal | None = None
    header: bool | None = None
    encoding: str | None = Field(default=None, description="A Python codec, such as `cp1250`.")
    types: str | None = Field(default=None, description="Such as `zip:category,age:number`.")
    extends: DatasetId | None = Field(default=None, description="Its rows come before these.")

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, given: str) -> str:
        delimiter = _DELIMITER_NAMES.get(given, given)
        if not re.fullmatch(r"[\t !#-~]", delimiter):
            raise ValueError("give one ASCII character other than a quote, or tab or space")
        return delimiter

    @field_validator("types")
    @classmethod
    def _column_type_pairs(cls, given: str) -> str:
        if _TYPE_ENTRY.sub("", given):
            raise ValueError("write column:type,column:type with number, category or boolean")
        return given

    def column_types(self) -> dict[str, ColumnType]:
        return dict(_TYPE_ENTRY.findall(self.types or ""))


class ReadAs(Reply):
    """How a file was read."""

    format: FileFormat
    compression: Omitted[Literal["gzip"]] = None
    encoding: str
    delimiter: Omitted[str] = None
    decimal: Omitted[Decimal] = None
    header: Omitted[bool] = None


class ColumnSummary(Reply):
    name: str
    type: ColumnType
    missing: int


class Dataset(Reply):
    id: str
    name: str | None
    n_rows: int
    columns: list[ColumnSummary]
    n_features: Omitted[int] = Field(
        default=None, description="LIBSVM data only: the highest index, plus one if 0 is used."
    )
    extends: Omitted[str] = None
    read_as: ReadAs
    warnings: list[Notice]
    created_at: datetime
