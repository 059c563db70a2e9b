"""A version's pipeline, as the server stores it."""

import io
import zipfile
from dataclasses import replace

from svmd_core.pipeline.storage_format import load_pipeline
from tests.service.api import path_of


def stored_pipeline(api, version):
    file = api.get(f"{path_of(version)}/export", params={"format": "svmd"}).content
    with zipfile.ZipFile(io.BytesIO(file)) as archive:
        return load_pipeline(archive.read("pipeline.npz"))


def with_model(pipeline, **changes):
    return replace(pipeline, model=replace(pipeline.model, **changes))
