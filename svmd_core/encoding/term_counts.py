"""How often each term occurs in each text: for a known vocabulary, or for all of a corpus."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, repeat
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from solver.arrays import Floats, Sparse, csr_array
from svmd_core.encoding.pattern_tokens import PatternTokens
from svmd_core.encoding.terms import char_ngrams, fold, word_ngrams
from svmd_core.errors import Code, ProblemError, quoted

MOST_TERMS = 5_000_000
"""The different terms of one column, before `min_count` and `max_terms` drop any."""

Lengths: TypeAlias = Sequence[int]
"""The shortest and the longest n-gram, or empty for none."""

_UNKNOWN = -1
_TERMS_PER_BATCH = 1 << 18
_REMEMBERED_TOKENS = 1 << 17


class Counts(NamedTuple):
    """A matrix in SciPy's CSR layout, without the checks that would dominate a small request."""

    counts: Floats
    columns: NDArray[np.int32]
    starts: NDArray[Any]


@dataclass(frozen=True, eq=False)
class TermIndex:
    """The column of each word n-gram and of each character n-gram."""

    word_lengths: Lengths
    char_lengths: Lengths
    tokens: PatternTokens | None
    words: dict[str, int]
    chars: dict[str, int]
    grows: bool = False
    """Whether the dictionaries give a new column to a term that they lack."""

    def count(self, texts: Iterable[str]) -> Counts:
        batches = [_tally(batch) for batch in self._batches(texts)]
        counts, columns, sizes = map(np.concatenate, zip(*batches, strict=True))
        starts = np.zeros(len(sizes) + 1, np.int32 if len(columns) < 2**31 else np.int64)
        np.cumsum(sizes, out=starts[1:])
        return Counts(counts, columns, starts)

    def _batches(self, texts: Iterable[str]) -> Iterator[list[bytes]]:
        """Each text as the packed columns of its terms, a few texts at a time to bound memory."""
        tokens = _Tokens(self)
        batch, size = list[bytes](), 0
        split = self.tokens.word_ngrams if self.tokens else word_ngrams
        for text in map(self.tokens.fold if self.tokens else fold, texts):
            packed = b"".join(map(tokens.__getitem__, text.split())) if self.char_lengths else b""
            if self.word_lengths:
                packed += self.columns_of(self.words, split(text, *self.word_lengths))
            if self.grows and len(self.words) + len(self.chars) > MOST_TERMS:
                raise _TooManyTermsError
            batch.append(packed)
            size += len(packed)
            if size > 4 * _TERMS_PER_BATCH:
                yield batch
                batch, size = [], 0
        yield batch

    def columns_of(self, index: dict[str, int], terms: Iterable[str]) -> bytes:
        if self.grows:
            return array("i", list(map(index.__getitem__, terms))).tobytes()
        return array("i", list(map(index.get, terms, repeat(_UNKNOWN)))).tobytes()


class _Tokens(dict[str, bytes]):
    """The columns of each token's character n-grams, remembered because most tokens recur."""

    def __init__(self, index: TermIndex) -> None:
        self._index = index

    def __missing__(self, token: str) -> bytes:
        if len(self) >= _REMEMBERED_TOKENS:
            self.clear()
        index = self._index
        self[token] = packed = index.columns_of(
            index.chars, char_ngrams(token, *index.char_lengths)
        )
        return packed


class _TooManyTermsError(Exception):
    pass


def _tally(batch: list[bytes]) -> tuple[Floats, NDArray[np.int32], NDArray[np.int64]]:
    """The counts and ascending columns of each text's known terms, and how many each text has."""
    columns = np.frombuffer(b"".join(batch), np.int32)
    rows = np.arange(len(batch)).repeat([len(packed) // 4 for packed in batch])
    keys, counts = np.unique((rows << 32 | columns)[columns != _UNKNOWN], return_counts=True)
    sizes = np.bincount(keys >> 32, minlength=len(batch))
    return counts.astype(np.float64), keys.astype(np.int32), sizes


@dataclass(frozen=True, eq=False)
class CountedCorpus:
    terms: list[str]
    """The word n-grams in order, and then the character n-grams in order."""
    n_words: int
    counts: Sparse
    """One row per text, and one column per term."""


@dataclass(frozen=True, eq=False)
class Corpus:
    """A column's different texts. They are split when a fit first needs it, once for all folds."""

    name: str
    texts: Sequence[str]
    word_lengths: Lengths
    char_lengths: Lengths
    tokens: PatternTokens | None

    def counted(self) -> CountedCorpus:
        if self._counted is None:
            raise ProblemError(
                Code.LIMIT_EXCEEDED,
                f"Column {quoted(self.name)} has more than {MOST_TERMS} different terms, which is "
                "the limit; use shorter n-grams in `words` and `chars`, or fewer rows.",
                column=self.name,
            )
        return self._counted

    @cached_property
    def _counted(self) -> CountedCorpus | None:
        """None past the limit, so that each later fold is refused at once."""
        next_column = count().__next__
        words, chars = defaultdict[str, int](next_column), defaultdict[str, int](next_column)
        index = TermIndex(
            self.word_lengths, self.char_lengths, self.tokens, words, chars, grows=True
        )
        try:
            found = index.count(self.texts)
        except _TooManyTermsError:
            return None
        # Sorted, a fold's vocabulary does not depend on the rows that it leaves out.
        terms, n_words = sorted(words) + sorted(chars), len(words)
        as_found = [words[term] for term in terms[:n_words]] + [
            chars[term] for term in terms[n_words:]
        ]
        place = np.empty(len(terms), np.int32)
        place[as_found] = np.arange(len(terms))
        counts = csr_array(
            (found.counts, place[found.columns], found.starts), shape=(len(self.texts), len(terms))
        )
        # Transposing twice sorts each row in linear time.
        return CountedCorpus(terms, n_words, counts.tocsc().tocsr())
