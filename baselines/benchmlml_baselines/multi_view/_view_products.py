"""VLSF's products with the views, through their Gram matrix or through their rows, whichever is cheaper.

Either class represents an n x l matrix of scores, X_v W_v or Y, by an *image* that is linear in it.
Images are stacked: one for each of the h views, then that of Y. W stacks the views' W_v.
"""

from abc import ABC, abstractmethod
from typing import override

import numpy as np

from benchmlml.kit import Array, dense
from benchmlml.kit.arrays import get_view_slices
from benchmlml.kit.gram import Gram
from benchmlml_baselines.multi_view._hybrid_matrix import HybridMatrix


class ViewProducts(ABC):
    """The views X_v (n x d_v), the labels Y (n x l) and the ridge start W_v = (X_vᵀX_v + I)⁻¹X_vᵀY."""

    target: Array
    """The image of Y."""

    def __init__(self, views: list[HybridMatrix], Y: Array) -> None:
        self.views, self.Y = views, Y
        widths = [view.X.shape[1] for view in views]
        self.columns = get_view_slices(widths, sum(widths))
        self.zero_error = float(Y.sum())
        self.start = np.ascontiguousarray(self._compute_start())

    @abstractmethod
    def _compute_start(self) -> Array:
        """Set `target` and return the ridge start."""

    @abstractmethod
    def compute_image(self, v: int, W_v: Array) -> Array:
        """Return the image of X_v W_v."""

    @abstractmethod
    def apply_adjoint(self, v: int, weights: Array, images: Array) -> Array:
        """Return X_vᵀF, where F is the weighted sum of the scores behind the images."""

    @abstractmethod
    def compute_inner_products(self, W: Array, weight_images: Array, images: Array) -> Array:
        """Return ⟨X_v W_v, F⟩, with a row for each view and a column for each F behind the images.

        `weight_images` holds the images of W.
        """


class RowProducts(ViewProducts):
    """The image of F is F."""

    @override
    def _compute_start(self) -> Array:
        self.target = self.Y
        return np.vstack([Gram(view.X).ridge(self.Y, 1) for view in self.views])

    @override
    def compute_image(self, v: int, W_v: Array) -> Array:
        return self.views[v] @ W_v

    @override
    def apply_adjoint(self, v: int, weights: Array, images: Array) -> Array:
        return self.views[v].multiply_transposed(np.tensordot(weights, images, 1))

    @override
    def compute_inner_products(self, W: Array, weight_images: Array, images: Array) -> Array:
        return weight_images[:-1].reshape(len(weight_images) - 1, -1) @ images.reshape(len(images), -1).T


class GramProducts(ViewProducts):
    """The image of F is XᵀF, for all views side by side in X. An iteration's cost does not depend on n."""

    @override
    def _compute_start(self) -> Array:
        grams = [Gram(view.X) for view in self.views]
        blocks = {(v, v): gram.matrix for v, gram in enumerate(grams)}
        for v, view in enumerate(self.views):
            for u in range(v):
                blocks[u, v] = dense(self.views[u].X.T @ view.X)
                blocks[v, u] = blocks[u, v].T
        self._gram_columns = [np.vstack([blocks[u, v] for u in range(len(grams))]) for v in range(len(grams))]
        B = [view.multiply_transposed(self.Y) for view in self.views]
        self.target = np.vstack(B)
        return np.vstack([gram.ridge(self.Y, 1, B_v) for gram, B_v in zip(grams, B, strict=True)])

    @override
    def compute_image(self, v: int, W_v: Array) -> Array:
        return self._gram_columns[v] @ W_v

    @override
    def apply_adjoint(self, v: int, weights: Array, images: Array) -> Array:
        blocks = images[:, self.columns[v]]
        return (weights @ blocks.reshape(len(blocks), -1)).reshape(blocks.shape[1:])

    @override
    def compute_inner_products(self, W: Array, weight_images: Array, images: Array) -> Array:
        return np.array([images[:, rows].reshape(len(images), -1) @ W[rows].ravel() for rows in self.columns])


def make_view_products(views: list[HybridMatrix], Y: Array) -> ViewProducts:
    """Return the cheaper form."""
    gram_is_cheaper = sum(view.X.shape[1] for view in views) ** 2 <= sum(view.cost for view in views)
    return (GramProducts if gram_is_cheaper else RowProducts)(views, Y)
