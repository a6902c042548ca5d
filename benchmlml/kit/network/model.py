"""The shared/private network of SIMM (Wu et al., IJCAI 2019), on which MMFA and MMSFI-C build.

For b rows, h views, l labels and width k, with every map affine:

    private features   q_v = ReLU(A_v x_v)                  h x b x k
    shared features    c_v = E(ReLU(B_v x_v))               h x b x k, with mean C over the views
    logits             O(refine([q_1, …, q_h, pool(c)]))    b x l

    loss = l_ml + shared_weight (l_adv + l_sml) + private_weight l_private

l_ml is the mean binary cross-entropy of the logits, and l_sml that of an auxiliary head on each c_v.
l_adv = exp(−the mean cross-entropy of a discriminator that predicts the view from c_v).
"""

from typing import override

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmlml.kit.arrays import Array
from benchmlml.kit.network.inputs import Batch, Layout
from benchmlml.kit.network.layers import Affine, InputLayer, Pullback


class Network(nn.Module):
    """SIMM's network. A variant overrides `pool`, `refine` or `overlap_gradients`.

    Parameters
    ----------
    layout : Layout
        The h views and their blocks of columns.
    labels : int
        The label count, l.
    width : int
        The width of the private and the shared features, k.
    rng : numpy.random.Generator
        The generator of the initial weights.
    """

    def __init__(self, layout: Layout, labels: int, width: int, rng: np.random.Generator) -> None:
        super().__init__()
        view_count = len(layout.views)
        self.first = InputLayer(layout, 2 * width, rng)  # A_v and B_v side by side
        self.shared = Affine(width, width, rng)  # E
        self.head = Affine((view_count + 1) * width, labels, rng)  # O
        self.training_heads = Affine(width, labels + view_count, rng)  # auxiliary head and discriminator

    def initialize_biases(self, Y: Array) -> None:
        """Set the biases of both label heads to the log-odds of the label frequencies.

        Parameters
        ----------
        Y : ndarray of shape (n, l)
            The training labels.
        """
        counts = Y.sum(axis=0)
        # Adding 0.5 keeps the log-odds of a constant label finite.
        log_odds = torch.from_numpy(np.log((counts + 0.5) / (len(Y) - counts + 0.5)))
        self.head.bias.data.copy_(log_odds)
        self.training_heads.bias.data[: len(counts)].copy_(log_odds)

    def pool(self, shared: Tensor) -> tuple[Tensor, Pullback]:
        """Merge the views' shared features into one vector per row. The default is their mean, C.

        Parameters
        ----------
        shared : Tensor of shape (h, b, k)
            The shared features.

        Returns
        -------
        pooled : Tensor of shape (b, k)
            The merged features.
        pullback : callable
            Maps the gradient of `pooled` to that of `shared`, or to a tensor that broadcasts to it.
        """
        return shared.mean(0), lambda d_pooled: d_pooled / len(shared)

    def refine(self, features: Tensor, batch: Batch) -> tuple[Tensor, Pullback]:
        """Transform the features into the head's input. The default is the identity.

        Parameters
        ----------
        features : Tensor of shape (b, (h + 1) k)
            The private and the pooled features.
        batch : Batch
            The rows.

        Returns
        -------
        refined : Tensor of shape (b, (h + 1) k)
            The head's input. In training it is overwritten before the pullback is called.
        pullback : callable
            Maps the gradient of `refined` to that of `features`.
        """
        return features, lambda d_features: d_features

    def overlap_gradients(self, private: Tensor, common: Tensor) -> tuple[Tensor, Tensor]:
        """Differentiate l_private. The default loss is Σ_v ‖q_v Cᵀ‖² / (h b²).

        Parameters
        ----------
        private : Tensor of shape (h, b, k)
            The private features, q.
        common : Tensor of shape (b, k)
            The mean of the shared features, C.

        Returns
        -------
        tuple of Tensor
            The gradients with respect to `private` and `common`.
        """
        h, b, k = private.shape
        stacked, scale = private.reshape(h * b, k), 2 / (h * b * b)
        d_private = stacked @ (common.T @ common).mul_(scale)
        return d_private.view(h, b, k), common @ (stacked.T @ stacked).mul_(scale)

    def encode_views(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Return the first layer's h x b x 2k activations, the private features and the shared ones."""
        hidden = self.first(batch).relu_()
        private, projected = hidden.chunk(2, dim=2)
        return hidden, private, self.shared(projected.flatten(0, 1)).view_as(private)

    def join_features(self, private: Tensor, shared: Tensor) -> tuple[Tensor, Pullback]:
        """Return [q_1, …, q_h, pool(c)], and the pullback of `pool`."""
        pooled, unpool = self.pool(shared)
        return torch.cat([*private.unbind(), pooled], 1), unpool

    @override
    def forward(self, batch: Batch) -> Tensor:
        """Return the b x l logits."""
        features, _ = self.join_features(*self.encode_views(batch)[1:])
        return self.head(self.refine(features, batch)[0])

    def backward(
        self, batch: Batch, Y: Tensor, shared_weight: float, private_weight: float
    ) -> tuple[Tensor, Tensor]:
        """Set every parameter's ``grad`` to the gradient of the loss.

        Intermediate tensors are reused as buffers, because memory traffic bounds the speed.

        Parameters
        ----------
        batch : Batch
            The rows.
        Y : Tensor of shape (b, l)
            Their labels.
        shared_weight, private_weight : float
            The weights of the terms of the loss.

        Returns
        -------
        d_hidden : Tensor of shape (h, b, 2k)
            The gradient of the first layer's output.
        label_loss : Tensor of shape ()
            The value of l_ml.
        """
        hidden, private, shared = self.encode_views(batch)
        h, b, k = shared.shape
        features, unpool = self.join_features(private, shared)
        refined, unrefine = self.refine(features, batch)

        logits = self.head(refined)
        label_loss = functional.binary_cross_entropy_with_logits(logits, Y)
        d_logits = logits.sigmoid_().sub_(Y).mul_(1 / Y.numel())
        d_features = unrefine(self.head.backward(refined, d_logits, out=refined))
        d_features = d_features.view(b, h + 1, k).transpose(0, 1)
        d_private, d_common = self.overlap_gradients(private, shared.mean(0))
        torch.add(d_features[:h], d_private, alpha=private_weight, out=d_private)
        through_pool = unpool(d_features[h])
        d_shared = self._differentiate_shared_losses(shared, Y, shared_weight).add_(through_pool)
        d_shared.add_(d_common, alpha=private_weight / h)
        d_projected = self.shared.backward(hidden[:, :, k:].flatten(0, 1), d_shared.flatten(0, 1))

        # The signs of ReLU's outputs are its slopes, so `hidden` turns into its own gradient.
        active_private, active_projected = hidden.sign_().chunk(2, dim=2)
        active_private.mul_(d_private)
        active_projected.mul_(d_projected.view(h, b, k))
        self.first.backward(batch, hidden)
        return hidden, label_loss

    def _differentiate_shared_losses(self, shared: Tensor, Y: Tensor, weight: float) -> Tensor:
        """Overwrite the shared features with the gradient of weight (l_adv + l_sml) for them."""
        (h, b, k), label_count = shared.shape, Y.shape[1]
        stacked = shared.view(h * b, k)
        outputs = self.training_heads(stacked)
        logits, view_logits = outputs.view(h, b, -1).split_with_sizes([label_count, h], 2)
        # predicted view x true view x row, because softmax is slow along a short last axis.
        view_logits = view_logits.permute(2, 0, 1)
        log_probabilities = view_logits.log_softmax(0)
        true_view_terms = log_probabilities.diagonal()
        l_adv = true_view_terms.mean().exp_()
        log_probabilities.exp_()
        true_view_terms.sub_(1)

        outputs.sigmoid_()
        logits.sub_(Y).mul_(weight / logits.numel())
        torch.mul(log_probabilities, l_adv.mul_(-weight / (h * b)), out=view_logits)
        return self.training_heads.backward(stacked, outputs, out=stacked).view(h, b, k)
