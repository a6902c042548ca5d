"""MMSFI-C and its ablation MMSF (Li and Cheng, Neural Processing Letters 56, 2024).

Both are the network of `benchmlml.kit.network`, with private features q_v, shared features c_v and
their mean C. The logits are O([q_1, …, q_h, S]), where MMSF takes S = C and MMSFI-C gets S from
attention between the c_v of the row. The loss (Eq. 16) is

    l_ml + λ (l_adv + l_sml) + γ l_private,    l_private = the mean over views and rows of ⟨q_v, C⟩²

with λ = `shared_weight` and γ = `private_weight`.
"""

from collections.abc import Sequence
from typing import Any, override

import numpy as np
import torch
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from benchmlml.kit import Array
from benchmlml.kit.network import Batch, Layout, Network, NetworkEstimator, Pullback
from benchmlml_mmsfi.attention import ViewAttention


class MMSFNetwork(Network):
    """Both heads start at the log-odds of the labels' frequencies in Y."""

    def __init__(self, layout: Layout, Y: Array, width: int, rng: np.random.Generator) -> None:
        super().__init__(layout, Y.shape[1], width, rng)
        self.initialize_biases(Y)

    @override
    def overlap_gradients(self, private: Tensor, common: Tensor) -> tuple[Tensor, Tensor]:
        h, b, _ = private.shape
        work_buffer = private * common
        d_products = work_buffer.sum(2, keepdim=True).mul_(2 / (h * b))
        d_common = torch.mul(d_products, private, out=work_buffer).sum(0)
        return torch.mul(d_products, common, out=work_buffer), d_common


class MMSFICNetwork(MMSFNetwork):
    """MMSF's network, with attention in place of the mean."""

    def __init__(self, layout: Layout, Y: Array, width: int, rng: np.random.Generator) -> None:
        super().__init__(layout, Y, width, rng)
        self.attention = ViewAttention(len(layout.views), width, rng)

    @override
    def pool(self, shared: Tensor) -> tuple[Tensor, Pullback]:
        return self.attention(shared)


class MMSF(NetworkEstimator):
    """Shared and private features of several views, without attention.

    The parameters are those of `benchmlml.kit.network.NetworkEstimator`.
    """

    def __init__(
        self,
        views: Sequence[int] | None = None,
        shared_weight: float = 0.1,
        private_weight: float = 1e-4,
        width: int = 128,
        epochs: int = 15,
        batch_size: int = 128,
        learning_rate: float = 1e-3,
        device: str = "cpu",
        random_state: int | None = 0,
    ) -> None:
        super().__init__(
            views,
            shared_weight,
            private_weight,
            width,
            epochs,
            batch_size,
            learning_rate,
            device,
            random_state,
        )

    @override
    def _build(self, layout: Layout, Y: Array, rng: np.random.Generator) -> Network:
        return MMSFNetwork(layout, Y, self.width, rng)


class MMSFIC(MMSF):
    """Shared and private features of several views, with graph attention between the views of a row.

    The parameters are those of `benchmlml.kit.network.NetworkEstimator`.
    """

    network_: MMSFICNetwork

    @override
    def _build(self, layout: Layout, Y: Array, rng: np.random.Generator) -> Network:
        return MMSFICNetwork(layout, Y, self.width, rng)

    def attention(self, X: Any) -> Array:
        """Compute how much each view attends to each view, averaged over the heads.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n, d)
            The features.

        Returns
        -------
        ndarray of shape (n, h, h)
            Entry (r, i, j) is the weight of view j for view i of row r.

        Raises
        ------
        ValueError
            If the estimator is not fitted, or the columns differ from those of the fit.
        """
        check_is_fitted(self)

        def compute_attention(batch: Batch) -> Tensor:
            _, _, shared = self.network_.encode_views(batch)
            return self.network_.attention.compute_weights(shared)[0].mean(0).permute(2, 0, 1)

        return self._apply_in_chunks(compute_attention, self._validate_features(X))
