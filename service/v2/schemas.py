"""The protocol's messages, as the OpenAPI document shows them."""

from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, Field, NonNegativeInt

from service.v2.tensors import DATATYPES
from svmd_core.pipeline.intervals import Coverage
from svmd_core.pipeline.outputs import OUTPUTS
from svmd_core.schemas import Cell, Label, Omitted, Reply, Threshold, one_of

Datatype: TypeAlias = Annotated[str, Field(json_schema_extra={"enum": list(DATATYPES)})]


class BinarySize(BaseModel):
    binary_data_size: NonNegativeInt | None = Field(
        default=None, description="The tensor's bytes after the JSON, in place of `data`."
    )


class InferInput(BaseModel):
    name: str
    datatype: Datatype
    shape: list[NonNegativeInt] = Field(min_length=1, max_length=2)
    parameters: BinarySize | None = None
    data: list[Cell] | list[list[Cell]] | None = Field(default=None, description="Row-major.")


class OutputParameters(BaseModel):
    binary_data: bool | None = Field(default=None, description="Overrides `binary_data_output`.")


class RequestedOutput(BaseModel):
    name: Annotated[
        str, one_of(["predict", *(each.tensor for each in OUTPUTS.values() if each.tensor)])
    ]
    parameters: OutputParameters | None = None


class InferParameters(BaseModel):
    binary_data_output: bool | None = None
    threshold: Threshold | None = None
    coverage: Coverage | None = None


class InferRequest(BaseModel):
    """Unknown fields are ignored, since the protocol's clients add their own."""

    id: str | None = None
    parameters: InferParameters | None = None
    inputs: list[InferInput] = Field(
        min_length=1,
        description="One [rows, features] tensor of any name, or one tensor per column, by name.",
    )
    outputs: list[RequestedOutput] | None = Field(default=None, description="By default all.")


class TensorMetadata(Reply):
    name: str
    datatype: Datatype
    shape: list[int] = Field(description="−1 stands for any number of rows.")


class InferOutput(TensorMetadata):
    shape: list[int]
    parameters: Omitted[BinarySize] = None
    data: Omitted[list[Label]] = Field(default=None, description="Flat and row-major.")


class InferWarnings(Reply):
    warnings: str = Field(description="One `code: message` per line.")


class InferResponse(Reply):
    model_name: str
    model_version: str
    id: Omitted[str] = None
    parameters: Omitted[InferWarnings] = None
    outputs: list[InferOutput]


class ModelMetadata(Reply):
    name: str
    versions: list[str]
    platform: Literal["svmd"] = "svmd"
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ModelReadiness(Reply):
    name: str
    ready: bool


class ServerMetadata(Reply):
    name: Literal["svmd"] = "svmd"
    version: str
    extensions: list[str]


class ServerHealth(Reply):
    live: bool
    ready: bool


class InferError(Reply):
    error: str
