"""The first level of the stack: every learner, with leave-one-out scores for the training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from benchmlml.kit import Array, Matrix
from benchmlml_kernel_stack.count_learners import LabelSetLearner, RuleLearner
from benchmlml_kernel_stack.kernel_learners import JOINT_LEARNERS, JointRegressions, ViewRegression
from benchmlml_kernel_stack.representations import ViewSet, ViewStatistics, expand_rows
from benchmlml_kernel_stack.stacker import LearnerScores
from benchmlml_kernel_stack.targets import Targets

_MIN_VIEW_CORRELATION = 0.02
_MAX_LABEL_SETS = 4096


@dataclass(frozen=True)
class Learners:
    """All fitted learners. The reference rows are the training rows, or the landmarks."""

    statistics: list[ViewStatistics]
    reference_views: list[Matrix]
    reference_mask: Array
    frequencies: Array
    view_weights: Array
    view_regressions: list[ViewRegression]
    joint_regressions: list[JointRegressions]
    rules: RuleLearner
    label_sets: LabelSetLearner

    @classmethod
    def fit_leave_one_out(
        cls,
        observed_views: list[Matrix],
        view_mask: Array,
        statistics: list[ViewStatistics],
        Y: Array,
        label_mask: Array,
        *,
        landmark_count: int | None,
        seed: int,
        device: str | None,
    ) -> tuple[Self, LearnerScores]:
        """Return the learners and their leave-one-out scores. Y is in [0, 1], and 0 where hidden."""
        n, views = len(Y), ViewSet(observed_views, view_mask, statistics)
        order = np.random.default_rng(seed).permutation(n)
        is_reference = np.isin(np.arange(n), order[:landmark_count])
        is_reference[view_mask.argmax(axis=0)] = True  # Every view needs a landmark.
        targets = Targets.from_labels(Y, label_mask)
        f = targets.frequencies

        view_regressions, view_scores, correlations = [], [], []
        for view, is_observed in zip(views.rows, view_mask.T, strict=True) if len(views.rows) > 1 else ():
            view_targets = targets.select_rows(is_observed)
            regression, centred = ViewRegression.fit_leave_one_out(
                view, view_targets, is_reference[is_observed], device
            )
            view_regressions.append(regression)
            view_scores.append(f + expand_rows(centred, is_observed))
            correlations.append(view_targets.compute_correlation(centred))
        view_weights = np.maximum(correlations or [1.0], _MIN_VIEW_CORRELATION)
        view_weights /= view_weights.sum()

        joint_regressions, joint_scores = [], []
        for name in JOINT_LEARNERS:
            joint, predictions = JointRegressions.fit_leave_one_out(
                name, views, view_weights, targets, is_reference, seed, device
            )
            joint_regressions.append(joint)
            joint_scores += [f + centred for centred in predictions]
        mean_scores = sum(joint_scores[1:], joint_scores[0]) / len(joint_scores)

        positives = Y >= 0.5
        rules, rule_scores = RuleLearner.fit_leave_one_out(
            views.compute_indicators(), positives, label_mask, f
        )
        members, own_indices = order[:_MAX_LABEL_SETS], np.argsort(order)
        own_indices[own_indices >= len(members)] = -1
        label_sets = LabelSetLearner(positives[members], label_mask[members], f)
        label_set_scores = label_sets.compute_scores(mean_scores, own_indices) + targets.frequency_shifts

        reference_views = [
            X[np.flatnonzero(is_reference[mask])] for X, mask in zip(observed_views, view_mask.T, strict=True)
        ]
        fitted = cls(
            statistics,
            reference_views,
            view_mask[is_reference],
            f,
            view_weights,
            view_regressions,
            joint_regressions,
            rules,
            label_sets,
        )
        scores = [*joint_scores, rule_scores, label_set_scores, *view_scores]
        return fitted, LearnerScores(scores, mean_scores, view_mask)

    def list_names(self, view_indices: Array) -> list[str]:
        """Return the learners' names, in the order of their scores."""
        joint_names = [name for learners in JOINT_LEARNERS.values() for name in learners]
        view_names = [f"view {index}" for index in view_indices if self.view_regressions]
        return [*joint_names, "rules", "label sets", *view_names]

    def compute_scores(
        self, observed_views: list[Matrix], view_mask: Array, device: str | None
    ) -> LearnerScores:
        """Return the scores of new rows."""
        views, f = ViewSet(observed_views, view_mask, self.statistics), self.frequencies
        references = ViewSet(self.reference_views, self.reference_mask, self.statistics)
        joint_scores = [
            f + centred
            for joint in self.joint_regressions
            for centred in joint.compute_scores(views, references, device)
        ]
        mean_scores = sum(joint_scores[1:], joint_scores[0]) / len(joint_scores)
        scores = [
            *joint_scores,
            self.rules.compute_scores(views.compute_indicators()),
            self.label_sets.compute_scores(mean_scores),
        ]
        for index, regression in enumerate(self.view_regressions):
            centred = regression.compute_scores(views.rows[index], references.rows[index], device)
            scores.append(f + expand_rows(centred, view_mask[:, index]))
        return LearnerScores(scores, mean_scores, view_mask)
