"""How a table is stored. Released formats stay readable; a change takes a new number."""

import numpy as np

from service.datasets.table import Column, SparseFeatures, Table
from service.storage.archive import Archive, pack_matrix, unpack_sparse

FORMAT = 1


def dump_table(table: Table) -> bytes:
    columns = [
        {
            "name": column.name,
            "type": column.type,
            "categories": column.categories,
            "missing_marker": column.missing_marker,
        }
        for column in table.columns
    ]
    arrays = {"columns": np.stack([column.values for column in table.columns])}
    if table.sparse is not None:
        arrays |= {"indices": table.sparse.indices, **pack_matrix("sparse", table.sparse.matrix)}
    return Archive({"format": FORMAT, "columns": columns}, arrays).to_bytes()


def load_table(data: bytes) -> Table:
    archive = Archive.from_bytes(data)
    arrays = archive.arrays
    columns = tuple(
        Column(
            entry["name"],
            entry["type"],
            values,
            tuple(entry["categories"]),
            entry["missing_marker"],
        )
        for entry, values in zip(archive.manifest["columns"], arrays["columns"], strict=True)
    )
    sparse = None
    if "indices" in arrays:
        sparse = SparseFeatures(arrays["indices"], unpack_sparse("sparse", arrays))
    return Table(arrays["columns"].shape[1], columns, sparse)
