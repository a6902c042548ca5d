"""The base class of the algorithms that train a shared/private network."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, override

import numpy as np
import torch
from sklearn.base import clone
from torch import Tensor

from benchmlml.kit.arrays import Array, Matrix
from benchmlml.kit.devices import resolve_device
from benchmlml.kit.estimator import Estimator
from benchmlml.kit.network.compiled import compile_loops
from benchmlml.kit.network.inputs import Batch, Layout, build_training_batch
from benchmlml.kit.network.model import Network
from benchmlml.kit.network.training import TrainingConfig, train_network
from benchmlml.kit.sharing import SharedWork
from benchmlml.kit.torch_runtime import export_weights, freeze_module, import_weights, seed_generators
from benchmlml.kit.validation import check_number

_PREDICTION_ROW_COUNT = 512


class NetworkEstimator(Estimator):
    """Z-scores X, trains a `Network` and scores rows by its logits.

    A subclass defines ``_build``, and an ``__init__`` with its defaults. Training is in float32 on `device`;
    prediction is in float64 on the CPU. On CUDA the step is captured in a graph, so the methods of the
    network must not read a tensor's values in Python.

    Parameters
    ----------
    views : sequence of int or None
        The column count of each view. None means one view.
    shared_weight : float
        The weight of l_adv + l_sml.
    private_weight : float
        The weight of l_private.
    width : int
        The width of the private and the shared features.
    epochs : int
        The number of passes over the training rows.
    batch_size : int
        The number of rows per step.
    learning_rate : float
        Adam's step size.
    device : str
        The torch device to train on.
    random_state : int or None
        Seeds the initial weights, the batches and the dropout.

    Attributes
    ----------
    network_ : Network
        The trained network.
    layout_ : Layout
        The blocks of columns, with their training statistics.
    history_ : dict of str to list of float
        ``loss`` holds each epoch's mean cross-entropy of the output, l_ml.
    """

    score_type = "logit"
    _weight_decay: ClassVar[float] = 1e-5

    def __init__(
        self,
        views: Sequence[int] | None,
        shared_weight: float,
        private_weight: float,
        width: int,
        epochs: int,
        batch_size: int,
        learning_rate: float,
        device: str,
        random_state: int | None,
    ) -> None:
        self.views = views
        self.shared_weight = shared_weight
        self.private_weight = private_weight
        self.width = width
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.device = device
        self.random_state = random_state

    @abstractmethod
    def _build(self, layout: Layout, Y: Array, rng: np.random.Generator) -> Network:
        """Return the untrained network."""

    @override
    def check_params(self) -> None:
        for name in ("shared_weight", "private_weight"):
            check_number(name, getattr(self, name))
        for name in ("width", "epochs", "batch_size"):
            check_number(name, getattr(self, name), 1, integer=True)
        check_number("learning_rate", self.learning_rate, exclusive=True)
        if self.random_state is not None:
            check_number("random_state", self.random_state, integer=True)
        resolve_device(self.device)

    @override
    def warm_up(self) -> None:
        compile_loops()
        if resolve_device(self.device) != "cpu":
            # A device loads each kernel at its first use, which takes longer than a fit.
            X = np.eye(8)
            clone(self).set_params(views=(4, 4), epochs=1, batch_size=2).fit(X, X)

    @override
    @torch.inference_mode(False)
    def _fit(self, X: Matrix, Y: Array, shared: SharedWork) -> None:
        device = torch.device(resolve_device(self.device))
        key = ("network rows", None if self.views is None else tuple(self.views), device)
        self.layout_, rows = shared.get(key, lambda: build_training_batch(X, self.views, device))
        rng = np.random.default_rng(self.random_state)
        network = self._build(self.layout_, Y, rng).to(device)
        config = TrainingConfig(
            self.epochs,
            self.batch_size,
            self.learning_rate,
            self._weight_decay,
            self.shared_weight,
            self.private_weight,
        )
        labels = torch.from_numpy(Y.astype(np.float32)).to(device)
        with seed_generators(int(rng.spawn(1)[0].integers(2**63)), device):
            self.history_ = {"loss": train_network(network, rows, labels, config, rng)}
        self.network_ = freeze_module(network)

    @override
    def _scores(self, X: Matrix) -> Array:
        return self._apply_in_chunks(self.network_, X)

    def _apply_in_chunks(self, function: Callable[[Batch], Tensor], X: Matrix) -> Array:
        """Apply `function` to the rows of a validated X, in chunks, and stack its results."""
        starts = range(0, X.shape[0], _PREDICTION_ROW_COUNT)
        batches = (self.layout_.read_rows(X[start : start + _PREDICTION_ROW_COUNT]) for start in starts)
        with torch.no_grad():
            return np.concatenate([function(batch).numpy() for batch in batches])

    @override
    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "network_" in state:
            state["network_"] = export_weights(self.network_)
        return state

    @override
    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "network_" in state:
            Y = np.zeros((1, len(self.classes_)))
            self.network_ = freeze_module(self._build(self.layout_, Y, np.random.default_rng(0)))
            import_weights(self.network_, state["network_"])
