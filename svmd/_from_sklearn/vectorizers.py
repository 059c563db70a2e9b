"""TfidfVectorizer and CountVectorizer, as options of svmd's text encoder."""

from typing import Any

import numpy as np
from scipy.sparse import eye_array

from solver.arrays import csr_array
from svmd._from_sklearn.columns import Columns
from svmd._from_sklearn.one_hot import require_double
from svmd._from_sklearn.refusal import kind_of, option_refusal, refusal, require_fitted
from svmd._from_sklearn.sources import InputColumn, Sources
from svmd_core.encoding.text import LONGEST_NGRAM, TextOptions

_PATTERNS = {
    **dict.fromkeys((r"\b\w\w+\b", r"\w\w+", r"\b\w{2,}\b", r"\w{2,}"), r"\w\w+"),
    **dict.fromkeys((r"\b\w+\b", r"\w+", r"\b\w{1,}\b", r"\w{1,}"), r"\w+"),
    **dict.fromkeys((r"\S+", r"[^\s]+"), r"\S+"),
}
"""The usual spellings of each pattern that svmd has."""
_CHOICES = {
    "input": ("content",),
    "preprocessor": (None,),
    "tokenizer": (None,),
    "analyzer": ("word", "char_wb"),
    "strip_accents": (None, "unicode", "ascii"),
}


def vectorize(step: Any, columns: Columns, sources: Sources, weighting: Any = None) -> Columns:
    """`weighting` is the TfidfTransformer that follows a CountVectorizer."""
    require_fitted(step, "vocabulary_")
    require_double(step)
    column = columns.inputs.get(0)
    if columns.width > 1 or column is None or column != InputColumn(column.name):
        raise refusal(f"a {kind_of(step)} after another step", "give it the text itself")
    weighting = weighting or getattr(step, "_tfidf", None)
    terms = sorted(step.vocabulary_, key=step.vocabulary_.get)
    idf = np.array(getattr(weighting, "idf_", np.ones(len(terms))), np.float64)
    if not (np.isfinite(idf).all() and all(term and "\n" not in term for term in terms)):
        raise refusal(
            f"a {kind_of(step)} whose `vocabulary` has terms that no text has", "leave those out"
        )
    part = sources.text(column.name, _options(step, weighting), terms, idf)
    return Columns.of_encoded(part.start, csr_array(eye_array(len(terms))), np.zeros(len(terms)))


def _options(step: Any, weighting: Any) -> TextOptions:
    for option, choices in _CHOICES.items():
        if getattr(step, option) not in choices:
            raise option_refusal(step, option, f"use {' or '.join(map(repr, choices))}")
    lengths = list(map(int, step.ngram_range))
    if not 1 <= lengths[0] <= lengths[1] <= LONGEST_NGRAM:
        raise option_refusal(step, "ngram_range", f"use lengths from 1 to {LONGEST_NGRAM}")
    tokens = {"lowercase": bool(step.lowercase), "strip_accents": step.strip_accents}
    if has_words := step.analyzer == "word":
        tokens["pattern"] = _PATTERNS.get(step.token_pattern.removeprefix("(?u)"))
        if tokens["pattern"] is None:
            raise option_refusal(step, "token_pattern", r"use the default, \w+ or \S+")
        tokens["stop_words"] = sorted(map(str, step.get_stop_words() or ())) or None
    is_sublinear = weighting and weighting.sublinear_tf
    return TextOptions.model_validate(
        {
            "type": "text",
            "words": has_words and lengths,
            "chars": not has_words and lengths,
            "counts": "binary" if step.binary else "sublinear" if is_sublinear else "raw",
            "norm": (weighting and weighting.norm) or "none",
            "tokens": tokens,
        }
    )
