"""The base class of all replies, and the parts that several replies share."""

from typing import TypeAlias

from pydantic import BaseModel, ConfigDict

Label: TypeAlias = bool | int | float | str


class Result(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)


class Notice(Result):
    """A warning."""

    code: str
    message: str


class Failure(Result):
    code: str
    detail: str
    row: int | None = None
    line: int | None = None
    column: str | None = None
