"""How a pipeline is stored. Released formats stay readable; a change takes a new number.

Every field is spelt out, so that renaming something in the code cannot change the format.
Format 2 adds `keeps_unseen`, `libsvm`, the training record, and networks. Users upload these
archives inside `svmd` files, so whatever is loaded here must also be checked in `consistency`.
"""

import math
from typing import Any

import numpy as np

import solver
from service.models.pipeline import Pipeline
from service.preprocessing.encoder import Encoder
from service.preprocessing.inputs import Feature, InputSchema
from service.preprocessing.target import Target
from solver.arrays import Floats
from svmd_core.archive import Archive, Arrays, pack_matrix, unpack_matrix

FORMAT = 2

_KERNELS: dict[str, tuple[type[solver.Kernel], tuple[str, ...]]] = {
    "linear": (solver.Linear, ()),
    "poly": (solver.Polynomial, ("gamma", "degree", "coef0")),
    "rbf": (solver.Gaussian, ("gamma",)),
    "sigmoid": (solver.Sigmoid, ("gamma", "coef0")),
}
_TARGET_FIELDS = ("task", "name", "classes", "positive", "center", "spread")
_ENCODER_ARRAYS = ("source", "category", "fill", "center", "factor")
_RECORD_ARRAYS = ("n_rows", "n_bounded", "n_errors", "eigenvalues", "support_targets")
_MACHINE_ARRAYS = {"support": np.int64, "alphas": np.float64, "signs": np.int64}


def dump_pipeline(pipeline: Pipeline) -> bytes:
    schema, model = pipeline.schema, pipeline.model
    manifest = {
        "format": FORMAT,
        "features": [feature.model_dump() for feature in schema.features],
        "sparse": schema.sparse,
        "keeps_unseen": schema.keeps_unseen,
        "other_columns": sorted(schema.other_columns),
        "target": {field: getattr(pipeline.target, field) for field in _TARGET_FIELDS},
        "kernel": _dump_kernel(model.kernel),
        "scheme": model.scheme,
        "n_classes": model.n_classes,
        "class_weight": model.class_weight,
        "libsvm": model.libsvm and _dump_libsvm_rules(model.libsvm),
        "basis": model.basis and {"normalized": model.basis.normalized},
        "record": pipeline.record and {"radius": pipeline.record.radius},
        "machines": [_dump_machine(machine) for machine in model.machines],
    }
    arrays = {
        **{f"encoder.{name}": getattr(pipeline.encoder, name) for name in _ENCODER_ARRAYS},
        **pack_matrix("support_vectors", model.support_vectors),
        "support_rows": model.support_rows,
    }
    for name, dtype in _MACHINE_ARRAYS.items():
        parts = [getattr(machine, name) for machine in model.machines]
        arrays[f"machines.{name}"] = np.concatenate(parts).astype(dtype)
    if model.basis:
        arrays["basis.sigmas"] = model.basis.sigmas
    if pipeline.gram is not None:  # It is symmetric.
        arrays["gram"] = pipeline.gram[np.triu_indices(len(pipeline.gram))]
    for name in _RECORD_ARRAYS:
        if (array := getattr(pipeline.record, name, None)) is not None:
            arrays[f"record.{name}"] = array
    return Archive(manifest, arrays).to_bytes()


def load_pipeline(data: bytes) -> Pipeline:
    archive = Archive.from_bytes(data)
    manifest, arrays = archive.manifest, archive.arrays
    kind, fields = _KERNELS[manifest["kernel"]["type"]]
    basis, record = manifest.get("basis"), manifest.get("record")
    noted: dict[str, Any] = {name: arrays.get(f"record.{name}") for name in _RECORD_ARRAYS}
    model = solver.Model(
        kernel=kind(**{field: manifest["kernel"][field] for field in fields}),
        scheme=manifest["scheme"],
        n_classes=manifest["n_classes"],
        support_vectors=unpack_matrix("support_vectors", arrays),
        support_rows=arrays["support_rows"],
        machines=_load_machines(manifest["machines"], arrays),
        class_weight=manifest["class_weight"] and tuple(manifest["class_weight"]),
        libsvm=_load_libsvm_rules(manifest.get("libsvm")),
        basis=solver.Basis(arrays["basis.sigmas"], basis["normalized"]) if basis else None,
    )
    return Pipeline(
        schema=InputSchema(
            features=tuple(map(Feature.model_validate, manifest["features"])),
            sparse=manifest["sparse"],
            other_columns=frozenset(manifest["other_columns"]),
            keeps_unseen=manifest.get("keeps_unseen", False),
        ),
        encoder=Encoder(**{name: arrays[f"encoder.{name}"] for name in _ENCODER_ARRAYS}),
        target=Target(**manifest["target"] | {"classes": tuple(manifest["target"]["classes"])}),
        model=model,
        record=solver.TrainingRecord(**noted, radius=record["radius"]) if record else None,
        gram=_load_symmetric(arrays["gram"]) if "gram" in arrays else None,
    )


def _load_symmetric(upper: Floats) -> Floats:
    size = math.isqrt(2 * len(upper))
    matrix, (rows, columns) = np.empty((size, size)), np.triu_indices(size)
    matrix[rows, columns] = matrix[columns, rows] = upper
    return matrix


def _dump_kernel(kernel: solver.Kernel) -> dict[str, Any]:
    name = next(name for name, (kind, _) in _KERNELS.items() if isinstance(kernel, kind))
    return {"type": name} | {field: getattr(kernel, field) for field in _KERNELS[name][1]}


def _dump_libsvm_rules(rules: solver.LibsvmRules) -> dict[str, Any]:
    return {
        "order": rules.order,
        "density_marks": rules.density_marks,
        "noise_scale": rules.noise_scale,
    }


def _load_libsvm_rules(entry: dict[str, Any] | None) -> solver.LibsvmRules | None:
    if entry is None:
        return None
    order, marks = tuple(entry["order"]), tuple(entry["density_marks"])
    return solver.LibsvmRules(order, marks, entry["noise_scale"])


def _dump_machine(machine: solver.Machine) -> dict[str, Any]:
    sigmoid = machine.calibration
    return {
        "positive": machine.positive,
        "negative": machine.negative,
        "n_support": len(machine.support),
        "b": machine.b,
        "calibration": sigmoid and {"slope": sigmoid.slope, "intercept": sigmoid.intercept},
    }


def _load_machines(entries: list[dict[str, Any]], arrays: Arrays) -> tuple[solver.Machine, ...]:
    ends = np.cumsum([entry["n_support"] for entry in entries])[:-1]
    parts = {name: np.split(arrays[f"machines.{name}"], ends) for name in _MACHINE_ARRAYS}
    return tuple(
        solver.Machine(
            positive=entry["positive"],
            negative=entry["negative"],
            support=parts["support"][position],
            alphas=parts["alphas"][position],
            signs=parts["signs"][position],
            b=entry["b"],
            calibration=entry["calibration"] and solver.Calibration(**entry["calibration"]),
        )
        for position, entry in enumerate(entries)
    )
