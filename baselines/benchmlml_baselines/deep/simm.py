"""SIMM: multi-view multi-label learning with view-specific information extraction (Wu et al., IJCAI 2019).

The network is `benchmlml.kit.network.Network` unmodified, and the loss is

    l_ml + α (l_adv + l_sml) + β Σ_v ‖q_v Cᵀ‖² / (h b²)

with α = `shared_weight` and β = `private_weight`. As in the authors' program, the discriminator
minimises this same loss, and the last term pairs each row's q_v with the C of every row of the batch.
"""

from collections.abc import Sequence
from typing import ClassVar, override

import numpy as np

from benchmlml.kit import Array, Matrix, SharedWork, check_boolean, check_number
from benchmlml.kit.network import Layout, Network, NetworkEstimator


class SIMM(NetworkEstimator):
    """SIMM. The parameters that are not listed are those of `benchmlml.kit.network.NetworkEstimator`.

    The authors' settings are ``epochs=10, prior_bias=False``. They stop before the biases have reached the
    frequencies of rare labels, so that on many datasets no label is ever predicted.

    Parameters
    ----------
    threshold : float, default=0
        A label is predicted where its logit exceeds this value. The authors' demo has 0.5.
    prior_bias : bool, default=True
        Whether the output biases start at the log-odds of the label frequencies, or near 0.
    """

    _network_class: ClassVar[type[Network]] = Network

    def __init__(
        self,
        views: Sequence[int] | None = None,
        shared_weight: float = 1.0,
        private_weight: float = 0.01,
        width: int = 64,
        epochs: int = 30,
        batch_size: int = 128,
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
            device,
            random_state,
        )
        self.threshold = threshold
        self.prior_bias = prior_bias

    @override
    def check_params(self) -> None:
        super().check_params()
        check_number("threshold", self.threshold, -np.inf)
        check_boolean("prior_bias", self.prior_bias)

    @override
    def _build(self, layout: Layout, Y: Array, rng: np.random.Generator) -> Network:
        network = self._network_class(layout, Y.shape[1], self.width, rng)
        if self.prior_bias:
            network.initialize_biases(Y)
        return network

    @override
    def _fit(self, X: Matrix, Y: Array, shared: SharedWork) -> None:
        super()._fit(X, Y, shared)
        self.threshold_ = float(self.threshold)
