"""The request and reply of `POST /predict`."""

from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, create_model, model_validator

from service.schemas import DatasetId, Name, VersionNumber
from svmd_core.errors import ProblemError
from svmd_core.json_text import parse_json
from svmd_core.notices import Notice
from svmd_core.pipeline.outputs import OPTIONS, OUTPUTS, OutputName, OutputOptions
from svmd_core.readers.options import FileOptions
from svmd_core.schemas import Body, CellOrVector, Label, Omitted, Reply, Row, Threshold

_DEEPEST_OPTION = 4


class PredictRequest(OutputOptions, Body):
    model: Name
    version: VersionNumber | Name | None = Field(
        default=None, description="By default the alias `production`, else the latest version."
    )
    rows: list[Row] | None = None
    dataset: DatasetId | None = None
    columns: list[str] | None = Field(
        default=None, description="Names for rows given as arrays; by default the `features`."
    )
    keep: list[str] | None = Field(default=None, description="Columns to echo in `kept`.")
    outputs: list[OutputName] = Field(default_factory=list)
    threshold: Threshold | None = None
    offset: int = Field(default=0, ge=0, description="The first row of `dataset` to predict.")
    limit: int | None = Field(default=None, ge=1, description="How many rows of `dataset`.")
    first_row: int = Field(
        default=0,
        ge=0,
        lt=2**53,
        description="The number by which an error names the first of `rows`.",
    )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.rows is None) == (self.dataset is None):
            raise ValueError("give either `rows` or `dataset`")
        if self.rows is not None and (self.offset or self.limit):
            raise ValueError("`offset` and `limit` go with `dataset`, not with `rows`")
        if self.dataset is not None and (self.columns is not None or self.first_row):
            raise ValueError("`columns` and `first_row` go with `rows`, not with `dataset`")
        return self


def _split_commas(given: list[str]) -> list[str]:
    return [name for names in given for name in names.split(",") if name]


class FileQuery(OutputOptions, FileOptions):
    """With `model` in the query, the body is a file of rows."""

    model: Name
    version: Name | None = Field(default=None, description="A number, an alias or `latest`.")
    keep: Annotated[list[str], BeforeValidator(_split_commas)] = Field(default_factory=list)
    outputs: Annotated[list[OutputName], BeforeValidator(_split_commas)] = Field(
        default_factory=list
    )
    threshold: Threshold | None = None

    @model_validator(mode="before")
    @classmethod
    def _options_are_json(cls, given: dict[str, Any]) -> dict[str, Any]:
        parsed = dict(given)
        for name in given.keys() & OPTIONS:
            with suppress(ProblemError):
                parsed[name] = parse_json(given[name].encode(), _DEEPEST_OPTION)
        return parsed


def _output_fields() -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for output in OUTPUTS.values():
        rows = Annotated[list[output.row_type], Field(description=output.description)]  # type: ignore[name-defined]
        fields |= {output.name: rows, **output.fields}
    return {name: (Omitted[annotation], None) for name, annotation in fields.items()}  # type: ignore[valid-type, misc]


# Only for the OpenAPI document: validating a reply would cost as much as predicting does.
class Prediction(create_model("Outputs", __base__=Reply, **_output_fields())):  # type: ignore[misc]
    model: str
    version: int
    predictions: list[Label]
    classes: Omitted[list[Label]] = None
    kept: Omitted[list[dict[str, CellOrVector]]] = None
    next_offset: Omitted[int] = Field(default=None, description="If `dataset` has more rows.")
    warnings: list[Notice]
