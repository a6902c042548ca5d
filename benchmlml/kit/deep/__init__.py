"""Deep methods on torch autograd, for complete or incomplete data. Importing this package imports torch."""

from benchmlml.kit.deep.batches import Batch
from benchmlml.kit.deep.estimator import TorchEstimator
from benchmlml.kit.deep.layers import MLP, Linear, select_rows

__all__ = ["MLP", "Batch", "Linear", "TorchEstimator", "select_rows"]
