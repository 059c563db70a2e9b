"""Column names: kept distinct, and matched despite padding, letter case or Unicode form."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from svmd_core.errors import Code, ProblemError, listed


def fold(text: str) -> str:
    """Single quotes go too: a model may know a name or a category with them from its file."""
    return " ".join(unicodedata.normalize("NFKC", unquoted(text)).casefold().split())


def unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 2 and text[0] == "'" == text[-1] else text


def require_distinct(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"More than one column is named {listed(repeated)}; rename one.",
            column=repeated[0],
        )


class NameIndex:
    """The column names that a model or a dataset knows."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(names)

    @cached_property
    def _by_fold(self) -> dict[str, str]:
        folded = {name: fold(name) for name in self._names}
        counts = Counter(folded.values())
        return {key: name for name, key in folded.items() if counts[key] == 1}

    def find(self, name: str) -> str | None:
        return name if name in self._names else self._by_fold.get(fold(name))

    def corrections(self, given: Collection[str]) -> dict[str, str]:
        """The known name for each inexact one, unless another of `given` could mean it too."""
        if not self._names or self._names.issuperset(given):
            return {}
        found = {name: self.find(name) for name in given}
        claims = Counter(found.values())
        return {
            name: known
            for name, known in found.items()
            if known is not None and known != name and claims[known] == 1
        }
