"""The shared/private network for multi-view data, and its trainer. Importing this package imports torch."""

from benchmlml.kit.network.estimator import NetworkEstimator
from benchmlml.kit.network.inputs import Batch, Layout
from benchmlml.kit.network.layers import Affine, InputLayer, Pullback, apply_with_autograd, draw_weights
from benchmlml.kit.network.model import Network

__all__ = [
    "Affine",
    "Batch",
    "InputLayer",
    "Layout",
    "Network",
    "NetworkEstimator",
    "Pullback",
    "apply_with_autograd",
    "draw_weights",
]
