"""A whole fit in ordinary eager PyTorch: the baseline of the benchmarks on the CPU and on CUDA."""

import numpy as np
import torch

from benchmlml.kit import dense
from tests.kit.network.reference import ReferenceMMFA, ReferenceMMSFIC, ReferenceSIMM, train_reference

REFERENCES = {"mmsfi-c": ReferenceMMSFIC, "simm": ReferenceSIMM, "mmfa": ReferenceMMFA}


def fit_reference(name, estimator, X, Y):
    """Fit with the settings and on the device of `estimator`, and return a function that scores new rows."""

    def to_tensor(values):
        return torch.from_numpy(dense(values.astype(np.float32))).to(estimator.device)

    torch.manual_seed(0)
    X, Y = to_tensor(X), to_tensor(Y)
    mean = X.mean(0)
    deviation = X.sub_(mean).square().mean(0).sqrt()
    deviation[deviation == 0] = 1
    X /= deviation
    reference = REFERENCES[name](estimator.views, Y.shape[1], estimator.width).to(X.device)
    for head in (reference.head, reference.auxiliary_head):
        head.bias.data = torch.logit((Y.sum(0) + 0.5) / (len(Y) + 1))
    orders = [torch.randperm(len(Y)).to(X.device) for _ in range(estimator.epochs)]
    # The estimator also flushes denormal numbers.
    torch.set_flush_denormal(True)
    train_reference(
        reference, X, Y, [rows for order in orders for rows in order.split(estimator.batch_size)], estimator
    )
    torch.set_flush_denormal(False)
    reference.attended_rows = X
    return lambda new_rows: reference((to_tensor(new_rows) - mean) / deviation).detach().cpu().numpy()
