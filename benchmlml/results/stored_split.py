"""A split as it is stored, with everything needed to compute a metric without the dataset."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from benchmlml.data.dataset import Dataset
from benchmlml.data.split import Split
from benchmlml.evaluation.hookimpls import METRICS
from benchmlml.evaluation.scoring import apply_metrics, drop_missing_metrics
from benchmlml.fingerprint.values import compute_digest
from benchmlml.kit.arrays import Array
from benchmlml.results.array_archive import pack_arrays, unpack_arrays, unpack_bits


@dataclass(frozen=True, eq=False)
class StoredSplit:
    """A split with its test rows' labels.

    Attributes
    ----------
    split : Split
        The indices and masks.
    test_labels : ndarray of bool, shape (n_test, n_labels)
        The true labels of the test rows.
    label_frequencies : ndarray of shape (n_labels,)
        The fraction of each label's observed training entries that are positive.
    row_count : int
        The number of rows in the dataset.
    """

    split: Split
    test_labels: Array
    label_frequencies: Array
    row_count: int

    @classmethod
    def from_dataset(cls, data: Dataset, split: Split) -> Self:
        """Take the labels of `split`, whose masks must already include those of `data`."""
        labels, observed_counts = data.Y[split.train_indices] != 0, np.array(len(split.train_indices))
        if split.label_mask is not None:
            mask = split.label_mask[split.train_indices]
            labels, observed_counts = labels & mask, np.maximum(mask.sum(axis=0), 1)
        frequencies = np.count_nonzero(labels, axis=0) / observed_counts
        return cls(split, data.Y[split.test_indices] != 0, frequencies, len(data.Y))

    @property
    def test_label_mask(self) -> Array | None:
        """The rows of the label mask that belong to `test_labels`, or None if nothing is hidden."""
        mask = self.split.label_mask
        return None if mask is None else mask[self.split.test_indices]

    def compute_key(self, checksum: str, seed: int) -> str:
        """Return the digest of the data, the indices, the masks and the seed. It is the same on any machine.

        A split that has no masks and trains on all rows outside its test rows has the key that store format 1
        gave it, so that runs of both formats merge.

        Parameters
        ----------
        checksum : str
            The dataset's checksum.
        seed : int
            The seed of the split's repeat.
        """
        optional_arrays = self._get_optional_arrays()
        return compute_digest(
            checksum,
            seed,
            self.split.test_indices.astype("<i8"),
            np.packbits(self.test_labels),
            *([optional_arrays] if optional_arrays else []),
        )

    def to_bytes(self) -> bytes:
        """Return the archive in the column ``splits.arrays``."""
        arrays = {
            "test_rows": self.split.test_indices,
            "labels": self.test_labels,
            "frequency": self.label_frequencies,
        }
        return pack_arrays(arrays | self._get_optional_arrays())

    @classmethod
    def from_bytes(cls, packed: bytes, row_count: int) -> Self:
        """Read an archive of either store format, for a dataset of `row_count` rows.

        Raises
        ------
        ValueError, KeyError, IndexError
            If the archive is damaged.
        """
        arrays = unpack_arrays(packed)
        default = Split.from_test_indices(row_count, arrays["test_rows"])
        mask_bits = arrays.get("label_mask_bits")
        split = Split(
            arrays.get("train_rows", default.train_indices),
            default.test_indices,
            arrays.get("validation_rows", default.validation_indices),
            arrays.get("view_mask"),
            None if mask_bits is None else unpack_bits(mask_bits, (row_count, len(arrays["frequency"]))),
        )
        return cls(split, arrays["labels"], arrays["frequency"], row_count)

    def _get_optional_arrays(self) -> dict[str, Array]:
        """Return, by stored name, the arrays in which the split differs from one of format 1."""
        split, arrays = self.split, {}
        complement = Split.from_test_indices(self.row_count, split.test_indices).train_indices
        if not np.array_equal(split.train_indices, complement):
            arrays["train_rows"] = split.train_indices.astype("<i8")
        if len(split.validation_indices):
            arrays["validation_rows"] = split.validation_indices.astype("<i8")
        if split.view_mask is not None:
            arrays["view_mask"] = split.view_mask != 0
        if split.label_mask is not None:
            arrays["label_mask_bits"] = np.packbits(split.label_mask != 0)
        return arrays


def compute_frequency_baseline(splits: Sequence[StoredSplit]) -> dict[str, float]:
    """Return each metric's mean over the splits for ranking the labels by their training frequency."""
    values: dict[str, list[float]] = {}
    for split in splits:
        scores = np.tile(split.label_frequencies, (len(split.test_labels), 1))
        metrics = apply_metrics(METRICS, split.test_labels, scores, scores > 0.5, split.test_label_mask)
        for name, value in drop_missing_metrics(metrics).items():
            values.setdefault(name, []).append(value)
    return {name: statistics.fmean(by_split) for name, by_split in values.items()}
