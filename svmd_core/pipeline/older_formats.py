"""Storage formats 1 and 2, rewritten as format 3 when they are loaded.

They describe the encoded matrix in five arrays with one entry per column: `source` (the feature),
`category` (NaN unless the column is one-hot), `fill`, `center` and `factor`. Format 2 adds
`keeps_unseen`, `libsvm`, the training record and networks. The names here are those of the stored
forms, and so must not follow the code's.
"""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from svmd_core.archive import Archive, Arrays
from svmd_core.damage import are_positions, require_intact

_MODEL_KEYS = (
    *("kernel", "scheme", "n_classes", "class_weight"),
    *("machines", "libsvm", "basis", "record"),
)


def upgrade_to_format_3(old: Archive) -> Archive:
    manifest, keeps_unseen = old.manifest, old.manifest.get("keeps_unseen", False)
    entries = []
    arrays = {
        f"model/{name}": a for name, a in old.arrays.items() if not name.startswith("encoder.")
    }
    for position, (type_, n_features, own) in enumerate(_encoders(old)):
        state = {"keeps_unseen": keeps_unseen} if type_ == "sparse" else {}
        entries.append({"type": type_, "n_features": n_features, "state": state})
        arrays |= {f"encoder/{position}/{name}": array for name, array in own.items()}
    schema = {key: manifest[key] for key in ("features", "sparse", "other_columns")}
    upgraded = {
        "format": 3,
        "encoder": schema | {"keeps_unseen": keeps_unseen, "encoders": entries},
        "target": manifest["target"],
        "model": {
            "type": "rbf_network" if manifest.get("basis") else "svm",
            "state": {key: manifest.get(key) for key in _MODEL_KEYS},
        },
    }
    return Archive(upgraded, arrays)


def _encoders(old: Archive) -> Iterator[tuple[str, int, Arrays]]:
    """Each encoder's type, number of features and arrays."""
    features, source = old.manifest["features"], old.arrays["encoder.source"]
    in_order = are_positions(source, len(features) + 1) and (np.diff(source) >= 0).all()
    require_intact(in_order, "columns")

    def own(columns: slice, *names: str) -> Arrays:
        return {name: old.arrays[f"encoder.{name}"][columns] for name in names}

    if old.manifest["sparse"]:
        require_intact(np.array_equal(source, np.arange(len(source))), "columns")
        yield "sparse", len(features), own(slice(None), "center", "factor")
        return
    starts = np.searchsorted(source, np.arange(len(features) + 1)).tolist()
    require_intact(starts[-1] == len(source), "columns")
    runs = groupby(range(len(features)), lambda at: features[at]["type"] == "category")
    for is_category, (*run,) in runs:
        if not is_category:
            columns = slice(starts[run[0]], starts[run[-1] + 1])
            yield "number", len(run), own(columns, "fill", "center", "factor")
            continue
        for at in run:
            codes = old.arrays["encoder.category"][starts[at] : starts[at + 1]]
            require_intact((np.abs(codes) < 2**53).all() and not (codes % 1).any(), "categories")
            yield "one_hot", 1, {"levels": codes.astype(np.int64)}
