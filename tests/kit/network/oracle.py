"""Compares a fitted estimator with its reference implementation."""

import copy

import numpy as np
import torch

import benchmlml
from benchmlml.kit.network.adam import Adam
from tests.helpers.data import load_real_dataset, make_reference_split
from tests.kit.network.reference import compute_z_scores

VIEWS = (7, 900, 300)
AUTHORS_PARAMETERS = {
    "simm": {"epochs": 10, "prior_bias": False},
    "mmfa": {"epochs": 3, "learning_rate": 0.01, "prior_bias": False},
}


def make_mixed_data(row_count=50, label_count=4):
    """A dense view; one with dense columns, two sparse blocks and empty columns; a mostly sparse one."""
    rng = np.random.default_rng(0)
    densities = np.concatenate(
        [np.ones(7), rng.choice([0, 0.08, 0.6], 900, p=[0.05, 0.85, 0.1]), np.full(300, 0.08)]
    )
    X = rng.normal(1, 2, (row_count, sum(VIEWS))) * (rng.random((row_count, sum(VIEWS))) < densities)
    return X, (X[:, :label_count] > 1).astype(int)


def convert_weights(network, layout):
    """The network's weights under the reference module's names. A column in no block has the weight 0."""
    tensors = {}
    for name, tensor in network.state_dict().items():
        if name.split(".")[0] not in ("first", "queries"):
            tensors[name] = tensor.T if name.endswith("weight") and tensor.ndim == 2 else tensor
    for part in ("weight", "bias"):
        both = tensors.pop(f"training_heads.{part}").tensor_split([-len(layout.views)])
        tensors[f"auxiliary_head.{part}"], tensors[f"discriminator.{part}"] = both
    for name in ("first", "queries"):
        if layer := getattr(network, name, None):
            W = layer.weight.new_zeros(sum(layout.views), layer.weight.shape[1])
            by_view = layer.weight.detach().split(layer.dense_sizes)
            for is_sparse, rows in (
                (False, torch.cat([rows[:-1] for rows in by_view])),
                (True, layer.sparse_weight),
            ):
                W[
                    [
                        column
                        for block in layout.blocks
                        if block.is_sparse == is_sparse
                        for column in block.columns
                    ]
                ] = rows
            for view, W_view in enumerate(W.split(layout.views)):
                tensors[f"{name}.{view}.weight"] = W_view.T
                tensors[f"{name}.{view}.bias"] = by_view[view][-1]
    return tensors


def copy_to_reference(model, reference_class):
    """The reference module, in float64, with the fitted model's weights."""
    reference = reference_class(model.layout_.views, len(model.classes_), model.width).double().eval()
    reference.load_state_dict(convert_weights(model.network_, model.layout_))
    return reference


def assert_gradients_match(model, reference, X, Y):
    """On some of the training rows X, in training mode, and with loss weights that let every term count."""
    batch, Y = np.arange(40, 5, -2), torch.from_numpy(Y.astype(float))
    reference.train().compute_loss(compute_z_scores(X, X[batch]), Y[batch], 0.7, 0.3).backward()

    network = copy.deepcopy(model.network_).train()
    for name, module in network.named_children():
        module.requires_grad_(name != "queries")
    optimizer, rows = (
        Adam(network, 1e-3, weight_decay=0),
        model.layout_.read_rows(X).take_rows(torch.from_numpy(batch)),
    )
    with torch.inference_mode():
        optimizer.update_weights(rows, network.backward(rows, Y[batch], 0.7, 0.3)[0])
    # The gradient of the sparse weights is never stored, but Adam's first moment is now a tenth of it.
    optimizer.weights.copy_(optimizer.gradient)
    optimizer.sparse_weights[:] = optimizer.sparse_mean / np.float32(0.1)
    actual = convert_weights(network, model.layout_)
    for name, parameter in reference.named_parameters():
        if parameter.requires_grad:
            np.testing.assert_allclose(actual[name], parameter.grad, rtol=1e-8, atol=1e-13, err_msg=name)


def measure_mean_precision(name, dataset):
    """Mean average precision over ten seeds on the reference split, at the authors' settings.

    The reference figures are means of three seeds, too few for their spread to serve as a tolerance.
    The tests allow the standard deviation of the reference network over twenty seeds instead.
    """
    data = load_real_dataset(dataset)
    X, Y, X_test, Y_test = make_reference_split(data)
    models = (
        benchmlml.make_algorithm(name, views=data.views, random_state=seed, **AUTHORS_PARAMETERS[name]).fit(
            X, Y
        )
        for seed in range(10)
    )
    return np.mean([compute_precision(model.decision_function(X_test), Y_test) for model in models])


def compute_precision(scores, Y):
    return benchmlml.score(Y, scores, scores > 0)["average_precision"]
