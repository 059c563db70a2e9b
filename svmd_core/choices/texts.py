"""Free text: prose by its words, and codes or sequences by their characters."""

from collections.abc import Sequence

import numpy as np

from svmd_core.choices.draft import ENCODE, Draft, choice
from svmd_core.errors import quoted
from svmd_core.learners.options import Params
from svmd_core.pipeline.free_text import is_free_text, words_recur
from svmd_core.selection.settlement import Choice
from svmd_core.tables.table import Column

_SAMPLE_TEXTS = 200
_FEWEST_TEXTS, _WORDS_OF_PROSE = 50, 4
_SHORT_TEXT = 300
_MOST_CHARACTERS, _MOST_BESIDE_OTHERS = 20_000_000, 500_000
"""In all rows, for character n-grams. Beside other columns a Gaussian kernel must afford them."""
_SEQUENCE_LENGTH = 12


def choose_texts(draft: Draft, columns: Sequence[Column], n_features: int) -> Draft:
    texts = [column for column in columns if is_free_text(column) or _is_repeated_prose(column)]
    prose = [column for column in texts if words_recur(column)]
    codes = [column for column in texts if column not in prose]
    alone, may_exclude = len(texts) == n_features, not draft.gives("features")
    draft = draft.choosing(*(_by_words(column, alone) for column in prose))
    if not may_exclude or (alone and not prose):
        return draft.choosing(*map(_by_characters, codes))

    draft = draft.choosing(
        *(_left_out(c, "has a code of its own in nearly every row.") for c in codes)
    )
    if not alone:
        for column in prose:
            without = _left_out(column, "is text that the model does better without")
            draft = draft.or_else({"exclude": [column.name]}, without)
    for column in (each for each in codes if _mean_length(each) >= _SEQUENCE_LENGTH):
        if _mean_length(column) * len(column.values) <= _MOST_BESIDE_OTHERS:
            made = _by_characters(column)
            draft = draft.or_else({"encode": {column.name: made.value}}, made)
    return draft


def _by_words(column: Column, alone: bool) -> Choice:
    length = _mean_length(column)
    encoder: Params = {"type": "text"}
    reason = "The column is free text, so its words are counted."
    if alone and length <= _SHORT_TEXT and length * len(column.values) <= _MOST_CHARACTERS:
        encoder |= {"words": [1, 2], "chars": [2, 5]}
        reason = "The column holds short texts, so pairs of words and runs of characters count too."
    elif alone and length * len(column.values) <= _MOST_CHARACTERS:
        encoder |= {"words": [1, 2], "min_count": 2}
        reason = "The column holds long texts, so words and pairs of words count if they recur."
    return choice(ENCODE + column.name, encoder, reason)


def _by_characters(column: Column) -> Choice:
    shortest = 3 if _mean_length(column) >= _SEQUENCE_LENGTH else 1
    encoder = {"type": "text", "words": False, "chars": [shortest, 4]}
    reason = (
        "The column holds codes or sequences, in which runs of characters recur and words do not."
    )
    return choice(ENCODE + column.name, encoder, reason)


def _left_out(column: Column, why: str) -> Choice:
    return choice("exclude", [column.name], f"Column {quoted(column.name)} {why}")


def _is_repeated_prose(column: Column) -> bool:
    if len(column.categories) < _FEWEST_TEXTS:
        return False
    return bool(np.median([len(text.split()) for text in _sample(column)]) >= _WORDS_OF_PROSE)


def _mean_length(column: Column) -> float:
    return float(np.mean(list(map(len, _sample(column)))))


def _sample(column: Column) -> Sequence[str]:
    return column.categories[:: len(column.categories) // _SAMPLE_TEXTS + 1]
