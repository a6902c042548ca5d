"""The base class of the algorithms that are trained by autograd."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, override

import numpy as np
import torch
from torch import Tensor, nn

from benchmlml.kit.arrays import Array, Matrix
from benchmlml.kit.deep.batches import Batch, ViewScaler
from benchmlml.kit.deep.trainer import PREDICTION_ROW_COUNT, Trainer, TrainerConfig
from benchmlml.kit.devices import resolve_device
from benchmlml.kit.estimator import Estimator
from benchmlml.kit.memory import require_memory
from benchmlml.kit.sharing import SharedWork
from benchmlml.kit.torch_runtime import (
    export_weights,
    flush_denormals,
    freeze_module,
    import_weights,
    seed_generators,
)
from benchmlml.kit.validation import LabelledRows, check_number

_MIN_HELD_OUT_ROW_COUNT = 5


@dataclass(kw_only=True, repr=False, eq=False)
class TorchEstimator(Estimator):
    """Z-scores the views, trains a torch module, and keeps the epoch that is best on validation rows.

    A subclass defines `build_module` and `compute_loss`. To add parameters or change their defaults, it
    declares them as fields under ``@dataclass(kw_only=True, repr=False, eq=False)``. Training is in float32
    on `device`; prediction is in float64 on the CPU.

    Parameters
    ----------
    views : sequence of int, optional
        The column count of each view. The default is one view.
    epochs : int, default=100
        The maximum number of passes over the training rows.
    batch_size : int, default=128
        The number of rows per step, at least 2. A last batch of under a quarter of it joins the previous one.
    learning_rate : float, default=0.001
        The optimiser's step size.
    n_iter_no_change : int or None, default=50
        Stop after this many epochs without a higher validation score. None disables early stopping.
    validation_fraction : float, default=0.15
        The fraction of the training rows to hold out if ``fit`` receives no `validation`. If that is fewer
        than 5 rows, all rows train and the last epoch is kept.
    device : str, default="cpu"
        The torch device to train on.
    random_state : int or None, default=0
        Seeds the held-out rows and torch's generators, whose states are restored after the fit.

    Attributes
    ----------
    reshuffles : bool
        Class attribute: whether the rows are shuffled before every epoch, or only before the first.
    max_gradient_norm : float or None
        Class attribute: the norm to which the whole gradient is clipped.
    selection_weights : tuple of float
        Class attribute: the weights of average precision, 1 − ranking loss and top-k AUC in the validation
        score. With a single label the score is the negative cross-entropy.
    training_submodules : tuple of str
        Class attribute: the submodules and buffers that only the loss uses. They are deleted after training.
    supports_cuda_graph : bool
        Class attribute: whether a step may be captured in a CUDA graph. `compute_loss` then must not read a
        tensor's values in Python, and its shapes may depend only on the batch size.
    module_ : torch.nn.Module
        The trained module.
    history_ : dict of str to list of float
        Per epoch: ``loss`` and, with validation rows, ``validation_score`` and
        ``validation_average_precision``.
    best_epoch_ : int
        The epoch whose weights were kept, counted from 1.
    """

    views: Sequence[int] | None = None
    epochs: int = 100
    batch_size: int = 128
    learning_rate: float = 1e-3
    n_iter_no_change: int | None = 50
    validation_fraction: float = 0.15
    device: str = "cpu"
    random_state: int | None = 0

    score_type = "logit"
    reshuffles: ClassVar[bool] = True
    max_gradient_norm: ClassVar[float | None] = None
    selection_weights: ClassVar[tuple[float, float, float]] = (1, 1, 1)
    training_submodules: ClassVar[tuple[str, ...]] = ()
    supports_cuda_graph: ClassVar[bool] = False

    @abstractmethod
    def build_module(self, view_sizes: list[int], label_count: int) -> nn.Module:
        """Create the untrained module. It is also called to restore a saved estimator.

        Parameters
        ----------
        view_sizes : list of int
            The column count of each view.
        label_count : int
            The number of labels, l.

        Returns
        -------
        torch.nn.Module
            A module whose ``forward(views, view_mask)`` takes those fields of a `Batch` and returns b x l
            logits. In evaluation mode a row's logits must not depend on the other rows.
        """

    @abstractmethod
    def compute_loss(self, module: Any, batch: Batch) -> Tensor:
        """Compute the training loss of one batch.

        Parameters
        ----------
        module : torch.nn.Module
            The result of `build_module`, in training mode.
        batch : Batch
            The rows.

        Returns
        -------
        Tensor of shape ()
            The loss.
        """

    def build_optimizer(self, parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
        """Create the optimiser. The default is Adam.

        Parameters
        ----------
        parameters : iterable of torch.nn.Parameter
            The module's parameters.

        Returns
        -------
        torch.optim.Optimizer
            The optimiser.
        """
        return torch.optim.Adam(parameters, self.learning_rate, fused=True)

    def prepare_training(self, module: Any, training: Batch) -> None:
        """Compute what the loss needs from all the training rows. The default does nothing.

        Parameters
        ----------
        module : torch.nn.Module
            The untrained module, on the training device.
        training : Batch
            All the training rows, without the validation rows.
        """

    @override
    def check_params(self) -> None:
        check_number("epochs", self.epochs, 1, integer=True)
        check_number("batch_size", self.batch_size, 2, integer=True)
        check_number("learning_rate", self.learning_rate, exclusive=True)
        check_number("validation_fraction", self.validation_fraction, 0, 0.9)
        if self.n_iter_no_change is not None:
            check_number("n_iter_no_change", self.n_iter_no_change, 1, integer=True)
        if self.random_state is not None:
            check_number("random_state", self.random_state, integer=True)
        resolve_device(self.device)

    @override
    def warm_up(self) -> None:
        # The first optimiser imports torch's compiler, and the first product initialises the device.
        weight = nn.Parameter(torch.ones(2, 2, device=resolve_device(self.device)))
        optimizer = self.build_optimizer([weight])
        weight.grad = weight.detach() @ weight.detach()
        optimizer.step()

    @override
    @torch.inference_mode(False)
    def _fit(
        self,
        X: Matrix,
        Y: Array,
        shared: SharedWork,
        view_mask: Array | None = None,
        label_mask: Array | None = None,
        validation: LabelledRows | None = None,
    ) -> None:
        if len(Y) < 2:
            raise ValueError(f"{type(self).__name__} requires at least 2 training rows, but n_samples=1.")
        require_memory(4 * X.shape[0] * X.shape[1], "the dense z-scores of X")
        device, rng = torch.device(resolve_device(self.device)), np.random.default_rng(self.random_state)
        rows = LabelledRows(X, Y, view_mask, label_mask)
        held_out_count = round(self.validation_fraction * len(Y))
        if validation is None and _MIN_HELD_OUT_ROW_COUNT <= held_out_count < len(Y) - 1:
            is_held_out = rng.permutation(len(Y)) < held_out_count
            rows, validation = _take_rows(rows, ~is_held_out), _take_rows(rows, is_held_out)
        self.scaler_ = ViewScaler.from_rows(rows.X, self.views, rows.view_mask)
        with seed_generators(int(rng.integers(2**63)), device), flush_denormals():
            trainer = self._build_trainer(self.scaler_.build_batch(rows, device))
            held_out = None if validation is None else self.scaler_.build_batch(validation, device)
            self.history_, self.best_epoch_ = trainer.train_module(held_out)
        module = trainer.module
        del trainer  # Releases the optimiser's state before the weights double in size.
        self.module_ = self._freeze_for_prediction(module)

    def _build_trainer(self, training: Batch) -> Trainer:
        module = self.build_module([view.shape[1] for view in training.views], training.Y.shape[1])
        if training.Y.is_cpu:
            size = sum(parameter.nbytes for parameter in module.parameters())
            require_memory(3 * size, "the gradients, the optimiser's state and the best epoch's weights")
        self.prepare_training(module.to(training.Y), training)
        config = TrainerConfig(
            self.epochs,
            self.batch_size,
            self.n_iter_no_change,
            self.reshuffles,
            self.max_gradient_norm,
            self.selection_weights,
            self.training_submodules,
            self.supports_cuda_graph,
        )
        return Trainer(module, self.compute_loss, self.build_optimizer(module.parameters()), training, config)

    def _freeze_for_prediction(self, module: nn.Module) -> nn.Module:
        for name in self.training_submodules:
            delattr(module, name)
        return freeze_module(module)

    @override
    @torch.no_grad()
    def _scores(self, X: Matrix, view_mask: Array | None = None) -> Array:
        chunks = []
        for start in range(0, X.shape[0], PREDICTION_ROW_COUNT):
            rows = slice(start, start + PREDICTION_ROW_COUNT)
            chunk_mask = None if view_mask is None else view_mask[rows]
            chunks.append(self.module_(*self.scaler_.scale_views(X[rows], chunk_mask, torch.float64)))
        return torch.cat(chunks).numpy()

    @override
    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "module_" in state:
            state["module_"] = export_weights(self.module_)
        return state

    @override
    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "module_" in state:
            with seed_generators(0, torch.device("cpu")):
                module = self.build_module(self.scaler_.view_sizes, len(self.classes_))
            self.module_ = self._freeze_for_prediction(module)
            import_weights(self.module_, state["module_"])


def _take_rows(rows: LabelledRows, selection: Array) -> LabelledRows:
    view_mask, label_mask = (
        mask if mask is None else mask[selection] for mask in (rows.view_mask, rows.label_mask)
    )
    return LabelledRows(rows.X[selection], rows.Y[selection], view_mask, label_mask)
