"""kernel-stack: kernel ridge regressions, stacked on their exact leave-one-out predictions."""

from collections.abc import Sequence
from typing import override

import numpy as np
from sklearn.utils import check_random_state

from benchmlml.kit import Array, Estimator, Matrix, SharedWork, check_number, split_views
from benchmlml.kit.arrays import get_view_slices
from benchmlml.kit.backends import get_backend
from benchmlml_kernel_stack.duplicates import KnownRows, RowGroups, compute_row_digests
from benchmlml_kernel_stack.learners import Learners
from benchmlml_kernel_stack.representations import ViewStatistics
from benchmlml_kernel_stack.stacker import Stacker


class KernelStack(Estimator):
    """Calibrated label probabilities from a stack of kernel ridge regressions.

    Kernel ridge regression yields its leave-one-out predictions from one factorisation. Several such
    learners are therefore stacked without cross-validation, by one small network that all labels share.
    Missing views and hidden labels are imputed linearly, and the same formulas then apply.

    Parameters
    ----------
    views : sequence of int, optional
        The column count of each view. By default, all columns form one view.
    max_exact_rows : int, default=16384
        The largest number of distinct training rows that is solved exactly, in about 8n² bytes.
    landmark_count : int, default=4096
        The number of landmarks above `max_exact_rows`.
    random_state : int or None, default=0
        The seed of the landmarks, of the stacker's sample and of its initial weights.
    device : str, optional
        Where the kernel arithmetic runs: the CPU by default, or a CUDA device.

    Attributes
    ----------
    view_weights_ : ndarray of shape (view_count,)
        Each view's weight in the joint distances, which is proportional to the correlation of its own
        leave-one-out predictions with the labels. A constant view has weight 0.
    learner_contributions_ : dict of str to float
        How much the logits change without each learner. The values sum to 1.
    uses_landmarks_ : bool
        Whether the regressions were solved on landmarks.
    """

    score_type = "probability"

    def __init__(
        self,
        views: Sequence[int] | None = None,
        max_exact_rows: int = 16384,
        landmark_count: int = 4096,
        random_state: int | None = 0,
        device: str | None = None,
    ) -> None:
        self.views = views
        self.max_exact_rows = max_exact_rows
        self.landmark_count = landmark_count
        self.random_state = random_state
        self.device = device

    @override
    def check_params(self) -> None:
        check_number("max_exact_rows", self.max_exact_rows, integer=True)
        check_number("landmark_count", self.landmark_count, 1, integer=True)

    @override
    def warm_up(self) -> None:
        get_backend(self.device).warm_up()

    @override
    def _fit(
        self,
        X: Matrix,
        Y: Array,
        shared: SharedWork,
        view_mask: Array | None = None,
        label_mask: Array | None = None,
    ) -> None:
        view_mask, digests = self._identify_rows(X, view_mask)
        label_mask = np.ones(Y.shape, bool) if label_mask is None else label_mask
        groups = RowGroups.from_digests(digests, Y, label_mask)
        if len(groups.first_indices) < len(Y):
            X, view_mask = X[groups.first_indices], view_mask[groups.first_indices]
        views = self._select_observed_rows(X, view_mask)
        statistics = [ViewStatistics.from_rows(view) for view in views]
        self.view_indices_ = np.flatnonzero([entry is not None for entry in statistics])

        # A label that cannot be learned gets its frequency, smoothed towards that of all labels.
        positive_counts, observed_counts = Y.sum(axis=0), label_mask.sum(axis=0)
        density = (positive_counts.sum() + 0.5) / (observed_counts.sum() + 1)
        self.prior_probabilities_ = (positive_counts + density) / (observed_counts + 1)
        is_learnable = (
            (positive_counts > 0) & (positive_counts < observed_counts) & bool(len(self.view_indices_))
        )
        self.label_indices_ = np.flatnonzero(is_learnable)
        self.view_weights_, self.threshold_ = np.zeros(len(views)), 0.5
        self.uses_landmarks_ = X.shape[0] > max(self.max_exact_rows, self.landmark_count)
        self.learner_contributions_: dict[str, float] = {}
        if not is_learnable.any():
            return

        groups = groups.select_labels(self.label_indices_)
        label_mask = groups.observed_counts > 0
        Y = groups.positive_counts / np.maximum(groups.observed_counts, 1)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        self.learners_, scores = Learners.fit_leave_one_out(
            [views[index] for index in self.view_indices_],
            view_mask[:, self.view_indices_],
            [entry for entry in statistics if entry is not None],
            Y,
            label_mask,
            landmark_count=self.landmark_count if self.uses_landmarks_ else None,
            seed=seed,
            device=self.device,
        )
        self.stacker_, contributions = Stacker.fit_pairs(
            scores, Y, label_mask, self.learners_.frequencies, np.random.default_rng([seed, 1])
        )
        self.known_rows_ = KnownRows.from_groups(groups, self.stacker_.compute_probabilities(scores))
        self.view_weights_[self.view_indices_] = self.learners_.view_weights
        names = self.learners_.list_names(self.view_indices_)
        self.learner_contributions_ = dict(zip(names, contributions.tolist(), strict=True))

    @override
    def _scores(self, X: Matrix, view_mask: Array | None = None) -> Array:
        probabilities = np.tile(self.prior_probabilities_, (X.shape[0], 1))
        if len(self.label_indices_):
            view_mask, digests = self._identify_rows(X, view_mask)
            views = self._select_observed_rows(X, view_mask)
            scores = self.learners_.compute_scores(
                [views[index] for index in self.view_indices_], view_mask[:, self.view_indices_], self.device
            )
            learned = self.stacker_.compute_probabilities(scores)
            self.known_rows_.replace_matches(learned, digests)
            probabilities[:, self.label_indices_] = learned
        return probabilities

    def _identify_rows(self, X: Matrix, view_mask: Array | None) -> tuple[Array, Array]:
        """Return the view mask, which is all true by default, and the rows' digests."""
        view_slices = get_view_slices(self.views, X.shape[1])
        shape = (X.shape[0], len(view_slices))
        if view_mask is None:
            view_mask = np.ones(shape, bool)
        if view_mask.shape != shape:
            raise ValueError(
                f"view_mask has {view_mask.shape[1]} columns, but views={self.views} is one view."
            )
        return view_mask, compute_row_digests(X, view_mask, view_slices)

    def _select_observed_rows(self, X: Matrix, view_mask: Array) -> list[Matrix]:
        pairs = zip(split_views(X, self.views), view_mask.T, strict=True)
        return [view if mask.all() else view[np.flatnonzero(mask)] for view, mask in pairs]
