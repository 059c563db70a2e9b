"""Splitting a text as scikit-learn's vectorisers do, for the models that come from them."""

import re
import unicodedata
from functools import cached_property
from typing import Literal

from pydantic import Field

from svmd_core.encoding.terms import ngrams
from svmd_core.schemas import Body, Omitted


class PatternTokens(Body):
    """Words are the matches of a pattern, and nothing else is normalised."""

    # A fixed choice, since a caller's own pattern could take exponential time.
    pattern: Literal[r"\w\w+", r"\w+", r"\S+"] = r"\w\w+"
    lowercase: bool = True
    strip_accents: Omitted[Literal["unicode", "ascii"]] = Field(
        default=None, description="Drop combining marks; or all that is not ASCII."
    )
    stop_words: Omitted[list[str]] = Field(
        default=None, max_length=100_000, description="Dropped before runs of words are formed."
    )

    def fold(self, text: str) -> str:
        text = text.lower() if self.lowercase else text
        if self.strip_accents is None or text.isascii():
            return text
        is_kept = str.isascii if self.strip_accents == "ascii" else _is_no_mark
        return "".join(filter(is_kept, unicodedata.normalize("NFKD", text)))

    def word_ngrams(self, folded: str, shortest: int, longest: int) -> list[str]:
        words = [word for word in re.findall(self.pattern, folded) if word not in self._stopped]
        return ngrams(words, shortest, longest)

    @cached_property
    def _stopped(self) -> frozenset[str]:
        return frozenset(self.stop_words or ())


def _is_no_mark(character: str) -> bool:
    return not unicodedata.combining(character)
