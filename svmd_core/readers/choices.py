"""The choices in reading a file: those that the caller gives, and those that were made."""

import re
from typing import Literal, get_args

from pydantic import Field, field_validator

from svmd_core.schemas import Omitted, QueryOptions, Reply
from svmd_core.tables.dates import DateOrder
from svmd_core.tables.numbers import Decimal
from svmd_core.tables.table import ColumnType

_TYPE_ENTRY = re.compile(rf"(.+?):({'|'.join(get_args(ColumnType))})(?:,|$)")
_DELIMITER_NAMES = {"tab": "\t", r"\t": "\t", "space": " "}


# The order of the fields is part of the digest that is stored with an idempotency key.
class GivenChoices(QueryOptions):
    format: str | None = None
    delimiter: str | None = Field(default=None, description="One character, `tab` or `space`.")
    decimal: Decimal | None = None
    date_order: DateOrder | None = Field(default=None, description="Of dates like 03/04/2025.")
    header: bool | None = None
    skip_lines: int | None = Field(
        default=None, ge=0, le=10_000, description="Lines, or rows of a sheet, above the table."
    )
    sheet: str | None = Field(default=None, description="A sheet's name, or its number from 1.")
    encoding: str | None = Field(default=None, description="A Python codec, such as `cp1250`.")
    types: str | None = Field(default=None, description="Such as `zip:category,age:number`.")
    quote: str | None = Field(default=None, description="One character, or `none`.")
    escape: str | None = Field(default=None, description="One character, or `none`.")

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, given: str) -> str:
        delimiter = _DELIMITER_NAMES.get(given, given)
        if not re.fullmatch(r"[\t !#-~]", delimiter):
            raise ValueError("give one ASCII character other than a quote, or tab or space")
        return delimiter

    @field_validator("quote", "escape")
    @classmethod
    def _one_mark(cls, given: str) -> str:
        if not re.fullmatch(r"none|[!-/:-@\[-`{-~]", given):
            raise ValueError("give one ASCII punctuation mark, or none")
        return given

    @field_validator("types")
    @classmethod
    def _column_type_pairs(cls, given: str) -> str:
        if _TYPE_ENTRY.sub("", given):
            raise ValueError(
                "write column:type,column:type with number, category, boolean, datetime or vector"
            )
        return given

    def column_types(self) -> dict[str, ColumnType]:
        return dict(_TYPE_ENTRY.findall(self.types or ""))


class MadeChoices(Reply):
    format: str
    compression: Omitted[Literal["gzip", "zip"]] = None
    encoding: Omitted[str] = None
    sheet: Omitted[str] = None
    skip_lines: Omitted[int] = None
    delimiter: Omitted[str] = None
    quote: Omitted[str] = None
    escape: Omitted[str] = None
    decimal: Omitted[Decimal] = None
    header: Omitted[bool] = None
