"""Splitting a text into terms: n-grams of its words, or of the characters within them."""

import re
import unicodedata
from operator import add

_UNSPACED = (
    "\u0e00-\u0fff"  # Thai, Lao, Tibetan
    "\u1000-\u109f\u1780-\u17ff"  # Myanmar, Khmer
    "\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff"  # Kana
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Han
)
"""Scripts that are written without spaces between words."""
_UNSPACED_RUN = re.compile(f"([{_UNSPACED}]+)")
_FIRST_PICTOGRAPH = "\u2600"
"""From here on are emoji and scripts with a character per syllable, so one character is a word."""
_VARIATION_SELECTORS = range(0xFE00, 0xFE10)
_CACHED_CODE_POINTS = 0x20000


class _Separators(dict[int, str]):
    """For `str.translate`: puts spaces between words.

    The pattern \\w would not do: it omits combining marks, and so cuts up Hindi or Thai words.
    """

    def __missing__(self, code: int) -> str:
        character = chr(code)
        kind = unicodedata.category(character)
        if code in _VARIATION_SELECTORS:
            spaced = ""
        elif kind[0] in "LMN" or character == "_":
            spaced = character
        else:
            spaced = f" {character} " if kind == "So" and character >= _FIRST_PICTOGRAPH else " "
        if code < _CACHED_CODE_POINTS:
            self[code] = spaced
        return spaced


_SEPARATORS = _Separators()


def fold(text: str) -> str:
    """In lower case, and with one form for full-width letters, ligatures and accents."""
    return unicodedata.normalize("NFKC", text).lower()


def word_ngrams(folded: str, shortest: int, longest: int) -> list[str]:
    """A word has two or more letters or digits.

    In a script without spaces, each pair of neighbouring characters stands in for a word, as in
    Lucene's CJK analyser, and each character is a term of length 1 too.
    """
    spaced, characters = folded.translate(_SEPARATORS), list[str]()
    pieces = [spaced] if spaced.isascii() else _UNSPACED_RUN.split(spaced)
    words = _spaced_words(pieces[0])
    for run, rest in zip(pieces[1::2], pieces[2::2], strict=True):
        words += map(add, run, run[1:]) if len(run) > 1 else run
        words += _spaced_words(rest)
        characters += run if len(run) > 1 else ""
    return ngrams(words, shortest, longest) + (characters if shortest == 1 else [])


def ngrams(words: list[str], shortest: int, longest: int) -> list[str]:
    terms = words.copy() if shortest == 1 else []
    for n in range(max(2, shortest), longest + 1):
        terms += map(" ".join, zip(*(words[start:] for start in range(n)), strict=False))
    return terms


def char_ngrams(token: str, shortest: int, longest: int) -> list[str]:
    """Of one stretch of text between spaces, whose ends are marked by a space each."""
    padded = f" {token} "
    size = len(padded)
    lengths = range(min(shortest, size), min(longest, size) + 1)
    return [padded[start : start + n] for n in lengths for start in range(size - n + 1)]


def _spaced_words(spaced: str) -> list[str]:
    return [word for word in spaced.split() if len(word) > 1 or word >= _FIRST_PICTOGRAPH]
