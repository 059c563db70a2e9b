"""`Client.theory`."""

from collections.abc import Mapping, Sequence
from typing import Any

from svmd._connection import Connection
from svmd._tables import ArrayOrFrame, table_of
from svmd.results import Shattering, VcBound


class Theory:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def vc_bound(
        self, h: int, m: int, *, delta: float | None = None, empirical_risk: float | None = None
    ) -> VcBound:
        """How far the error on new rows can be above that on `m` rows, at the VC dimension `h`."""
        body = {"h": h, "m": m, "delta": delta, "empirical_risk": empirical_risk}
        return self._connection.fetch(VcBound, "POST", "/theory/vc-bound", body=body, safe=True)

    def shatter(
        self,
        points: Sequence[Sequence[float]] | ArrayOrFrame,
        kernel: Mapping[str, Any] | None = None,
    ) -> Shattering:
        """Whether the kernel's hyperplanes can separate every labelling of the points."""
        body = {"points": table_of(points, None).plain_rows(), "kernel": kernel}
        return self._connection.fetch(Shattering, "POST", "/theory/shatter", body=body, safe=True)
