import copy

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.exceptions import NotFittedError

import benchmlml
from benchmlml_mmsfi.model import MMSF, MMSFIC
from tests.helpers.data import load_real_dataset, scale_split
from tests.kit.network.oracle import (
    VIEWS,
    assert_gradients_match,
    compute_precision,
    copy_to_reference,
    make_mixed_data,
)
from tests.kit.network.reference import ReferenceMMSF, ReferenceMMSFIC, compute_z_scores

X, Y = make_mixed_data()
BOTH = pytest.mark.parametrize(
    ("estimator", "reference_class"), [(MMSFIC, ReferenceMMSFIC), (MMSF, ReferenceMMSF)]
)


def fit_estimator(estimator=MMSFIC, views=VIEWS):
    return estimator(views=views, width=6, epochs=2).fit(X, Y)


class SameDropout(torch.nn.Module):
    """Drops the weights that the model's next step will."""

    def __init__(self, model):
        super().__init__()
        self.rng = copy.deepcopy(model.network_.attention.rng)

    def forward(self, weights):
        b, h = weights.shape[:2]
        keep_mask = torch.from_numpy(self.rng.random((h, h, h, b), dtype=np.float32) >= 0.1)
        return weights * keep_mask.permute(3, 0, 1, 2) / 0.9


@BOTH
def test_scores_are_the_logits_of_the_reference_network(estimator, reference_class):
    model, new = fit_estimator(estimator), X[::-1] * 1.5
    expected = copy_to_reference(model, reference_class)(compute_z_scores(X, new)).detach()
    np.testing.assert_allclose(model.decision_function(new), expected, atol=1e-12)


@BOTH
@pytest.mark.parametrize("views", [VIEWS, None])
def test_gradients_equal_autograd_on_the_reference_network(estimator, reference_class, views):
    model = fit_estimator(estimator, views)
    reference = copy_to_reference(model, reference_class)
    if estimator is MMSFIC:
        reference.dropout = SameDropout(model)
    assert_gradients_match(model, reference, X, Y)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_matrix, np.ndarray.tolist])
def test_attention_is_the_mean_over_heads_of_the_reference_weights(convert):
    model = fit_estimator()
    reference = copy_to_reference(model, ReferenceMMSFIC)
    expected = (
        reference.compute_attention(reference.encode_views(compute_z_scores(X, X))[1])[0]
        .mean(1)
        .detach()
        .numpy()
    )
    assert 0.05 < (expected == 0).mean() < 0.6, "the mask must hide some pairs of views, and not all"
    np.testing.assert_allclose(model.attention(convert(X)), expected, atol=1e-12)


def test_attention_rejects_an_unfitted_model_and_other_columns():
    with pytest.raises(NotFittedError):
        MMSFIC().attention(X)
    with pytest.raises(ValueError, match="5 features"):
        fit_estimator().attention(X[:, :5])


def test_both_heads_start_at_the_log_odds_of_the_labels():
    labels = np.zeros((50, 3), dtype=int)
    labels[:, 0], labels[:10, 1] = 1, 1
    network = MMSF(width=4, epochs=1, learning_rate=1e-12).fit(X, labels).network_
    for bias in (network.head.bias, network.training_heads.bias[:3]):
        np.testing.assert_allclose(bias.sigmoid(), [1, 0.2, 0], atol=0.01)


@pytest.mark.parametrize(("name", "target"), [("emotions-mv", 0.81), ("yeast-mv", 0.765)])
def test_mmsfi_c_reaches_its_average_precision_over_five_folds(name, target):
    data, precisions = load_real_dataset(name), []
    for fold in range(5):
        test = np.arange(len(data.Y)) % 5 == fold
        X_train, X_test = scale_split(data.X[~test], data.X[test], data.views, "auto")
        model = benchmlml.make_algorithm("mmsfi-c", views=data.views).fit(X_train, data.Y[~test])
        precisions.append(compute_precision(model.decision_function(X_test), data.Y[test]))
    assert np.mean(precisions) >= target
