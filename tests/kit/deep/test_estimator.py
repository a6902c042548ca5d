from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch
from sklearn import metrics
from torch import nn

from benchmlml.kit import DivergenceError
from benchmlml.kit.deep import TorchEstimator, trainer
from benchmlml.kit.deep.selection import compute_ranking_scores
from benchmlml.kit.masks import compute_masked_cross_entropy
from tests.helpers.deep import VIEW_SIZES, fit_on_rows, make_incomplete_rows

ROWS, VALIDATION = make_incomplete_rows(), make_incomplete_rows(30, seed=1)


class LinearModule(nn.Linear):
    def forward(self, views, view_mask):
        return super().forward(torch.cat(views, dim=1))


@dataclass(kw_only=True, repr=False, eq=False)
class LinearEstimator(TorchEstimator):
    views: tuple[int, ...] | None = VIEW_SIZES
    epochs: int = 3
    learning_rate: float = 0.05

    def build_module(self, view_sizes, label_count):
        return LinearModule(sum(view_sizes), label_count)

    def prepare_training(self, module, training):
        self.training_ = training

    def compute_loss(self, module, batch):
        probabilities = module(batch.views, batch.view_mask).sigmoid()
        return compute_masked_cross_entropy(probabilities, batch.Y, batch.label_mask)


def test_views_are_scaled_with_observed_training_rows():
    training = fit_on_rows(LinearEstimator(), ROWS, VALIDATION).training_
    for view, observed in zip(training.views, ROWS.view_mask.T, strict=True):
        np.testing.assert_allclose(view.numpy()[observed].mean(axis=0), 0, atol=1e-6)
        np.testing.assert_allclose(view.numpy()[observed].std(axis=0), 1, atol=1e-6)
        assert not view.numpy()[~observed].any()


@pytest.mark.parametrize(
    ("fraction", "validation", "training_count", "has_validation"),
    [(0.15, None, 51, True), (0.15, VALIDATION, 60, True), (0.05, None, 60, False), (0, None, 60, False)],
)
def test_rows_are_held_out_only_without_validation_set(fraction, validation, training_count, has_validation):
    model = fit_on_rows(LinearEstimator(validation_fraction=fraction), ROWS, validation)
    assert len(model.training_.Y) == training_count
    assert ("validation_score" in model.history_) == has_validation
    assert {len(values) for values in model.history_.values()} == {3}


def test_early_stopping_restores_last_of_best_epochs(monkeypatch):
    scores = iter([0.1, 0.5, 0.3, 0.5, 0.2, 0.9])
    monkeypatch.setattr(trainer.Trainer, "_score_rows", lambda *_: (next(scores), 0))
    model = fit_on_rows(LinearEstimator(epochs=20, n_iter_no_change=3), ROWS, VALIDATION)
    assert len(model.history_["loss"]) == 5 and model.best_epoch_ == 4
    expected = fit_on_rows(LinearEstimator(epochs=4, validation_fraction=0), ROWS)
    np.testing.assert_array_equal(model.decision_function(ROWS.X), expected.decision_function(ROWS.X))


def test_single_label_is_selected_by_cross_entropy():
    training, validation = (replace(rows, Y=rows.Y[:, :1], label_mask=None) for rows in (ROWS, VALIDATION))
    model = fit_on_rows(LinearEstimator(), training, validation)
    loss = metrics.log_loss(validation.Y, model.predict_proba(validation.X, view_mask=validation.view_mask))
    assert max(model.history_["validation_score"]) == pytest.approx(-loss, abs=1e-3)


def test_ranking_scores_match_scikit_learn():
    rng = np.random.default_rng(0)
    scores, Y = rng.normal(size=(40, 7)), rng.permuted(np.arange(7) < rng.integers(1, 6, (40, 1)), axis=1)
    actual = compute_ranking_scores(*map(torch.tensor, (scores, Y * 1.0, np.ones(Y.shape))))
    false_rates, true_rates, _ = metrics.roc_curve(
        Y.ravel(), scores.argsort().argsort().ravel(), drop_intermediate=False
    )
    top_k_auc = metrics.auc(false_rates[1:], true_rates[1:]) / (1 - false_rates[1])
    expected = (
        metrics.label_ranking_average_precision_score(Y, scores),
        1 - metrics.label_ranking_loss(Y, scores),
        top_k_auc,
    )
    np.testing.assert_allclose(actual, expected)


def test_ranking_scores_ignore_hidden_labels():
    scores, Y, label_mask = torch.tensor([[[9.0, 3, 2, 1]], [[0, 0, 1, 0]], [[0, 1, 1, 1]]])
    assert compute_ranking_scores(scores, Y, label_mask) == (0.5, 0.5, 1)


@pytest.mark.parametrize(
    ("row_count", "batch_size", "sizes"),
    [
        (300, 128, [128, 128, 44]),
        (270, 128, [128, 142]),
        (256, 128, [128, 128]),
        (5, 2, [2, 3]),
        (2, 128, [2]),
    ],
)
def test_short_last_batch_joins_previous_batch(row_count, batch_size, sizes):
    assert [len(batch) for batch in trainer.split_batches(torch.arange(row_count), batch_size)] == sizes


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_random_state_determines_scores_and_global_state_is_restored(mode):
    state = torch.get_rng_state()
    with mode():
        scores = [
            fit_on_rows(LinearEstimator(random_state=seed), ROWS).predict_proba(ROWS.X) for seed in (1, 1, 2)
        ]
    np.testing.assert_array_equal(scores[0], scores[1])
    assert abs(scores[0] - scores[2]).max() > 0.01
    assert torch.equal(torch.get_rng_state(), state)


def test_divergence_error_names_learning_rate():
    with pytest.raises(DivergenceError, match="Decrease learning_rate"):
        fit_on_rows(LinearEstimator(learning_rate=1e38), ROWS)


def test_invalid_inputs_are_rejected():
    with pytest.raises(ValueError, match="at least 2 training rows"):
        LinearEstimator().fit(ROWS.X[:1], ROWS.Y[:1])
    with pytest.raises(ValueError, match="view_mask has 3 columns, but views defines 1"):
        fit_on_rows(LinearEstimator(views=None), ROWS)
