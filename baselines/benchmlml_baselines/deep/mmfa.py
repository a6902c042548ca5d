"""MMFA: multi-view multi-label learning with view feature attention allocation (Cheng et al., 2022).

SIMM, with one attention block between its features Z = [q_1, …, q_h, C] (b x m) and its head. With
w = ⌊k/h⌋, queries Q_v = Φ_v(x_v) and keys Φ_K(C) of width hw, and values Φ_V(Z) of width m:

    H_v    = softmax(Q_v keysᵀ / √w) values
    logits = O(Z + LayerNorm(Z + Φ_O([H_1, …, H_h])))

In training a row attends to the rows of its batch. A new row attends to the training rows, where the
authors' program has it attend to the other test rows. As in that program, the Φ_v are never trained
and the constant under LayerNorm's root is m.
"""

from collections.abc import Sequence
from typing import Any, override

import numpy as np
import torch
from torch import Tensor, nn

from benchmlml.kit import Array, Matrix, SharedWork
from benchmlml.kit.network import Affine, Batch, InputLayer, Layout, Network, Pullback, apply_with_autograd
from benchmlml_baselines.deep.simm import SIMM


class RowAttention(nn.Module):
    """The trained part of the block: Φ_K, Φ_V, Φ_O and LayerNorm."""

    def __init__(self, view_count: int, width: int, rng: np.random.Generator) -> None:
        super().__init__()
        m = (view_count + 1) * width
        self.width, self.w = width, max(width // view_count, 1)
        self.keys = Affine(width, view_count * self.w, rng)
        self.values = Affine(m, m, rng)
        self.output = Affine(view_count * m, m, rng)
        self.norm = nn.LayerNorm(m, eps=m, dtype=torch.float32)

    def compute_memory(self, Z: Tensor) -> tuple[Tensor, Tensor]:
        """Return the keys, divided by √w, and the values of these rows."""
        return self.keys(Z[:, -self.width :]) * self.w**-0.5, self.values(Z)

    @override
    def forward(self, Z: Tensor, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        attended = torch.cat([(query @ keys.T).softmax(1) @ values for query in queries], 1)
        return Z + self.norm(Z + self.output(attended))


class MMFANetwork(Network):
    """`memory` holds the keys and values of the training rows, after training."""

    memory: tuple[Tensor, Tensor]

    def __init__(self, layout: Layout, labels: int, width: int, rng: np.random.Generator) -> None:
        super().__init__(layout, labels, width, rng)
        self.block = RowAttention(len(layout.views), width, rng)
        self.queries = InputLayer(layout, len(layout.views) * self.block.w, rng).requires_grad_(False)

    @override
    def refine(self, features: Tensor, batch: Batch) -> tuple[Tensor, Pullback]:
        def apply_attention(Z: Tensor) -> Tensor:
            keys, values = self.block.compute_memory(Z) if self.training else self.memory
            return self.block(Z, self.queries(batch), keys, values)

        if self.training:
            return apply_with_autograd(apply_attention, features, self.block.parameters())
        return super().refine(apply_attention(features), batch)


class MMFA(SIMM):
    """MMFA. The parameters are those of `benchmlml_baselines.deep.simm.SIMM`.

    The authors' settings are ``epochs=3, learning_rate=0.01, prior_bias=False``. With thousands of features
    that learning rate makes the first steps overshoot, and three epochs do not recover from them.
    """

    network_: MMFANetwork
    _network_class = MMFANetwork
    _weight_decay = 1e-4

    def __init__(
        self,
        views: Sequence[int] | None = None,
        shared_weight: float = 0.1,
        private_weight: float = 1e-3,
        width: int = 64,
        epochs: int = 10,
        batch_size: int = 64,
        learning_rate: float = 1e-3,
        threshold: float = 0.0,
        device: str = "cpu",
        random_state: int | None = 0,
        prior_bias: bool = True,
    ) -> None:
        super().__init__(
            views,
            shared_weight,
            private_weight,
            width,
            epochs,
            batch_size,
            learning_rate,
            threshold,
            device,
            random_state,
            prior_bias,
        )

    @override
    def _fit(self, X: Matrix, Y: Array, shared: SharedWork) -> None:
        super()._fit(X, Y, shared)
        network = self.network_
        Z = self._apply_in_chunks(lambda batch: network.join_features(*network.encode_views(batch)[1:])[0], X)
        network.memory = network.block.compute_memory(torch.from_numpy(Z))
        self.memory_ = [part.numpy() for part in network.memory]

    @override
    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "memory_" in state:
            keys, values = self.memory_
            self.network_.memory = torch.tensor(keys), torch.tensor(values)
