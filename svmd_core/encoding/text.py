"""Free text as TF-IDF of word and character n-grams.

A term that occurs `count` times in a text has the value (1 + ln count)·idf, where
idf = 1 + ln((1 + texts) / (1 + texts with the term)) over the training rows. A row's words are then
scaled to unit length, and so are its characters. `counts` and `norm` give scikit-learn's variants.
"""

import sys
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from solver.arrays import Floats, Ints, Sparse, csr_array
from svmd_core.archive import Archive
from svmd_core.damage import are_floats, require_intact
from svmd_core.encoding.interface import ColumnEncoder, EncodedColumn, EncoderOptions
from svmd_core.encoding.pattern_tokens import PatternTokens
from svmd_core.encoding.scaling import Scale
from svmd_core.encoding.schema import Feature
from svmd_core.encoding.term_counts import MOST_TERMS, Corpus, Counts, Lengths, TermIndex
from svmd_core.errors import Code, ProblemError, RowError, not_exportable, quoted
from svmd_core.graph import Graph, Tensor
from svmd_core.notices import Notice
from svmd_core.schemas import Label, Omitted
from svmd_core.tables.cells import UNKNOWN_MARK, convert
from svmd_core.tables.table import Table

LONGEST_TEXT = 1_000_000
"""In characters."""
LONGEST_NGRAM = 10
_USUAL_WIDTH = 100_000
"""Stands in for the vocabulary's size until the texts have been split."""
_LARGEST_IDF = 1000.0
_BYTES_PER_TERM = 90
"""In the index, beside the term itself."""

_Range: TypeAlias = Annotated[
    list[Annotated[int, Field(ge=1, le=LONGEST_NGRAM)]], Field(min_length=2, max_length=2)
]


class TextOptions(EncoderOptions):
    """Lower-cased, sublinear TF-IDF. The words have unit length, and so do the characters."""

    type: Literal["text"]
    words: _Range | Literal[False] = Field(
        default=[1, 1], description="The shortest and the longest run of words, or false for none."
    )
    chars: _Range | Literal[False] = Field(
        default=False, description="The same for runs of characters, which stay within words."
    )
    min_count: Annotated[int, Field(ge=1, le=2**53)] = Field(
        default=1, description="Drop the terms that fewer training rows have."
    )
    max_terms: Omitted[Annotated[PositiveInt, Field(le=MOST_TERMS)]] = Field(
        default=None, description="Keep only the commonest terms, half of them for each part."
    )
    counts: Omitted[Literal["sublinear", "raw", "binary"]] = Field(
        default=None, description="A term counts 1 + ln count (the default), count, or 1."
    )
    norm: Omitted[Literal["l2", "l1", "none"]] = Field(
        default=None, description="Each part gets the length 1 (the default), or the sum 1."
    )
    tokens: Omitted[PatternTokens] = Field(
        default=None, description="Split as scikit-learn does; `{}` for its defaults."
    )

    @model_validator(mode="after")
    def _some_terms(self) -> Self:
        if not (self.words or self.chars):
            raise ValueError("`words` is false, so give `chars`, such as [2, 5]")
        if any(lengths and lengths[0] > lengths[1] for lengths in (self.words, self.chars)):
            raise ValueError("give the shorter length first, as in [1, 2]")
        return self

    @property
    def splitting(self) -> tuple[Lengths, Lengths, PatternTokens | None]:
        return self.words or (), self.chars or (), self.tokens


class TextColumn(EncodedColumn):
    """(1 + ln count)·idf, divided by the length of the row's values in this feature and part.

    The encoder's `counts` and `norm`, in the version's `preprocess.encode`, change that.
    """

    type: Literal["text"] = "text"
    part: Literal["words", "chars"]
    term: str
    idf: float

    def qualifiers(self) -> dict[str, Any]:
        return {"part": self.part, "term": self.term}


@dataclass(frozen=True, eq=False, slots=True)
class Texts:
    corpus: Corpus
    positions: Ints
    """Each row's text in the corpus."""

    def __getitem__(self, rows: Ints) -> "Texts":
        return Texts(self.corpus, self.positions[rows])


@dataclass(frozen=True, eq=False)
class _Origin:
    """Where a vocabulary came from, so that the job's rows need not be split again."""

    corpus: weakref.ref[Corpus]
    columns: Ints
    """The corpus's column of each term."""


@dataclass(frozen=True, eq=False)
class TextEncoder(ColumnEncoder[Texts]):
    """A missing text is an empty one. `scale` does not apply."""

    type = "text"
    options_type = TextOptions
    accepts = ("category",)
    column_type = TextColumn
    is_text = True

    options: TextOptions
    terms: Sequence[str]
    """The word n-grams, then the character n-grams; empty until it is fitted."""
    n_words: int
    idf: Floats
    origin: _Origin | None = None

    @classmethod
    def unfitted(cls, features: tuple[Feature, ...], options: EncoderOptions | None = None) -> Self:
        assert isinstance(options, TextOptions)
        return cls(features, options, (), 0, np.empty(0))

    @property
    def _name(self) -> str:
        return self.features[0].name

    def read(self, table: Table, warnings: list[Notice]) -> Texts:
        given = table.find(self._name)
        assert given is not None
        column = convert(given, "category")
        # A few rows of a dataset still list all its texts, so keep only their own.
        codes = np.where(column.missing, -1, column.values).astype(np.int64).tolist()
        place = {code: position for position, code in enumerate(dict.fromkeys(codes))}
        cells = (column.categories[code] if code >= 0 else "" for code in place)
        mark = None if self.options.tokens else UNKNOWN_MARK
        texts = ["" if cell.strip() == mark else cell for cell in cells]
        positions = np.array([place[code] for code in codes], np.int64)
        if (longest := max(map(len, texts), default=0)) > LONGEST_TEXT:
            row = next(row for row, at in enumerate(positions) if len(texts[at]) == longest)
            complaint = f"has {longest} characters and the limit is {LONGEST_TEXT}; shorten it."
            raise RowError.at(Code.LIMIT_EXCEEDED, row, self._name, complaint)
        return Texts(Corpus(self._name, texts, *self.options.splitting), positions)

    def check_table(self, table: Table, warnings: list[Notice]) -> None:
        if self.features[0].column_in(table).longest_text > LONGEST_TEXT:
            self.read(table, warnings)

    def bytes_held(self, values: Texts) -> int:
        """Not the texts and their terms, which many rows may share."""
        return values.positions.nbytes

    def fit(self, values: Texts, weights: Floats, scale: Scale) -> Self:
        corpus = values.corpus.counted()
        counts = corpus.counts
        # Weights that are shares, not repeats, would make every term look equally rare.
        repeats = np.bincount(values.positions, weights / min(1.0, weights.mean()), counts.shape[0])
        present = csr_array((np.ones(counts.nnz), counts.indices, counts.indptr), counts.shape)
        frequencies, least = repeats @ present, self.options.min_count
        kept = np.flatnonzero(frequencies >= least if least > 1 else frequencies > 0)
        if self.options.max_terms is not None:
            kept = _commonest(kept, repeats @ counts, corpus.n_words, self.options.max_terms)
        if not len(kept):
            raise self._no_terms()
        return replace(
            self,
            terms=list(map(corpus.terms.__getitem__, kept.tolist())),
            n_words=int(np.searchsorted(kept, corpus.n_words)),
            idf=1 + np.log((1 + repeats.sum()) / (1 + frequencies[kept])),
            origin=_Origin(weakref.ref(values.corpus), kept),
        )

    def _no_terms(self) -> ProblemError:
        least = self.options.min_count
        remedy = (
            f"is in {least} training rows; lower `min_count`"
            if least > 1
            else "is in the training rows; a word needs two letters, so try `chars`"
        )
        message = f"No term of column {quoted(self._name)} {remedy}, or leave the column out."
        return ProblemError(Code.NO_FEATURES, message, column=self._name)

    def encode(self, values: Texts) -> Sparse:
        counts, columns, starts = self._count(values)
        n_rows = len(starts) - 1
        tf_idf = self.idf[columns]
        if self.options.counts != "binary":
            tf_idf *= counts if self.options.counts == "raw" else np.log(counts) + 1
        # Each row's words are one part, and its characters the next.
        parts = np.arange(0, 2 * n_rows, 2).repeat(starts[1:] - starts[:-1])
        parts += columns >= self.n_words
        if self.options.norm == "l1":
            tf_idf /= np.bincount(parts, tf_idf)[parts]
        elif self.options.norm != "none":
            tf_idf /= np.sqrt(np.bincount(parts, np.square(tf_idf)))[parts]
        return csr_array((tf_idf, columns, starts), shape=(n_rows, self.width))

    def encode_in_graph(self, graph: Graph) -> Tensor:
        raise not_exportable(
            f"ONNX cannot split the text in {quoted(self._name)} into the same terms, since it "
            "has no Unicode normalisation and lower-cases by the host's locale",
            "train without that column",
        )

    def _count(self, values: Texts) -> Counts:
        corpus = values.corpus
        if self.origin is None or self.origin.corpus() is not corpus:
            return self._index.count(corpus.texts[at] for at in values.positions.tolist())
        counts = corpus.counted().counts[values.positions]
        if self.width < counts.shape[1]:
            counts = counts[:, self.origin.columns]
        return Counts(counts.data, counts.indices, counts.indptr)

    @cached_property
    def _index(self) -> TermIndex:
        words = {term: at for at, term in enumerate(self.terms[: self.n_words])}
        chars = {term: at for at, term in enumerate(self.terms[self.n_words :], self.n_words)}
        return TermIndex(*self.options.splitting, words, chars)

    def lay_out(self) -> int:
        parts = (self._index.words, self._index.chars)
        return sum(sys.getsizeof(term) + _BYTES_PER_TERM for part in parts for term in part)

    @property
    def width(self) -> int:
        return len(self.terms) or self.options.max_terms or _USUAL_WIDTH

    @property
    def sparse(self) -> bool:
        return True

    def columns(self) -> list[TextColumn]:
        return list(map(self._column, range(len(self.terms))))

    def columns_at(self, positions: Ints) -> list[TextColumn]:
        return list(map(self._column, positions.tolist()))

    def _column(self, at: int) -> TextColumn:
        part: Literal["words", "chars"] = "words" if at < self.n_words else "chars"
        return TextColumn(feature=self._name, part=part, term=self.terms[at], idf=self.idf[at])

    def typical_row(self) -> dict[str, Label | None]:
        return {self._name: ""}

    def dump(self) -> Archive:
        """The terms are UTF-8, one to a line: no term holds a line break."""
        lines = np.frombuffer("\n".join(self.terms).encode(), np.uint8)
        manifest = {"options": self.options.model_dump(), "n_words": self.n_words}
        return Archive(manifest, {"terms": lines, "idf": self.idf})

    @classmethod
    def load(cls, features: tuple[Feature, ...], state: Archive) -> Self:
        lines = state.arrays["terms"]
        require_intact(lines.dtype == np.uint8 and lines.ndim == 1, "vocabulary")
        require_intact(np.count_nonzero(lines == ord("\n")) < MOST_TERMS, "vocabulary")
        terms = lines.tobytes().decode().split("\n")
        options = TextOptions.model_validate(state.manifest["options"])
        return cls(features, options, terms, state.manifest["n_words"], state.arrays["idf"])

    def check(self) -> None:
        require_intact(self.features[0].categories is None, "features")
        n_words, idf = self.n_words, self.idf
        require_intact(type(n_words) is int and 0 <= n_words <= self.width, "vocabulary")
        n_distinct = len(self._index.words) + len(self._index.chars)
        require_intact(n_distinct == self.width and all(self.terms), "vocabulary")
        require_intact(are_floats(idf, self.width), "vocabulary")
        require_intact(idf.min() > 0.5 and idf.max() < _LARGEST_IDF, "vocabulary")


def _commonest(columns: Ints, totals: Floats, n_words: int, most: int) -> Ints:
    """The two parts take turns, since every common character n-gram outnumbers most words."""
    parts = np.split(columns, [np.searchsorted(columns, n_words)])
    ranked = np.concatenate([part[np.argsort(-totals[part], kind="stable")] for part in parts])
    ranks = np.concatenate([np.arange(len(part)) for part in parts])
    return np.sort(ranked[np.argsort(ranks, kind="stable")[:most]])
