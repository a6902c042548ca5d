"""The training loop: epochs, selection of the best one, early stopping and CUDA graph capture."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from benchmlml.kit.deep.batches import Batch
from benchmlml.kit.deep.selection import compute_ranking_scores
from benchmlml.kit.estimator import DivergenceError
from benchmlml.kit.masks import compute_masked_cross_entropy
from benchmlml.kit.torch_runtime import CudaGraphStep

PREDICTION_ROW_COUNT = 512


@dataclass(frozen=True)
class TrainerConfig:
    """The settings of the loop, which `TorchEstimator` documents."""

    epochs: int
    batch_size: int
    n_iter_no_change: int | None
    reshuffles: bool
    max_gradient_norm: float | None
    selection_weights: tuple[float, float, float]
    training_submodules: Sequence[str]
    supports_cuda_graph: bool


class Trainer:
    """Trains `module` in place on the rows of `training`. Random draws use torch's global generators."""

    def __init__(
        self,
        module: nn.Module,
        compute_loss: Callable[[nn.Module, Batch], Tensor],
        optimizer: torch.optim.Optimizer,
        training: Batch,
        config: TrainerConfig,
    ) -> None:
        self.module, self.optimizer, self.training, self.config = module, optimizer, training, config
        self._compute_loss = compute_loss
        self._loss_sum = training.Y.new_zeros(())
        self._batches: list[Tensor] = []
        self._uses_cuda_graph = config.supports_cuda_graph and training.Y.is_cuda
        for group in optimizer.param_groups:
            if self._uses_cuda_graph and "capturable" in group:
                group["capturable"] = True

    def train_module(self, validation: Batch | None) -> tuple[dict[str, list[float]], int]:
        """Train, and restore the best epoch (the later one on a tie). Return the history and that epoch."""
        history: dict[str, list[float]] = defaultdict(list)
        # `_run_step` is a bound method: storing its graph on `self` would delay the release of GPU memory.
        step = CudaGraphStep(self._run_step, self.training.Y.device) if self._uses_cuda_graph else None
        state = [
            tensor
            for name, tensor in self.module.state_dict().items()
            if name.partition(".")[0] not in self.config.training_submodules
        ]
        best_state = [] if validation is None else [torch.empty_like(tensor) for tensor in state]
        best_score, best_epoch, improved_epoch = -math.inf, self.config.epochs, 0
        for epoch in range(1, self.config.epochs + 1):
            history["loss"].append(_require_finite(self.run_epoch(step), epoch))
            if validation is None:
                continue
            score, average_precision = self._score_rows(validation)
            history["validation_score"].append(_require_finite(score, epoch))
            history["validation_average_precision"].append(average_precision)
            if score > best_score:
                improved_epoch = epoch
            if score >= best_score:
                best_score, best_epoch = score, epoch
                _copy_tensors(state, best_state)
            if epoch - improved_epoch == self.config.n_iter_no_change:
                break
        if best_state:
            _copy_tensors(best_state, state)
        _require_finite(sum(tensor.sum() for tensor in state), best_epoch)
        return dict(history), best_epoch

    def run_epoch(self, step: Callable[[Tensor], None] | None = None) -> float:
        """Take one step per batch, through `step` if it is given, and return the mean of the losses."""
        if self.config.reshuffles or not self._batches:
            order = torch.randperm(len(self.training.Y)).to(self.training.Y.device)
            self._batches = split_batches(order, self.config.batch_size)
        self.module.train()
        self._loss_sum.zero_()
        for indices in self._batches:
            (step or self._run_step)(indices)
        self.training.epoch.add_(1)
        return self._loss_sum.item() / len(self._batches)

    def _run_step(self, indices: Tensor) -> None:
        self.optimizer.zero_grad()
        loss = self._compute_loss(self.module, self.training.take_rows(indices))
        loss.backward()  # type: ignore[no-untyped-call]
        if self.config.max_gradient_norm is not None:
            nn.utils.clip_grad_norm_(self.module.parameters(), self.config.max_gradient_norm)
        self.optimizer.step()
        self._loss_sum.add_(loss.detach())

    @torch.no_grad()
    def _score_rows(self, validation: Batch) -> tuple[float, float]:
        """Return the selection score and the average precision. The score is NaN if a logit is not finite."""
        self.module.eval()
        chunks = map(validation.take_rows, validation.indices.split(PREDICTION_ROW_COUNT))  # type: ignore[no-untyped-call]
        logits = torch.cat([self.module(chunk.views, chunk.view_mask) for chunk in chunks])
        if logits.shape != validation.Y.shape:
            raise ValueError(
                f"The module returned logits of shape {tuple(logits.shape)}; "
                f"expected {tuple(validation.Y.shape)}."
            )
        if not logits.isfinite().all():
            return math.nan, math.nan
        measures = compute_ranking_scores(logits, validation.Y, validation.label_mask)
        if logits.shape[1] == 1:  # Every ranking of one label is the same.
            loss = compute_masked_cross_entropy(logits.sigmoid(), validation.Y, validation.label_mask)
            return -loss.item(), measures.average_precision
        weights = self.config.selection_weights
        return math.sumprod(weights, measures) / sum(weights), measures.average_precision


def split_batches(order: Tensor, batch_size: int) -> list[Tensor]:
    """Split row indices into batches. A very short last batch joins the previous one.

    Batch-norm statistics are undefined for one row, and too noisy to train on for a few.
    """
    min_size = max(2, batch_size // 4)
    return list(order.tensor_split(list(range(batch_size, len(order) - min_size + 1, batch_size))))


def _copy_tensors(sources: Sequence[Tensor], targets: Sequence[Tensor]) -> None:
    for source, target in zip(sources, targets, strict=True):
        target.copy_(source)


def _require_finite(value: float | Tensor, epoch: int) -> float:
    if not math.isfinite(value):
        raise DivergenceError(f"Training diverged by epoch {epoch}. Decrease learning_rate.")
    return float(value)
