"""One-hot encoding of a categorical column, fitted on the training rows."""

from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import OneHotEncoder

from benchmlml.data.tabular.features import MAX_DENSE_CATEGORIES, order_binary_values
from benchmlml.data.tabular.table import decode_cells, normalize_token
from benchmlml.kit.arrays import Array, Matrix

_MAX_CATEGORIES = 1000


class CategoryEncoder:
    """Encodes the categories that occur in the training rows.

    Two categories become one 0/1 column, in which any other value is missing. Three or more become one
    column each, and those that occur once share a column with the categories that were never seen. A
    missing value is 0 in all of these columns.

    Attributes
    ----------
    categories_ : list of str
        The normalised categories of the training rows.
    encoder_ : OneHotEncoder or None
        The encoder of indices into `categories_`, if there are more than two.
    """

    def fit_transform(self, column: pd.Series) -> Matrix:
        """Fit on `column` and return its encoding, of shape (n_rows, n_encoded)."""
        return self.fit(column).transform(column)

    def fit(self, column: pd.Series) -> Self:
        """Learn the categories of `column`, a Series of strings."""
        categories = {normalize_token(value) for value in column.dropna().unique()}
        self.categories_ = list(order_binary_values(tuple(sorted(categories))))
        self.encoder_ = None
        if len(categories) > 2:
            codes, indices = self._find_indices(column)
            self.encoder_ = OneHotEncoder(
                min_frequency=2, max_categories=_MAX_CATEGORIES, handle_unknown="infrequent_if_exist"
            ).fit(indices[codes[codes >= 0], None])
        return self

    def transform(self, column: pd.Series) -> Matrix:
        """Return the encoding of `column`, of shape (n_rows, n_encoded)."""
        codes, indices = self._find_indices(column)
        if self.encoder_ is None:
            return decode_cells(codes, np.where(indices < 0, np.nan, indices))[:, None]
        patterns = sparse.csr_array(self.encoder_.transform(np.append(indices, 0)[:, None]))
        patterns.data[patterns.indptr[-2] :] = 0  # The last row, which code -1 selects, is the missing value.
        patterns.eliminate_zeros()
        return patterns[codes] if patterns.shape[1] > MAX_DENSE_CATEGORIES else patterns.toarray()[codes]

    def _find_indices(self, column: pd.Series) -> tuple[Array, Array]:
        """Return the codes of the cells, and each code's index into `categories_`, or -1 if it is unseen."""
        codes, values = pd.factorize(column)
        indices = {category: index for index, category in enumerate(self.categories_)}
        return codes, np.array([indices.get(normalize_token(value), -1) for value in values], dtype=np.intp)
