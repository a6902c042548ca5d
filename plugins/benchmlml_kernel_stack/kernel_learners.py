"""The kernel learners: one on each single view, and several on all views together."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from benchmlml.kit import Array, Matrix
from benchmlml.kit.leave_one_out import Embedding, RadialRidge, predict_radial
from benchmlml_kernel_stack.imputation import ViewImputer
from benchmlml_kernel_stack.representations import (
    Representation,
    ViewRows,
    ViewSet,
    compute_total_variance,
    stack_columns,
)
from benchmlml_kernel_stack.targets import Targets

JOINT_LEARNERS: dict[Representation, dict[str, RadialRidge]] = {
    "weighted": {"near-linear": RadialRidge(0.1, 0.5), "narrow gaussian": RadialRidge(3.0, 0.3)},
    "flattened": {
        "wide gaussian": RadialRidge(0.25, 0.1),
        "flattened laplacian": RadialRidge(1.0, 0.2, is_laplacian=True),
    },
    "absolute": {"absolute laplacian": RadialRidge(1.0, 0.2, is_laplacian=True)},
}
"""The kernel learners on all views. Distances are scaled to a mean square of 1."""
VIEW_LEARNER = RadialRidge(2.0, 1.0)
"""The kernel learner on each single view, in the flattened representation."""


@dataclass(frozen=True)
class ViewRegression:
    """The fitted kernel learner of one view."""

    scale: float
    coefficients: Array

    @classmethod
    def fit_leave_one_out(
        cls, view: ViewRows, targets: Targets, is_reference: Array, device: str | None
    ) -> tuple[Self, Array]:
        """Return the learner, and the centred leave-one-out scores of the rows that have the view."""
        X = view.compute_representation("flattened")
        scale = _compute_scale(X)
        (fit,) = targets.fit_regressions(
            Embedding(X * scale), [VIEW_LEARNER], _list_landmarks(is_reference), device
        )
        return cls(scale, fit.coefficients), fit.predictions

    def compute_scores(self, view: ViewRows, references: ViewRows, device: str | None) -> Array:
        """Return the centred scores of new rows that have the view."""
        rows, reference = (
            Embedding(part.compute_representation("flattened") * self.scale) for part in (view, references)
        )
        return predict_radial(rows, reference, [VIEW_LEARNER], [self.coefficients], device)[0]


@dataclass(frozen=True)
class JointRegressions:
    """The fitted kernel learners of one representation of all views."""

    representation: Representation
    scales: Array
    imputer: ViewImputer | None
    """None if no training view is missing."""
    regressions: list[RadialRidge]
    coefficients: list[Array]
    seed: int

    @classmethod
    def fit_leave_one_out(
        cls,
        name: Representation,
        views: ViewSet,
        view_weights: Array,
        targets: Targets,
        is_reference: Array,
        seed: int,
        device: str | None,
    ) -> tuple[Self, list[Array]]:
        """Return the learners of the representation `name`, and their centred leave-one-out scores."""
        matrices, regressions = views.compute_representation(name), list(JOINT_LEARNERS[name].values())
        scales = np.sqrt(view_weights) * [_compute_scale(X) for X in matrices]
        matrices = views.expand_views(matrices, scales)
        imputer = None if views.mask.all() else ViewImputer.from_views(matrices, views.mask, seed)
        rows = _embed_views(matrices, views.mask, imputer)
        del matrices  # The factorisations need the memory.
        fits = targets.fit_regressions(rows, regressions, _list_landmarks(is_reference), device)
        fitted = cls(name, scales, imputer, regressions, [fit.coefficients for fit in fits], seed)
        return fitted, [fit.predictions for fit in fits]

    def compute_scores(self, views: ViewSet, references: ViewSet, device: str | None) -> list[Array]:
        """Return each learner's centred scores of new rows."""
        matrices, reference_matrices = (
            part.expand_views(part.compute_representation(self.representation), self.scales)
            for part in (views, references)
        )
        imputer = self.imputer
        if imputer is None and not views.mask.all():
            imputer = ViewImputer.from_views(reference_matrices, references.mask, self.seed)
        rows = _embed_views(matrices, views.mask, imputer)
        reference = _embed_views(reference_matrices, references.mask, imputer)
        return predict_radial(rows, reference, self.regressions, self.coefficients, device)


def _compute_scale(X: Matrix) -> float:
    """Return the factor that makes the mean squared distance between the rows of X equal to 1."""
    variance = compute_total_variance(X)
    return (2 * variance) ** -0.5 if variance > 1e-12 else 0.0


def _embed_views(views: list[Matrix], view_mask: Array, imputer: ViewImputer | None) -> Embedding:
    return Embedding(stack_columns(views)) if imputer is None else imputer.embed_views(views, view_mask)


def _list_landmarks(is_reference: Array) -> Array | None:
    return None if is_reference.all() else np.flatnonzero(is_reference)
