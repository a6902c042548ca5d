"""TF-IDF features of a text column, fitted on the training rows."""

import functools
from collections import OrderedDict
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, override

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from benchmlml.data.schema import hash_texts
from benchmlml.kit.arrays import Array, Matrix

_WORD_OPTIONS = {"token_pattern": r"\w+", "ngram_range": (1, 2)}
_CHARACTER_OPTIONS = {"analyzer": "char_wb", "ngram_range": (3, 5)}
_MAX_TERMS = 50_000
_MAX_CACHE_BYTES = 2**28

type _CacheEntry = tuple[dict[str, Any], Matrix]

_cache: OrderedDict[bytes, _CacheEntry] = OrderedDict()
"""Fitted states and matrices by the digest of their texts, so that all algorithms of a run share them."""


class TextEncoder:
    """Encodes text as TF-IDF of word 1- and 2-grams and of character 3- to 5-grams within words.

    Each of the two blocks equals the output of scikit-learn's ``TfidfVectorizer(sublinear_tf=True)`` on
    the terms that occur in at least two training rows, at most the 50,000 that occur in most rows.

    Attributes
    ----------
    word_terms_, character_terms_ : str
        The terms of each block, one per line. A string is saved far faster than a dict.
    transformers_ : list of TfidfTransformer
        The weights of each block.
    """

    word_terms_: str
    character_terms_: str
    transformers_: list[TfidfTransformer]
    _training_digest: bytes | None = None

    def fit_transform(self, column: pd.Series) -> Matrix:
        """Fit on `column`, a Series of strings, and return a CSR array of shape (n_rows, n_terms)."""
        texts = column.fillna("").tolist()
        self._training_digest = hash_texts(texts)
        state, X = _get_or_compute(self._training_digest, lambda: _fit_texts(texts))
        vars(self).update(state)
        return X

    def transform(self, column: pd.Series, use_cache: bool = False) -> Matrix:
        """Return a CSR array of shape (n_rows, n_terms). `use_cache` suits rows that will recur."""
        texts = column.fillna("").tolist()
        if not use_cache or self._training_digest is None:
            return self._transform_texts(texts)
        key = self._training_digest + hash_texts(texts)
        return _get_or_compute(key, lambda: ({}, self._transform_texts(texts)))[1]

    def _transform_texts(self, texts: Sequence[str]) -> Matrix:
        words, characters = self._vectorizers
        token_counts, tokens = _count_tokens(texts)
        counts = [words.transform(texts), token_counts @ characters.transform(tokens)]
        return _apply_weights(self.transformers_, counts)

    @functools.cached_property
    def _vectorizers(self) -> list[CountVectorizer]:
        return [
            CountVectorizer(vocabulary=terms.split("\n"), dtype=np.float64, **options)
            for terms, options in (
                (self.word_terms_, _WORD_OPTIONS),
                (self.character_terms_, _CHARACTER_OPTIONS),
            )
        ]

    @override
    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


def _count_terms(term_lists: Sequence[list[str]]) -> tuple[Matrix, Array]:
    """Return the counts of each list's terms, and the terms in the order of their first occurrence.

    CountVectorizer would also sort the terms that are then discarded. The last term is a placeholder with
    no occurrence, so that even blank texts have a vocabulary.
    """
    codes, terms = pd.factorize(np.fromiter(chain.from_iterable(term_lists), dtype=object))
    row_starts = np.cumsum([0, *map(len, term_lists)])
    counts = sparse.csr_array((np.ones(len(codes)), codes, row_starts), (len(term_lists), len(terms) + 1))
    counts.sum_duplicates()
    return counts, np.append(terms, "_ _ _")


def _count_tokens(texts: Sequence[str]) -> tuple[Matrix, Array]:
    """Count the space-separated tokens, so that character n-grams are extracted once per distinct token."""
    return _count_terms([text.lower().split() for text in texts])


def _fit_texts(texts: Sequence[str]) -> _CacheEntry:
    analyze_words = CountVectorizer(**_WORD_OPTIONS).build_analyzer()
    analyze_characters = CountVectorizer(**_CHARACTER_OPTIONS).build_analyzer()
    token_counts, tokens = _count_tokens(texts)
    ngram_counts, ngrams = _count_terms(list(map(analyze_characters, tokens)))
    word_terms, word_counts = _select_terms(*_count_terms(list(map(analyze_words, texts))))
    character_terms, character_counts = _select_terms(token_counts @ ngram_counts, ngrams)
    counts = [word_counts, character_counts]
    transformers = [TfidfTransformer(sublinear_tf=True).fit(block) for block in counts]
    state = {"word_terms_": word_terms, "character_terms_": character_terms, "transformers_": transformers}
    return state, _apply_weights(transformers, counts)


def _select_terms(counts: Matrix, terms: Array) -> tuple[str, Matrix]:
    """Return the sorted terms to keep, one per line, and their counts. At least one term is kept."""
    row_counts = np.bincount(counts.indices, minlength=counts.shape[1])
    term_count = np.clip(np.count_nonzero(row_counts >= 2), 1, _MAX_TERMS)
    selected = sorted(np.argsort(-row_counts, kind="stable")[:term_count].tolist(), key=terms.__getitem__)
    return "\n".join(terms[selected]), counts[:, selected]


def _apply_weights(transformers: Sequence[TfidfTransformer], counts: Sequence[Matrix]) -> Matrix:
    blocks = []
    for transformer, block in zip(transformers, counts, strict=True):
        block.sort_indices()  # The order of summation must not depend on the other rows.
        blocks.append(sparse.csr_array(transformer.transform(block, copy=False)))
    X = sparse.hstack(blocks, format="csr")
    if X.nnz < 2**31:  # scikit-learn's solvers reject 64-bit indices.
        X.indices, X.indptr = X.indices.astype(np.int32, copy=False), X.indptr.astype(np.int32, copy=False)
    return X


def _get_or_compute(key: bytes, compute: Callable[[], _CacheEntry]) -> _CacheEntry:
    """Return the cached state and a copy of the cached matrix, evicting the least recently used entries."""
    state, X = _cache[key] = _cache.pop(key) if key in _cache else compute()
    while sum(12 * entry[1].nnz + 200 * entry[1].shape[1] for entry in _cache.values()) > _MAX_CACHE_BYTES:
        _cache.popitem(last=False)
    return state, X.copy() if key in _cache else X
