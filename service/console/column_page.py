"""One page of a dataset's columns, so that a page costs the same however wide the table is."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from service.console.formats import tell_apart
from service.console.paging import Pager
from service.datasets.schemas import ColumnSummary

_PAGE_SIZE = 50
_MOST_OPTIONS = 300
_AT_EACH_END = 5
_LONGEST_NAME = 60


def place_in(fields: Mapping[str, str], name: str, default: int) -> int:
    """A button that pages has the name `go` and a value such as page=2, and overrides the field."""
    pressed, _, value = fields.get("go", "").partition("=")
    text = value if pressed == name else fields.get(name, "")
    return int(text) if re.fullmatch(r"[0-9]{1,12}", text) else default


@dataclass(frozen=True)
class ColumnPage:
    columns: Sequence[ColumnSummary]
    """All of them."""
    find: str
    matching: list[int]
    pager: Pager

    @classmethod
    def asked_for(cls, columns: Sequence[ColumnSummary], fields: Mapping[str, str]) -> Self:
        """By a query or a form, with its `find`, its `page`, and the button that was pressed."""
        find, page = fields.get("find", ""), place_in(fields, "page", 1)
        wanted = find.strip().casefold()
        matching = [at for at, each in enumerate(columns) if wanted in each["name"].casefold()]
        return cls(columns, find, matching, Pager.of(page, len(matching), _PAGE_SIZE))

    @property
    def shown(self) -> dict[int, ColumnSummary]:
        return {at: self.columns[at] for at in self.matching[self.pager.items]}

    @property
    def names(self) -> list[str]:
        """Of the shown columns."""
        return tell_apart((column["name"] for column in self.shown.values()), _LONGEST_NAME)

    @property
    def offers_all(self) -> bool:
        return len(self.columns) <= _MOST_OPTIONS

    def options(self, chosen: Iterable[int], *types: str) -> dict[str, str]:
        """For a menu of columns. Of very many: the first, the last, the shown and the chosen."""
        every = range(len(self.columns))
        some = {*every[:_AT_EACH_END], *every[-_AT_EACH_END:], *self.shown, *chosen}
        offered = [
            at
            for at in (every if self.offers_all else sorted(some))
            if at in every and self.columns[at]["type"] in types
        ]
        names = tell_apart([self.columns[at]["name"] for at in offered], _LONGEST_NAME)
        return dict(zip(map(str, offered), names, strict=True))
