"""The choices in a dataset's Train form, which are kept for each browser until they change.

Columns go by their positions, since browsers alter line breaks in names.
"""

import re
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Self

import sqlalchemy as sa
from pydantic import Field

from service.datasets.store import hold_dataset
from service.storage.tables import console_drafts as drafts
from svmd_core.schemas import Reply

COOKIE = "svmd_browser"
_TOKEN = re.compile(r"[\w-]{22}", re.ASCII)

_OF_A_COLUMN = re.compile(r"(leave_out|encode)\.([0-9]{1,9})")
_ELSEWHERE = re.compile(r"([0-9]{1,9})(?::(\w+))?")
_OF_THE_PAGE = ("once", "seen", "go", "find", "row", "page", "elsewhere")
_NAME_A_COLUMN = ("target", "time_column", "group_column")


class Draft(Reply):
    fields: dict[str, str]
    """As they were typed, valid or not."""
    left_out: set[int] = Field(default_factory=set)
    encoders: dict[int, str] = Field(default_factory=dict)

    @classmethod
    def of(cls, form: Mapping[str, str]) -> Self:
        fields, left_out, encoders = {}, set(), {}
        for position, encoder in _ELSEWHERE.findall(form.get("elsewhere", "")):
            if encoder:
                encoders[int(position)] = encoder
            else:
                left_out.add(int(position))
        for name, value in form.items():
            if not (match := _OF_A_COLUMN.fullmatch(name)):
                fields[name] = value
            elif match[1] == "encode":
                encoders[int(match[2])] = value
            else:
                left_out.add(int(match[2]))
        own = {name: value for name, value in fields.items() if name not in _OF_THE_PAGE}
        return cls(fields=own, left_out=left_out, encoders=encoders)

    def elsewhere(self, shown: Set[int]) -> str:
        """The choices for columns on other pages. The form carries them, to be whole in itself."""
        encoded = (f"{at}:{encoder}" for at, encoder in self.encoders.items() if at not in shown)
        return " ".join([*map(str, sorted(self.left_out - shown)), *encoded])

    def ticking(self, positions: Iterable[int], left_out: bool) -> Self:
        change = self.left_out.union if left_out else self.left_out.difference
        return self.model_copy(update={"left_out": change(positions)})

    def named_columns(self) -> list[int]:
        given = (self.fields.get(field, "") for field in _NAME_A_COLUMN)
        return [int(position) for position in given if re.fullmatch(r"[0-9]{1,9}", position)]

    def carried_over(self, old: Sequence[str], new: Sequence[str]) -> Self:
        """For another reading of the same file, in which the columns may have moved or gone."""
        positions = {name: at for at, name in enumerate(new)}
        moved = {at: positions[name] for at, name in enumerate(old) if name in positions}
        as_text = {str(before): str(after) for before, after in moved.items()}
        fields = {
            name: as_text.get(value, "") if name in _NAME_A_COLUMN and value.isdigit() else value
            for name, value in self.fields.items()
        }
        return type(self)(
            fields={name: value for name, value in fields.items() if value},
            left_out={moved[at] for at in self.left_out & moved.keys()},
            encoders={moved[at]: each for at, each in self.encoders.items() if at in moved},
        )


def browser_of(cookies: Mapping[str, str]) -> str | None:
    return token if _TOKEN.fullmatch(token := cookies.get(COOKIE, "")) else None


def load_draft(connection: sa.Connection, dataset_id: str, browser: str | None) -> Draft | None:
    own = sa.select(drafts.c.choices).filter_by(dataset_id=dataset_id, browser=browser)
    return None if (choices := connection.scalar(own)) is None else Draft.model_validate(choices)


def save_draft(connection: sa.Connection, dataset_id: str, browser: str, draft: Draft) -> None:
    hold_dataset(connection, dataset_id)
    key = {"dataset_id": dataset_id, "browser": browser}
    connection.execute(drafts.delete().filter_by(**key))
    connection.execute(drafts.insert().values(choices=draft.model_dump(mode="json"), **key))
