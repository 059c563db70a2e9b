"""How a pipeline is stored. Released formats stay readable; a change takes a new number.

In format 3 each encoder, each transform and the model store their own state, under their type's
name. A new type needs no new number, because a release that lacks it refuses it by name. Users
upload these archives inside `svmd` files, so whatever a unit loads it must also check.
"""

from svmd_core.archive import Archive, require_known
from svmd_core.drift.summary import Summary
from svmd_core.encoding.ranges import Ranges
from svmd_core.encoding.table_encoder import TableEncoder
from svmd_core.learners.registry import MODELS
from svmd_core.pipeline.older_formats import upgrade_to_format_3
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.target import Target
from svmd_core.transforms.chain import Chain

FORMAT = 3

_TARGET_FIELDS = ("task", "name", "classes", "positive", "center", "spread", "truth_labels")


def dump_pipeline(pipeline: Pipeline) -> bytes:
    encoder, model = pipeline.encoder.dump(), pipeline.model.dump()
    transforms = pipeline.transforms.dump()
    manifest = {
        "format": FORMAT,
        "encoder": encoder.manifest,
        "transforms": transforms.manifest,
        "target": {field: getattr(pipeline.target, field) for field in _TARGET_FIELDS},
        "model": {"type": pipeline.model.type, "state": model.manifest},
        "threshold": pipeline.threshold,
    }
    arrays = {**encoder.arrays_under("encoder"), **model.arrays_under("model")}
    arrays |= transforms.arrays_under("transforms")
    if pipeline.ranges is not None:
        ranges = pipeline.ranges.dump()
        manifest["ranges"] = ranges.manifest
        arrays |= ranges.arrays_under("ranges")
    if pipeline.summary is not None:
        summary = pipeline.summary.dump()
        manifest["summary"] = summary.manifest
        arrays |= summary.arrays_under("summary")
    if pipeline.residuals is not None:
        arrays["residuals"] = pipeline.residuals
    return Archive(manifest, arrays).to_bytes()


def load_pipeline(data: bytes) -> Pipeline:
    archive = Archive.from_bytes(data)
    if archive.manifest["format"] < 3:
        archive = upgrade_to_format_3(archive)
    manifest = archive.manifest
    kind = require_known("kind of model", manifest["model"]["type"], MODELS)
    ranges = manifest.get("ranges")
    target = manifest["target"]
    target |= {field: tuple(target.get(field, ())) for field in ("classes", "truth_labels")}
    encoder, summary = TableEncoder.load(archive.part("encoder", manifest["encoder"])), None
    if "summary" in manifest:
        state = archive.part("summary", manifest["summary"])
        summary = Summary.load(state, encoder, target["classes"])
    return Pipeline(
        encoder=encoder,
        target=Target(**target),
        model=kind.load(archive.part("model", manifest["model"]["state"])),
        transforms=Chain.load(archive.part("transforms", manifest.get("transforms", {}))),
        ranges=None if ranges is None else Ranges.load(archive.part("ranges", ranges)),
        threshold=manifest.get("threshold"),
        residuals=archive.arrays.get("residuals"),
        summary=summary,
    )
