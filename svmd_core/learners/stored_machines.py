"""The stored form of what the solver fitted, which the families share.

Every field is spelt out, so that renaming something in the code cannot change the format.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

import solver
from svmd_core.archive import Archive, pack_matrix, unpack_matrix
from svmd_core.learners.kernels import describe_kernel, parse_kernel

_RECORD_ARRAYS = (
    *("n_rows", "n_bounded", "n_errors", "eigenvalues"),
    *("support_targets", "support_decisions"),
)
_MACHINE_ARRAYS = {"support": np.int64, "alphas": np.float64, "signs": np.int64}


def dump_machines(model: solver.Model, record: solver.TrainingRecord | None) -> Archive:
    machines = pack_machines(model.machines)
    manifest = {
        "kernel": describe_kernel(model.kernel).model_dump(),
        "scheme": model.scheme,
        "n_classes": model.n_classes,
        "class_weight": model.class_weight,
        "record": record and {"radius": record.radius},
        **machines.manifest,
    }
    arrays = {
        **pack_matrix("support_vectors", model.support_vectors),
        "support_rows": model.support_rows,
        **machines.arrays,
    }
    for name in _RECORD_ARRAYS if record else ():
        if (array := getattr(record, name)) is not None:
            arrays[f"record.{name}"] = array
    return Archive(manifest, arrays)


def load_machines(state: Archive) -> tuple[solver.Model, solver.TrainingRecord | None]:
    manifest, arrays = state.manifest, state.arrays
    model = solver.Model(
        kernel=parse_kernel(manifest["kernel"]).build(),
        scheme=manifest["scheme"],
        n_classes=manifest["n_classes"],
        support_vectors=unpack_matrix("support_vectors", arrays),
        support_rows=arrays["support_rows"],
        machines=unpack_machines(state),
        class_weight=manifest["class_weight"] and tuple(manifest["class_weight"]),
    )
    if not (record := manifest.get("record")):
        return model, None
    noted: dict[str, Any] = {name: arrays.get(f"record.{name}") for name in _RECORD_ARRAYS}
    return model, solver.TrainingRecord(**noted, radius=record["radius"])


def pack_machines(machines: Sequence[solver.Machine]) -> Archive:
    arrays = {}
    for name, dtype in _MACHINE_ARRAYS.items():
        parts = [getattr(machine, name) for machine in machines]
        arrays[f"machines.{name}"] = np.concatenate([np.empty(0, dtype), *parts]).astype(dtype)
    return Archive({"machines": [_dump_machine(machine) for machine in machines]}, arrays)


def _dump_machine(machine: solver.Machine) -> dict[str, Any]:
    sigmoid = machine.calibration
    return {
        "positive": machine.positive,
        "negative": machine.negative,
        "n_support": len(machine.support),
        "b": machine.b,
        "calibration": sigmoid and {"slope": sigmoid.slope, "intercept": sigmoid.intercept},
    }


def unpack_machines(state: Archive) -> tuple[solver.Machine, ...]:
    entries, arrays = state.manifest["machines"], state.arrays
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
