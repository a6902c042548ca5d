"""Identical training rows, which would predict each other in leave-one-out.

The learners see each distinct row once, so that their leave-one-out scores describe new rows. A row that
equals a training row is predicted from that row's label counts, with the leave-one-out probability as the
prior.
"""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import betaln

from benchmlml.kit import Array, Matrix
from benchmlml.kit.arrays import convert_to_csr

_PRIOR_STRENGTHS = 2.0 ** np.arange(-8, 11)
_MAX_ESTIMATION_PAIRS = 50_000
_CHUNK_ROWS = 1024


def compute_row_digests(X: Matrix, view_mask: Array, view_slices: list[slice]) -> Array:
    """Return a 64-bit digest of each row's view mask and observed values, whatever the storage format."""
    owners = np.repeat(np.arange(len(view_slices)), [view.stop - view.start for view in view_slices])
    digests = bytearray()
    for start in range(0, X.shape[0], _CHUNK_ROWS):
        chunk = convert_to_csr(X[start : start + _CHUNK_ROWS])
        for row, mask in enumerate(view_mask[start : start + _CHUNK_ROWS]):
            entries = slice(chunk.indptr[row], chunk.indptr[row + 1])
            columns, values = chunk.indices[entries].astype("<i8"), chunk.data[entries]
            is_used = mask[owners[columns]] & (values != 0)
            content = mask.tobytes() + columns[is_used].tobytes() + values[is_used].astype("<f8").tobytes()
            digests += hashlib.blake2b(content, digest_size=8).digest()
    return np.frombuffer(digests, "<u8")


@dataclass(frozen=True)
class RowGroups:
    """The distinct training rows, in the order of their first occurrence."""

    first_indices: Array
    digests: Array
    positive_counts: Array
    observed_counts: Array

    @classmethod
    def from_digests(cls, digests: Array, Y: Array, label_mask: Array) -> Self:
        """Group the rows by digest, and count each group's positive and observed labels."""
        _, first_indices, groups = np.unique(digests, return_index=True, return_inverse=True)
        order = np.argsort(first_indices)
        membership = sparse.csr_array((np.ones(len(Y), np.float32), (groups, np.arange(len(Y)))))[order]
        counts = (membership @ values.astype(np.float32) for values in (Y, label_mask))
        return cls(first_indices[order], digests[first_indices[order]], *counts)

    def select_labels(self, indices: Array) -> Self:
        """Return the groups with the counts of the labels at `indices` only."""
        counts = (values.take(indices, axis=1) for values in (self.positive_counts, self.observed_counts))
        return type(self)(self.first_indices, self.digests, *counts)


@dataclass(frozen=True)
class KnownRows:
    """The beta-binomial posterior probabilities of the training rows, sorted by digest."""

    digests: Array
    probabilities: Array

    @classmethod
    def from_groups(cls, groups: RowGroups, priors: Array) -> Self:
        """Combine each group's counts with its leave-one-out probabilities `priors`."""
        strength = _estimate_prior_strength(groups, priors)
        posterior = (groups.positive_counts + strength * priors) / (groups.observed_counts + strength)
        order = np.argsort(groups.digests)
        return cls(groups.digests[order], posterior[order].astype(np.float32))

    def replace_matches(self, probabilities: Array, digests: Array) -> None:
        """Overwrite the `probabilities` of the rows whose `digests` occur in training."""
        indices = self.digests.searchsorted(digests).clip(max=len(self.digests) - 1)
        is_match = self.digests[indices] == digests
        probabilities[is_match] = self.probabilities[indices[is_match]]


def _estimate_prior_strength(groups: RowGroups, priors: Array) -> float:
    """Return the most probable pseudo-count, given how well repeated rows agree; 1 without repeats."""
    pairs = np.flatnonzero(groups.observed_counts > 1)
    pairs = pairs[:: len(pairs) // _MAX_ESTIMATION_PAIRS + 1]
    positives, counts = groups.positive_counts.flat[pairs], groups.observed_counts.flat[pairs]
    p = priors.flat[pairs].clip(1e-6, 1 - 1e-6)
    alpha, beta = np.outer(_PRIOR_STRENGTHS, p), np.outer(_PRIOR_STRENGTHS, 1 - p)
    log_likelihoods = (betaln(alpha + positives, beta + counts - positives) - betaln(alpha, beta)).sum(axis=1)
    return float(_PRIOR_STRENGTHS[np.argmax(log_likelihoods - np.log(_PRIOR_STRENGTHS) ** 2 / 8)])
