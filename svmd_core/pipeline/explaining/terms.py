"""The terms of a text that count most: Shapley values with each term as a player of its own."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from solver.arrays import Bools, Floats, Ints
from solver.shapley.changes import Changes
from svmd_core.encoding.table_encoder import TableEncoder
from svmd_core.schemas import Reply

MOST_TERMS = 10


class Term(Reply):
    feature: str
    part: Literal["words", "chars"]
    term: str
    contribution: float = Field(description="Its Shapley value, if every term is a player.")


@dataclass(frozen=True, eq=False)
class TermPlayers:
    encoder: TableEncoder
    is_term: Bools
    players: Ints
    """Of each encoded column: the first column of its feature, or the column of a term itself."""

    @classmethod
    def of(cls, encoder: TableEncoder) -> Self:
        widths = [each.width for each in encoder.encoders]
        is_term = np.repeat([each.is_text for each in encoder.encoders], widths)
        features = encoder.column_features
        firsts = np.searchsorted(features, features)
        return cls(encoder, is_term, np.where(is_term, np.arange(encoder.width), firsts))

    def strongest(self, changes: Changes, values: Floats) -> list[list[list[dict[str, Any]]]]:
        """For each row and machine, the terms by falling size of their contribution."""
        described = cache(self._described)
        rows = []
        for first, last in pairwise(changes.row_starts.tolist()):
            own = first + np.flatnonzero(self.is_term[changes.players[first:last]])
            ranks = np.argsort(-np.abs(values[own]), axis=0, kind="stable")[:MOST_TERMS]
            columns = changes.players[own][ranks].T.tolist()
            sizes = np.take_along_axis(values[own], ranks, axis=0).T.tolist()
            rows.append(
                [
                    [described(at) | {"contribution": size} for at, size in pairs if size]
                    for pairs in map(zip, columns, sizes)
                ]
            )
        return rows

    def _described(self, at: int) -> dict[str, Any]:
        [column] = self.encoder.columns_at(np.array([at]))
        return {"feature": column.feature, **column.qualifiers()}


def as_cell(terms: list[dict[str, Any]]) -> str:
    return "; ".join(f"{each['term']} ({each['contribution']:+.3g})" for each in terms)
