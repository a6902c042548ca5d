"""Sets up a deep method and its direct transcription on the same rows and weights."""

import numpy as np
import torch

import benchmlml
from benchmlml.kit import LabelledRows
from benchmlml.kit.deep.batches import ViewScaler
from benchmlml.kit.torch_runtime import flush_denormals
from tests.baselines.deep.reference import ReferenceTrainer
from tests.helpers.data import load_real_dataset


def build_trainers(name, dataset, row_count, device="cpu"):
    """Return the method's trainer and the transcription's, on rows with half the views and labels hidden."""
    data, rng = load_real_dataset(dataset), np.random.default_rng(0)
    indices = np.sort(rng.permutation(len(data.Y))[:row_count])
    view_mask = rng.random((row_count, len(data.views))) < 0.5
    view_mask[np.arange(row_count), rng.integers(len(data.views), size=row_count)] |= ~view_mask.any(axis=1)
    label_mask = rng.random((row_count, data.Y.shape[1])) < 0.5
    rows = LabelledRows(data.X[indices], data.Y[indices] * label_mask, view_mask, label_mask)
    batch = ViewScaler.from_rows(rows.X, data.views, view_mask).build_batch(rows, torch.device(device))
    model = benchmlml.make_algorithm(name, views=data.views, device=device)
    torch.manual_seed(0)
    trainer = model._build_trainer(batch)
    return trainer, ReferenceTrainer(name, model, trainer.module, batch)


def record_epoch(run_epoch, losses):
    """Run an epoch from a seed that depends only on its number, and append its loss to `losses`."""
    torch.manual_seed(len(losses))
    with flush_denormals():
        losses.append(run_epoch())
