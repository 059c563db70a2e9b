"""The encoded columns that a pipeline draws on: numbers, one-hot categories and terms."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from solver.arrays import Floats
from svmd._from_sklearn.refusal import refusal
from svmd_core.encoding.text import TextOptions


@dataclass(frozen=True)
class InputColumn:
    """An input that has at most been imputed and scaled, to (value − center)·factor."""

    name: str
    fill: Any = None
    """What a gap becomes, in the input's own units."""
    center: float = 0.0
    factor: float = 1.0
    is_scaled: bool = False


@dataclass(frozen=True)
class NumberSource:
    start: int
    column: InputColumn


@dataclass(frozen=True)
class CategorySource:
    """A column for gaps, and then one for each category."""

    start: int
    categories: list[str]
    required: bool
    """Whether a gap is an error."""


@dataclass(frozen=True, eq=False)
class Terms:
    start: int
    options: TextOptions
    terms: Sequence[str]
    idf: Floats


@dataclass(frozen=True)
class TextSource:
    parts: tuple[Terms, ...]
    """Its words, its characters, or both in that order."""


Source: TypeAlias = NumberSource | CategorySource | TextSource


@dataclass
class Sources:
    """Numbers the encoded columns in the order in which the steps ask for them."""

    by_input: dict[str, Source] = field(default_factory=dict)
    width: int = 0

    def number(self, column: InputColumn) -> NumberSource:
        """A column that several steps use is scaled as the first of them scales it."""
        known = self.by_input.get(column.name) or NumberSource(self._take(1), column)
        if not isinstance(known, NumberSource):
            raise _two_uses(column.name)
        if column.fill is None:
            known = replace(known, column=replace(known.column, fill=None))
        elif known.column.fill not in (None, column.fill):
            raise refusal(f"two SimpleImputers that differ on {column.name!r}", "use one")
        self.by_input[column.name] = known
        return known

    def category(self, name: str, categories: list[str], required: bool) -> CategorySource:
        known = self.by_input.get(name)
        known = known or CategorySource(self._take(len(categories) + 1), categories, required)
        if not isinstance(known, CategorySource) or known.categories != categories:
            raise _two_uses(name)
        self.by_input[name] = replace(known, required=known.required or required)
        return known

    def text(self, name: str, options: TextOptions, terms: Sequence[str], idf: Floats) -> Terms:
        new = Terms(self._take(len(terms)), options, terms, idf)
        known = self.by_input.get(name) or TextSource(())
        if not isinstance(known, TextSource):
            raise _two_uses(name)
        parts = sorted((*known.parts, new), key=lambda part: not part.options.words)
        if len(parts) > 1 and not _are_halves(parts):
            raise refusal(
                f"several vectorisers of {name!r}",
                "use one for words and one with analyzer='char_wb', which agree in `lowercase`, "
                "`strip_accents`, `binary`, `sublinear_tf` and `norm`",
            )
        self.by_input[name] = TextSource(tuple(parts))
        return new

    def _take(self, n_columns: int) -> int:
        self.width += n_columns
        return self.width - n_columns


def _are_halves(parts: Sequence[Terms]) -> bool:
    shared: Any = {"counts": True, "norm": True, "tokens": {"lowercase", "strip_accents"}}
    words, *chars = (part.options for part in parts)
    is_pair = words.words and len(chars) == 1 and chars[0].chars
    return bool(is_pair) and words.model_dump(include=shared) == chars[0].model_dump(include=shared)


def _two_uses(name: str) -> Exception:
    return refusal(f"two different encodings of {name!r}", "give each its own copy of the column")
