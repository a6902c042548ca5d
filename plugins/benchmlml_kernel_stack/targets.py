"""The regression targets: the labels minus their frequencies, with the hidden labels imputed."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from benchmlml.kit import Array
from benchmlml.kit.labels import check_label_count
from benchmlml.kit.leave_one_out import Embedding, LeaveOneOutFit, RadialRidge, fit_leave_one_out

_LABEL_RIDGE = 40.0


@dataclass(frozen=True)
class Targets:
    """The float32 targets of n rows and l labels."""

    frequencies: Array
    values: Array
    label_mask: Array
    frequency_shifts: Array
    """For each entry, the label's frequency minus its frequency without that row."""

    @classmethod
    def from_labels(cls, Y: Array, label_mask: Array) -> Self:
        """Centre Y, which is 0 where hidden, on the frequencies of the observed entries."""
        counts = label_mask.sum(axis=0, dtype=np.float32)
        frequencies = Y.sum(axis=0, dtype=np.float64).astype(np.float32) / counts
        deviations = (Y - frequencies) * label_mask
        values = deviations if label_mask.all() else impute_labels(deviations, label_mask)
        return cls(frequencies, values, label_mask, deviations / np.maximum(counts - 1, 1))

    def select_rows(self, rows: Array) -> Self:
        """Return the targets of `rows`."""
        return type(self)(
            self.frequencies, self.values[rows], self.label_mask[rows], self.frequency_shifts[rows]
        )

    def fit_regressions(
        self, rows: Embedding, regressions: list[RadialRidge], landmarks: Array | None, device: str | None
    ) -> list[LeaveOneOutFit]:
        """Fit kernel regressions. A leave-one-out prediction also leaves its row out of the frequencies.

        Otherwise the other rows' targets would sum to minus the row's own, and on small data the stacker
        would learn that a low score indicates a positive label.
        """
        T = np.column_stack([self.values, self.label_mask.mean(axis=1, dtype=np.float32)])
        return [
            LeaveOneOutFit(
                np.ascontiguousarray(fit.coefficients[:, :-1]),
                fit.predictions[:, :-1] + fit.predictions[:, -1:] * self.frequency_shifts,
            )
            for fit in fit_leave_one_out(rows, T, regressions, landmarks, device)
        ]

    def compute_correlation(self, predictions: Array) -> float:
        """Return the cosine between the observed targets and their predictions."""
        A, B = predictions * self.label_mask, self.values * self.label_mask
        return float(np.vdot(A, B) / (np.linalg.norm(A) * np.linalg.norm(B) + 1e-12))


def impute_labels(deviations: Array, label_mask: Array) -> Array:
    """Replace each hidden entry, which is 0, by its ridge regression on the row's other labels."""
    check_label_count(label_mask.shape[1])
    T = deviations / label_mask.mean(dtype=np.float64)
    precision = linalg.inv(T.T @ T + _LABEL_RIDGE * np.eye(T.shape[1]), assume_a="pos")
    weights = -precision / precision.diagonal()
    np.fill_diagonal(weights, 0)
    return np.where(label_mask, deviations, T @ weights).astype(np.float32)
