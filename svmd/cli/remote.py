"""The options of every command that talks to a server."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, TypeAlias, TypeVar

import typer

from svmd import Client
from svmd._client import DEFAULT_URL
from svmd.cli.terminal import print_json
from svmd.results import Result

Shown = TypeVar("Shown", bound=Result | Sequence[Result])

Limit: TypeAlias = Annotated[int, typer.Option(min=0, help="How many to list; 0 lists all.")]


@dataclass(frozen=True)
class Output:
    json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False

    def show(self, result: Shown, for_people: Callable[[Shown], None]) -> None:
        if self.json:
            print_json(result)
        else:
            for_people(result)


@dataclass(frozen=True)
class Remote(Output):
    url: Annotated[str, typer.Option(envvar="SVMD_URL", help="The server.")] = DEFAULT_URL

    @cached_property
    def client(self) -> Client:
        return Client(self.url)

    def close(self) -> None:
        if "client" in vars(self):
            self.client.close()
