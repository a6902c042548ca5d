"""The names and types of a table's feature columns, and their positions in `Dataset.X`."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, Literal

import numpy as np

type FeatureType = Literal["number", "boolean", "nominal", "vector", "category", "text", "date"]

FOLD_FITTED_TYPES = ("category", "text", "date")
"""The types whose encoding depends on the training rows. `Dataset.table` holds their raw values."""


@dataclass(frozen=True, slots=True)
class Feature:
    """One feature column of a table.

    Attributes
    ----------
    name : str
        The column's name.
    type : str
        ``"number"``, ``"boolean"``, ``"vector"``, ``"nominal"`` (the file declares its values),
        ``"category"`` (its values are those that occur), ``"text"`` or ``"date"``.
    width : int
        The number of columns that it occupies in `Dataset.X`; 0 for text and dates.
    view : int
        The index of its view.
    values : tuple of str
        The values of a nominal or category column, in the order of their columns in `Dataset.X`.
    unit : str
        The unit that followed the numbers of a numeric column.
    day_first : bool
        Whether a date such as 01/02/2024 starts with the day.
    """

    name: str
    type: FeatureType = "number"
    width: int = 1
    view: int = 0
    values: tuple[str, ...] = ()
    unit: str = ""
    day_first: bool = False


@dataclass(frozen=True)
class Schema:
    """The feature columns of a table.

    Attributes
    ----------
    features : tuple of Feature
        In the order of their columns in `Dataset.X`.
    view_count : int
        The number of views, including one per text column.
    identifiers : tuple of str
        The columns that identify rows or groups. `benchmlml predict` copies them to its output.
    """

    features: tuple[Feature, ...]
    view_count: int = 1
    identifiers: tuple[str, ...] = ()

    @property
    def slices(self) -> list[slice]:
        """The columns of `Dataset.X` that each feature occupies."""
        bounds = accumulate((feature.width for feature in self.features), initial=0)
        return [slice(start, stop) for start, stop in pairwise(bounds)]

    @property
    def fold_fitted_features(self) -> list[Feature]:
        """The features that `Dataset.table` holds, in the order of its columns."""
        return [feature for feature in self.features if feature.type in FOLD_FITTED_TYPES]

    def compute_digest(self, table: Any) -> bytes:
        """Hash the columns of `table` that `Dataset.X` does not determine.

        Parameters
        ----------
        table : DataFrame
            The `Dataset.table` that this schema describes.

        Returns
        -------
        bytes
            A digest of each text and date column; empty if there is none.
        """
        digests = []
        for index, feature in enumerate(self.fold_fitted_features):
            if feature.type == "text":
                digests.append(hash_texts(table.iloc[:, index].fillna("").tolist()))
            elif feature.type == "date":
                seconds = table.iloc[:, index].to_numpy("datetime64[s]").view(np.int64)
                digests.append(hashlib.sha256(seconds.astype("<i8").tobytes()).digest())
        return b"".join(digests)


def hash_texts(texts: Iterable[str]) -> bytes:
    """Return a SHA-256 digest of `texts` and their boundaries."""
    # The byte 0xFF never occurs in UTF-8.
    return hashlib.sha256(b"\xff".join(text.encode(errors="surrogatepass") for text in texts)).digest()
