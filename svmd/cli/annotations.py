"""The options that give descriptions and tags, and those that search lists by them."""

from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

import typer

Words: TypeAlias = Annotated[
    str | None, typer.Option("--search", "-q", metavar="WORDS", help="Only those with these words.")
]


@dataclass(frozen=True)
class Annotations:
    description: Annotated[str | None, typer.Option(help="Any text.")] = None
    tag: Annotated[
        list[str] | None, typer.Option(metavar="KEY:VALUE", help="Repeat it for each tag.")
    ] = None

    def fields(self) -> dict[str, Any]:
        tags = _tags(self.tag)
        if None in tags.values():
            raise typer.BadParameter("write KEY:VALUE.", param_hint="--tag")
        return {"description": self.description, "tags": tags or None}


@dataclass(frozen=True)
class Search:
    search: Words = None
    tag: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY[:VALUE]", help="Only those with this tag. Repeat it for more."),
    ] = None

    def fields(self) -> dict[str, Any]:
        return {"q": self.search, "tags": _tags(self.tag)}


def _tags(entries: list[str] | None) -> dict[str, str | None]:
    parts = (entry.partition(":") for entry in entries or ())
    return {key: value if colon else None for key, colon, value in parts}
