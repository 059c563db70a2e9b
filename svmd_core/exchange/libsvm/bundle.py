"""A LIBSVM model file with the files that go with it, alone or in a zip."""

from collections.abc import Mapping
from typing import Annotated

import orjson
from pydantic import ConfigDict, FailFast, TypeAdapter, ValidationError

from svmd_core.containers import write_zip
from svmd_core.errors import Code, ProblemError, listed
from svmd_core.exchange.exported import TEXT, ZIP, ExportedFile
from svmd_core.exchange.libsvm.from_libsvm import from_libsvm
from svmd_core.exchange.libsvm.model_file import read_model_file, write_model_file
from svmd_core.exchange.libsvm.original import ORIGINAL, write_original
from svmd_core.exchange.libsvm.range_file import read_range_file, write_range_file
from svmd_core.exchange.libsvm.to_libsvm import LibsvmExport
from svmd_core.limits import Limits
from svmd_core.schemas import Label
from svmd_core.versions.description import NewVersion

MODEL_SUFFIX, RANGE_SUFFIX = ".model", ".range"
LABELS, FEATURES = "labels.json", "features.json"


_LABEL_NAMES = TypeAdapter[dict[str, Label]](
    Annotated[dict[str, Label], FailFast()], config=ConfigDict(strict=True, allow_inf_nan=False)
)
_FEATURE_NAMES = TypeAdapter[dict[str, str]](Annotated[dict[str, str], FailFast()])


def pack_libsvm(
    stem: str, export: LibsvmExport, svmd_file: bytes | None = None, *, as_zip: bool = False
) -> ExportedFile:
    model = write_model_file(export.model)
    if export.scalings is None and export.label_names is None and not as_zip:
        return ExportedFile(stem + MODEL_SUFFIX, TEXT, model)
    members = {stem + MODEL_SUFFIX: model}
    if export.scalings is not None:
        members[stem + RANGE_SUFFIX] = write_range_file(export.scalings)
    for member, names in ((LABELS, export.label_names), (FEATURES, export.feature_names)):
        if names is not None:
            members[member] = orjson.dumps(names, option=orjson.OPT_INDENT_2)
    if svmd_file is not None:
        members[ORIGINAL] = write_original(members, svmd_file)
    return ExportedFile(f"{stem}.zip", ZIP, write_zip(members))


def read_libsvm_zip(members: Mapping[str, bytes], limits: Limits) -> NewVersion:
    models = [data for name, data in members.items() if name.endswith(MODEL_SUFFIX)]
    ranges = [data for name, data in members.items() if name.endswith(RANGE_SUFFIX)]
    others = [name for name in members if not name.endswith((MODEL_SUFFIX, RANGE_SUFFIX))]
    # A stray member may be a range file by another name, which must not be passed over.
    if len(models) != 1 or len(ranges) > 1 or not {LABELS, FEATURES, ORIGINAL}.issuperset(others):
        raise ProblemError(
            Code.INVALID_FILE,
            f"The zip file holds [{listed(list(members))}], so svmd did not export it; send the "
            "model file as `file` and its range file as `range`.",
        )
    try:
        names = _LABEL_NAMES.validate_json(members[LABELS]) if LABELS in members else None
    except ValidationError as error:
        raise ProblemError(
            Code.INVALID_FILE, f"{LABELS} is not a JSON object from labels to names; correct it."
        ) from error
    scaling = read_range_file(ranges[0]) if ranges else None
    columns = _read_columns(members[FEATURES]) if FEATURES in members else None
    return from_libsvm(read_model_file(models[0], limits), scaling, names, columns)


def _read_columns(data: bytes) -> list[str]:
    refusal = ProblemError(
        Code.INVALID_FILE,
        f"{FEATURES} is not a JSON object from the indices 1, 2 … to different names; correct it.",
    )
    try:
        names = _FEATURE_NAMES.validate_json(data)
    except ValidationError as error:
        raise refusal from error
    columns = [names.get(str(index), "") for index in range(1, len(names) + 1)]
    if not all(columns) or not 0 < len(columns) == len(set(columns)):
        raise refusal
    return columns
