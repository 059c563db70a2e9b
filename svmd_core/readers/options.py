"""The options of reading a file and the report on it, with the names of the registered formats."""

from typing import Annotated, TypeAlias

from svmd_core.readers.choices import GivenChoices, MadeChoices
from svmd_core.readers.json_rows import InlineDataset
from svmd_core.readers.registry import FORMATS
from svmd_core.schemas import one_of

__all__ = ["FileOptions", "InlineDataset", "ReadAs"]

FormatName: TypeAlias = Annotated[str, one_of(FORMATS)]


class FileOptions(GivenChoices):
    """Overrides for what is otherwise detected."""

    format: FormatName | None = None


class ReadAs(MadeChoices):
    """How a file was read."""

    format: FormatName
